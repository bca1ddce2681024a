"""The limits that keep a parsed lesson small, quick to compute, and serializable as JSON."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from streamglass.model.errors import LimitExceededError, Refusal

MAX_NESTING_DEPTH = 64  # orjson serializes 255 levels, and a markup element takes two
MAX_EXPANDED_CHARACTERS = 4_000_000
INTEGER_RANGE = range(-(2**63), 2**64)  # the integers that orjson serializes
SURROGATE_PATTERN = re.compile(r"[\ud800-\udfff]")

type JsonPath = tuple[str | int, ...]


def build_nesting_error(line: int) -> Refusal:
    return Refusal(
        "lesson_nesting",
        "Line {line}: the formatting is nested more than {limit} levels deep. Remove some *, _ or braces.",
        line=line,
        limit=MAX_NESTING_DEPTH,
    )


def find_unserializable_values(value: Any, path: JsonPath = ()) -> Iterator[tuple[JsonPath, str]]:
    """Yield the path and the cause of each part of the decoded JSON `value` that a response cannot contain."""
    if len(path) > MAX_NESTING_DEPTH:
        yield path[:2], f"it is nested more than {MAX_NESTING_DEPTH} levels deep"
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from find_unserializable_values(key, path)
            yield from find_unserializable_values(item, (*path, key))
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from find_unserializable_values(item, (*path, index))
    elif isinstance(value, int) and value not in INTEGER_RANGE:
        yield path, "the integer does not fit in 64 bits"
    elif isinstance(value, str) and SURROGATE_PATTERN.search(value):
        yield path, "the text contains an unpaired UTF-16 surrogate"


@dataclass
class ExpansionBudget:
    """Bounds the total size of a lesson's scenes. Each try and figure has its own copy of the fields it inherits."""

    character_count: int = 0

    def add_value(self, value: Any, line: int) -> None:
        self.character_count += len(str(value))
        if self.character_count > MAX_EXPANDED_CHARACTERS:
            raise LimitExceededError(
                "lesson_expansion",
                "Line {line}: the lesson's experiments exceed {limit} characters in total. Shorten them, or split it.",
                line=line,
                limit=MAX_EXPANDED_CHARACTERS,
            )
