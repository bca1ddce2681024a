"""The course: the bundled lessons and glossary in any language, and a teacher's own lessons."""

import gettext
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import TypedDict

from streamglass.model import Refusal

from ..core.packages import TEMPLATE_DIRECTORY
from .custom_lessons import ExperimentCheck, read_custom_lessons
from .markdown import MarkdownRenderer, Translator, skip_translation, split_sections
from .markup import MarkupNode
from .outline import StepOutline, build_outline
from .parser import decode_lesson_file, parse_lesson
from .schemas import Lesson
from .translation import translate_source

LESSON_DIRECTORY = TEMPLATE_DIRECTORY / "lessons"
GLOSSARY_PATH = LESSON_DIRECTORY / "glossary.md"
DRAFT_SLUG = "mine"  # the lesson that the browser stores
SHARED_SLUG = "shared"  # the lesson that the URL fragment contains
RESERVED_SLUGS = (DRAFT_SLUG, SHARED_SLUG, "glossary", "editor", "index")

Glossary = dict[str, list[MarkupNode]]  # each definition, by term id


class LessonSummary(TypedDict):
    """`is_custom` marks a lesson from `--lessons`. `outline` has one entry for each step."""

    slug: str
    title: str
    about: list[MarkupNode]
    steps: int
    is_custom: bool
    outline: list[StepOutline]


class Course:
    """The bundled lessons, then those of `directory`, which are read once and never translated."""

    def __init__(self, directory: Path | None = None) -> None:
        self._bundled_paths = find_lesson_files()
        reserved_slugs = {*RESERVED_SLUGS, *self._bundled_paths}
        self.custom_lessons = read_custom_lessons(directory, reserved_slugs, get_term_ids()) if directory else {}
        self.slugs = [*self._bundled_paths, *self.custom_lessons]

    def load_lesson(
        self,
        slug: str,
        translations: gettext.NullTranslations,
        example_translations: gettext.NullTranslations | None = None,
    ) -> Lesson:
        if slug not in self.slugs:
            raise Refusal(
                "unknown_lesson", "There is no lesson “{slug}”. Use one of: {known}.", slug=slug, known=self.slugs
            )
        if slug in self.custom_lessons:
            return self.custom_lessons[slug].lesson
        return load_lesson(slug, translations, example_translations)

    def read_source(self, slug: str, translations: gettext.NullTranslations) -> str:
        if slug in self.custom_lessons:
            return self.custom_lessons[slug].source
        source = decode_lesson_file(self._bundled_paths[slug].read_bytes())
        return translate_source(source, get_term_ids(), _create_translator(translations))

    def list_summaries(self, translations: gettext.NullTranslations) -> list[LessonSummary]:
        lessons = {slug: self.load_lesson(slug, translations) for slug in self.slugs}
        return [
            {
                "slug": slug,
                "title": lesson["title"],
                "about": lesson["about"],
                "steps": len(lesson["steps"]),
                "is_custom": slug in self.custom_lessons,
                "outline": build_outline(lesson, is_custom=slug in self.custom_lessons),
            }
            for slug, lesson in lessons.items()
        ]

    def check_experiments(self, check_experiment: ExperimentCheck) -> None:
        """Call `check_experiment` on each one in the custom lessons, and add the file and line to its error."""
        for custom_lesson in self.custom_lessons.values():
            custom_lesson.check_experiments(check_experiment)


def find_lesson_files() -> dict[str, Path]:
    """Return the paths by slug, in course order: `03-attention.md` is the third lesson, with the slug `attention`."""
    return {path.stem.split("-", 1)[1]: path for path in sorted(LESSON_DIRECTORY.glob("[0-9][0-9]-*.md"))}


def load_lesson(
    slug: str, translations: gettext.NullTranslations, example_translations: gettext.NullTranslations | None = None
) -> Lesson:
    """Return a bundled lesson. `example_translations`, by default `translations`, is for the texts that models read."""
    path = find_lesson_files()[slug]
    return _parse_lesson_file(path, path.stat().st_mtime_ns, translations, example_translations)


def load_glossary(translations: gettext.NullTranslations) -> Glossary:
    return parse_glossary(GLOSSARY_PATH.read_text("utf-8"), _create_translator(translations))


@cache
def get_term_ids() -> Collection[str]:
    return parse_glossary(GLOSSARY_PATH.read_text("utf-8"), skip_translation).keys()


def parse_glossary(text: str, translate: Translator) -> Glossary:
    """Each `##` heading of `text` is a term id, and its section is the definition."""
    renderer = MarkdownRenderer(translate)
    return {heading.children[0].content: renderer.render_blocks(body) for heading, *body in split_sections(text)[1:]}


@cache
def _parse_lesson_file(
    path: Path,
    mtime_ns: int,
    translations: gettext.NullTranslations,
    example_translations: gettext.NullTranslations | None,
) -> Lesson:
    """`mtime_ns` is only part of the cache key."""
    translate = _create_translator(translations, example_translations)
    return parse_lesson(decode_lesson_file(path.read_bytes()), get_term_ids(), translate)


def _create_translator(
    translations: gettext.NullTranslations, example_translations: gettext.NullTranslations | None = None
) -> Translator:
    """Only an example has a gettext context."""
    examples = example_translations or translations
    return lambda text, line, context: examples.pgettext(context, text) if context else translations.gettext(text)
