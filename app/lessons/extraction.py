"""The Babel extractor for lesson files and the glossary."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

from .course import GLOSSARY_PATH, get_term_ids, parse_glossary
from .parser import decode_lesson_file, parse_lesson

type ExtractedMessage = tuple[int, str, tuple[str, ...], list[str]]  # line, function name, arguments, comments

EXAMPLE_COMMENT = "A text for the model: the lesson's claims must hold."


def extract_messages(
    file: IO[bytes], keywords: Any, comment_tags: Any, options: Mapping[str, Any]
) -> Iterator[ExtractedMessage]:
    """Yield each paragraph, heading, choice and example of `file`."""
    messages: list[ExtractedMessage] = []

    def record_message(message: str, line: int, context: str | None) -> str:
        if context:
            messages.append((line, "pgettext", (context, message), [EXAMPLE_COMMENT]))
        else:
            messages.append((line, "gettext", (message,), []))
        return message

    text = decode_lesson_file(file.read())
    if Path(getattr(file, "name", "")).name == GLOSSARY_PATH.name:
        parse_glossary(text, record_message)
    else:
        parse_lesson(text, get_term_ids(), record_message)
    yield from sorted(messages)
