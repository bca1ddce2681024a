"""Translation of a bundled lesson's source text, for download."""

import re
from collections.abc import Collection

from .markdown import Translator
from .parser import parse_lesson
from .writer import format_yaml


def translate_source(source: str, term_ids: Collection[str], translate: Translator) -> str:
    """Return `source` with each message replaced in place. Each message and each example must be on one line."""
    lines = source.split("\n")
    end_columns: dict[int, int] = {}  # the end of each line's last replacement, since a table row has several messages

    def replace_message(message: str, line: int, context: str | None) -> str:
        translation, text = translate(message, line, context), lines[line - 1]
        if translation == message:
            return message
        if context:
            indentation, name = re.findall(r"^( *)(\w+):", text)[0]
            lines[line - 1] = indentation + format_yaml({name: translation}).rstrip("\n")
        else:
            start = text.index(message, end_columns.get(line, 0))
            replacement = translation.replace("\N{NO-BREAK SPACE}", "&nbsp;")  # the parser would read it as a space
            lines[line - 1] = text[:start] + replacement + text[start + len(message) :]
            end_columns[line] = start + len(replacement)
        return message

    parse_lesson(source, term_ids, replace_message)
    return "\n".join(lines)
