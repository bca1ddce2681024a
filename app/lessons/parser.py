"""The parser of lesson files."""

import json
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from markdown_it.tree import SyntaxTreeNode
from pydantic import JsonValue

from streamglass.model.errors import LimitExceededError, Refusal

from .file_format import FORMAT_VERSION, JsonObject, LessonSettings
from .limits import ExpansionBudget
from .markdown import MarkdownRenderer, Translator, get_line_number, skip_translation, split_sections
from .markup import extract_text
from .scenes import parse_scene
from .schemas import Lesson, LessonStep
from .yaml_blocks import YamlBlock

MAX_FILE_BYTES = 200_000
MAX_STEP_COUNT = 60
CHECKBOX_PATTERN = re.compile(r"\[([ xX])\] +")

type SyntaxNodes = Sequence[SyntaxTreeNode]


def decode_lesson_file(content: bytes) -> str:
    """Decode `content`, which is UTF-8, UTF-16 or UTF-32, and apply `normalize_source`."""
    if len(content) > MAX_FILE_BYTES:
        raise LimitExceededError(
            "lesson_too_large", "The lesson file exceeds the limit of {limit} bytes. Split it.", limit=MAX_FILE_BYTES
        )
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        raise Refusal(
            "lesson_encoding",
            "Line {line}: the file is not valid UTF-8. Save the lesson as plain text in UTF-8.",
            line=error.object.count(b"\n", 0, error.start) + 1,
        ) from None
    return normalize_source(text)


def normalize_source(text: str) -> str:
    """Normalize line endings, combining accents and no-break spaces. A YAML escape such as `\\_` is unaffected."""
    return unicodedata.normalize("NFC", re.sub(r"\r\n?", "\n", text).replace("\N{NO-BREAK SPACE}", " "))


def build_unclosed_block_error(line: int) -> Refusal:
    return Refusal("lesson_unclosed", "Line {line}: this block is not closed. End it with ```.", line=line)


def parse_lesson(text: str, term_ids: Collection[str], translate: Translator = skip_translation) -> Lesson:
    """`term_ids` are the glossary terms that the lesson may link to."""
    header_section, *step_sections = split_sections(text)
    block, header_nodes = _extract_yaml_block(header_section, "lesson")
    if block is None:
        raise Refusal(
            "not_a_lesson", "Line 1: the file has no “lesson” block. Add one under the title, containing: format: 1"
        )
    settings = _parse_lesson_settings(block)
    title = next((node for node in header_nodes if node.tag == "h1"), None)
    if title is None:
        raise Refusal("lesson_title", "Line 1: the lesson has no title. Start the file with one: # My lesson")
    if len(step_sections) > MAX_STEP_COUNT:
        raise LimitExceededError(
            "lesson_steps",
            "Line {line}: the lesson exceeds the limit of {limit} steps. Split it.",
            line=get_line_number(step_sections[MAX_STEP_COUNT][0]),
            limit=MAX_STEP_COUNT,
        )
    examples: JsonObject = {
        name: translate(example, block.find_line("examples", name), f"example: {name}")
        for name, example in settings.examples.items()
    }
    variables = block.substitute_variables(examples).get("names", {}) | examples
    step_parser = StepParser(block.substitute_variables(variables).get("run", {}), variables, term_ids, translate)
    renderer = MarkdownRenderer(translate, term_ids)
    return {
        "title": extract_text(renderer.render_blocks(title.children)),
        "about": renderer.render_blocks(node for node in header_nodes if node is not title),
        "names": variables,
        "steps": [step_parser.parse_step(section) for section in step_sections],
    }


@dataclass(frozen=True)
class StepParser:
    lesson_run: JsonObject  # the default experiment fields
    variables: Mapping[str, JsonValue]
    term_ids: Collection[str]
    translate: Translator
    budget: ExpansionBudget = field(default_factory=ExpansionBudget)

    def parse_step(self, section: SyntaxNodes) -> LessonStep:
        block, (heading, *body) = _extract_yaml_block(section, "scene")
        scene = parse_scene(block, self.lesson_run, self.variables, self.budget) if block else None
        renderer = MarkdownRenderer(self.translate, self.term_ids, scene["tries"] if scene else ())
        choice_lists = [
            node for node in body if node.type == "bullet_list" and all(map(_match_checkbox, node.children))
        ]
        quotes = [node for node in body if node.type == "blockquote"]
        non_prose_nodes = {*choice_lists, *quotes}
        step: LessonStep = {
            "title": extract_text(renderer.render_blocks(heading.children)),
            "line": get_line_number(heading),
            "prose": renderer.render_blocks(node for node in body if node not in non_prose_nodes),
            "choices": [
                {
                    "text": renderer.render_inline(checkbox.string[checkbox.end() :], get_line_number(item)),
                    "right": checkbox[1] != " ",
                }
                for choice_list in choice_lists
                for item in choice_list.children
                if (checkbox := _match_checkbox(item))
            ],
            "outcome": renderer.render_blocks(child for quote in quotes for child in quote.children),
            "scene": scene,
        }
        if choice_lists and sum(choice["right"] for choice in step["choices"]) != 1:
            raise Refusal(
                "lesson_choices",
                "Line {line}: mark exactly one choice with [x].",
                line=get_line_number(choice_lists[0]),
            )
        return step


def _parse_lesson_settings(block: YamlBlock) -> LessonSettings:
    """The version is checked first, because a later format may have keys that this schema rejects."""
    version = block.values.get("format") if isinstance(block.values, dict) else None
    if isinstance(version, int) and version != FORMAT_VERSION:
        raise Refusal(
            "lesson_format",
            "Line {line}: the file has format {format}, and this release supports format {known}. Upgrade Streamglass.",
            line=block.find_line("format"),
            format=version,
            known=FORMAT_VERSION,
        )
    return block.validate_values(LessonSettings, block.values)


def _extract_yaml_block(section: SyntaxNodes, expected_kind: str) -> tuple[YamlBlock | None, SyntaxNodes]:
    """Return the only YAML block of `section`, if any, and its other nodes."""
    fences = [node for node in section if node.type == "fence" and node.info.strip() in ("lesson", "scene")]
    for index, fence in enumerate(fences):
        if index or fence.info.strip() != expected_kind:
            raise Refusal(
                "lesson_block",
                "Line {line}: this block is not allowed here. Put one “lesson” block under the title, and at most one "
                "“scene” block under each ## heading.",
                line=get_line_number(fence),
            )
        if not _is_fence_closed(fence):
            raise build_unclosed_block_error(get_line_number(fence))
    block = YamlBlock(fences[0].content, get_line_number(fences[0])) if fences else None
    return block, [node for node in section if node not in fences]


def _is_fence_closed(fence: SyntaxTreeNode) -> bool:
    """An unclosed fence extends to the end of the file, or contains the opening line of the next fence."""
    lines = fence.content.split("\n")
    has_closing_line = fence.map is not None and fence.map[1] - fence.map[0] > len(lines)
    return has_closing_line and not any(line.startswith("```") for line in lines)


def _match_checkbox(list_item: SyntaxTreeNode) -> re.Match[str] | None:
    if not list_item.children or list_item.children[0].type != "paragraph":
        return None
    return CHECKBOX_PATTERN.match(list_item.children[0].children[0].content)
