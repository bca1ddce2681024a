"""Serialization of an explorer scene as a step of a lesson file."""

import re
from typing import Any

import yaml

from .file_format import FORMAT_VERSION, JsonObject
from .markdown import get_line_number, split_sections
from .parser import build_unclosed_block_error, decode_lesson_file, normalize_source
from .yaml_blocks import VARIABLE_PATTERN


def append_step(source: str, lesson_title: str, title: str, caption: str, run: JsonObject, select: JsonObject) -> str:
    """Return the lesson file `source` with one more step. If `source` is blank, a header is added first."""
    if not source.strip():
        source = f"# {_escape_markdown(lesson_title)}\n\n```lesson\nformat: {FORMAT_VERSION}\n```"
    source = decode_lesson_file(f"{source.rstrip()}\n\n## {_escape_markdown(title)}".encode())
    if (last_node := split_sections(source)[-1][-1]).type == "fence":  # it contains the new heading
        raise build_unclosed_block_error(get_line_number(last_node))
    paragraphs = [_escape_markdown(paragraph) for paragraph in re.split(r"\n\s*\n", caption) if paragraph.strip()]
    block = format_yaml({"run": run} | ({"select": select} if select else {}))
    if VARIABLE_PATTERN.search(block):
        block += "literal: true\n"
    return "\n\n".join([source, *paragraphs, f"```scene\n{block}```\n"])


def format_yaml(values: dict[str, Any]) -> str:
    """Return `values` as YAML. If `normalize_source` would change a character, non-ASCII characters are escaped."""
    options: dict[str, Any] = {"Dumper": SingleLineDumper, "sort_keys": False, "width": 1 << 20}
    text: str = yaml.dump(values, allow_unicode=True, **options)
    return text if normalize_source(text) == text else yaml.dump(values, allow_unicode=False, **options)


def _escape_markdown(text: str) -> str:
    """Return one line of Markdown that renders as `text`, with its whitespace collapsed."""
    escaped = re.sub(r"[\\`*_\[\]<>#&|~]|\{(?=\w+\})", r"\\\g<0>", normalize_source(" ".join(text.split())))
    return re.sub(r"^([0-9]*)([-+.)=])", r"\1\\\2", escaped)


class SingleLineDumper(yaml.SafeDumper):
    """Escapes the line breaks in a string, so that none of its lines can close the fenced block."""

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, style if value.isprintable() else '"')
