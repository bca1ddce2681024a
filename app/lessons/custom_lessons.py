"""A teacher's lesson files, from the directory of `--lessons`."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from streamglass.model import Refusal
from streamglass.model.checkpoints.files import decode_filename

from ..core.packages import STATIC_DIRECTORY
from .parser import MAX_FILE_BYTES, decode_lesson_file, parse_lesson
from .schemas import ExperimentFields, Lesson, LessonScene

# Notepad appends ".txt". A name that starts with ".", "~" or "#" is a hidden file, a lock file or an autosave.
FILENAME_PATTERN = re.compile(r"(?![.~#]|readme\.)(?P<stem>.+)\.(?:md|markdown)(?:\.txt)?", re.IGNORECASE)
ORDER_PREFIX_PATTERN = re.compile(r"^\d+-")
COLLISION_PREFIX = "my-"

# Takes an experiment and whether a step runs it on opening. Raises a `Refusal` if the experiment is unacceptable.
type ExperimentCheck = Callable[[ExperimentFields, bool], None]


@dataclass(frozen=True)
class CustomLesson:
    filename: str
    source: str
    lesson: Lesson

    def check_experiments(self, check_experiment: ExperimentCheck) -> None:
        for step in self.lesson["steps"]:
            with _add_location_to_errors(f"{self.filename}, the step on line {step['line']}"):
                for experiment, is_required in _list_scene_experiments(step["scene"]) if step["scene"] else ():
                    check_experiment(experiment, is_required)


def read_custom_lessons(
    directory: Path, reserved_slugs: Collection[str], term_ids: Collection[str]
) -> dict[str, CustomLesson]:
    """Return the lessons by slug, in the natural order of their filenames. Raise if a file is invalid."""
    stems = {
        path: match["stem"]
        for path in sorted(directory.iterdir())
        if (match := FILENAME_PATTERN.fullmatch(decode_filename(path))) and not path.is_dir()
    }
    if not stems:
        raise Refusal(
            "no_lessons",
            "The directory {directory} has no lesson file. Give each file the extension .md.",
            directory=str(directory),
        )
    lessons: dict[str, CustomLesson] = {}
    for path in sorted(stems, key=lambda path: _get_sort_key(stems[path])):
        slug = create_slug(stems[path])
        slug = COLLISION_PREFIX + slug if slug in reserved_slugs else slug
        if slug in lessons:
            raise Refusal(
                "lesson_slug_taken",
                "{first} and {second} would both have the address lessons/{slug}. Rename one of them.",
                first=lessons[slug].filename,
                second=decode_filename(path),
                slug=slug,
            )
        lessons[slug] = _read_lesson(path, term_ids)
    return lessons


def create_slug(stem: str) -> str:
    """Return `stem` in lowercase ASCII, without its order prefix: `02 Atenció` gives `atencio`.

    Other scripts are encoded as Punycode, because file servers and ZIP readers disagree on non-ASCII paths.
    """
    unaccented = "".join(char for char in unicodedata.normalize("NFKD", stem) if not unicodedata.combining(char))
    slug = ORDER_PREFIX_PATTERN.sub("", "-".join(re.findall(r"[^\W_]+", unaccented.casefold())))
    return slug.encode("punycode").decode().strip("-") or "lesson"


def _get_sort_key(stem: str) -> list[str | int]:
    """Runs of digits compare as numbers, so `2-b` precedes `10-a`."""
    parts = re.split(r"(\d+)", unicodedata.normalize("NFKD", stem).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _read_lesson(path: Path, term_ids: Collection[str]) -> CustomLesson:
    filename = decode_filename(path)
    with _add_location_to_errors(filename):
        with path.open("rb") as file:
            source = decode_lesson_file(file.read(MAX_FILE_BYTES + 1))
        lesson = parse_lesson(source, term_ids)
        if not lesson["steps"]:
            raise Refusal("lesson_empty", "The lesson has no step. Start each one with a heading: ## My step")
    return CustomLesson(filename, source, lesson)


def _list_scene_experiments(scene: LessonScene) -> Iterator[tuple[ExperimentFields, bool]]:
    """Yield each experiment, and whether its model is required.

    A try runs only on request, and the page replays the recorded runs of a model that has them.
    """
    recorded_model_ids = {path.stem for path in (STATIC_DIRECTORY / "recordings").glob("*.bin")}
    panels = [panel for panel in scene["show"] if not isinstance(panel, str)]
    for experiment in (scene["run"], *(item["run"] for item in (*panels, *scene["figures"].values()))):
        yield experiment, experiment["model"] not in recorded_model_ids
    for try_state in scene["tries"].values():
        yield try_state["run"], False


@contextmanager
def _add_location_to_errors(location: str) -> Iterator[None]:
    try:
        yield
    except (Refusal, OSError) as error:
        cause = error.strerror if isinstance(error, OSError) else str(error)
        raise Refusal("invalid_lesson", "Cannot use {location}. {cause}", location=location, cause=cause) from None
