"""Oniguruma's regular expressions, which tokenizer.json contains, translated for `re`."""

import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from .spec import UnsupportedTokenizerError

type CodePointRanges = Sequence[Sequence[int]]  # each is the first and last code point
type PatternSource = str | Regex | dict[str, str]  # a literal, an expression, or the JSON of either

PATTERN_ITEM = re.compile(r"\\[pP]\{[^}]*\}|\\x\{\w+\}|\\.|\[\^?|\(\?[a-z-]+|\{[\d,]+\}\+|&&|.", re.DOTALL)
CLASS_ESCAPE = re.compile(r"\\(?:[sdw]|p\{\w+\})", re.IGNORECASE)
PORTABLE_ESCAPES = "rntfvuAz"  # the other letters and digits mean something else in `re`, or depend on `\w`


class CharacterClasses(dict[str, CodePointRanges]):
    """The members of each class, by name, such as `\\p{L}`.

    They depend on the Unicode tables inside the real library, so a build measures them there with `measure_class`.
    """

    measure_class: Callable[[str], CodePointRanges]

    def __missing__(self, name: str) -> CodePointRanges:
        return self.setdefault(name, self.measure_class(name))


CHARACTER_CLASSES = CharacterClasses()


@dataclass(frozen=True)
class Regex:
    pattern: str


def compile_pattern(source: PatternSource) -> re.Pattern[str]:
    if isinstance(source, dict):
        source = Regex(source["Regex"]) if "Regex" in source else source["String"]
    return re.compile(re.escape(source)) if isinstance(source, str) else _translate_pattern(source.pattern)


@cache
def compile_class(name: str) -> re.Pattern[str]:
    """Return a pattern that matches one character of the class `name`."""
    return re.compile(f"[{_format_ranges(CHARACTER_CLASSES[name])}]")


@cache
def _translate_pattern(pattern: str) -> re.Pattern[str]:
    parts, is_in_set = [], False
    for item in PATTERN_ITEM.findall(pattern):
        if CLASS_ESCAPE.fullmatch(item):
            ranges = CHARACTER_CLASSES[item[:2].lower() + item[2:]]
            members = _format_ranges(_complement_ranges(ranges) if item[1].isupper() else ranges)
            parts.append(members if is_in_set else f"[{members}]")
        elif item.startswith("\\x{"):
            parts.append(re.escape(chr(int(item[3:-1], 16))))
        elif _has_other_meaning(item, is_in_set):
            raise UnsupportedTokenizerError(f"“{item}” in a regular expression")
        else:
            is_in_set = item.startswith("[") or (is_in_set and item != "]")
            parts.append(item)
    try:
        return re.compile("".join(parts), re.MULTILINE)
    except re.PatternError as error:
        raise UnsupportedTokenizerError(f"a regular expression that Python rejects ({error.msg})") from None


def _has_other_meaning(item: str, is_in_set: bool) -> bool:
    if item.startswith("\\"):
        return item[1].isascii() and item[1].isalnum() and item[1] not in PORTABLE_ESCAPES
    if is_in_set:
        return item.startswith("[") or item == "&&"
    return (item.startswith("(?") and item != "(?i") or (item.startswith("{") and item.endswith("+"))


def _complement_ranges(ranges: CodePointRanges) -> CodePointRanges:
    firsts, lasts = [0, *(last + 1 for _, last in ranges)], [*(first - 1 for first, _ in ranges), sys.maxunicode]
    return [(first, last) for first, last in zip(firsts, lasts, strict=True) if first <= last]


def _format_ranges(ranges: CodePointRanges) -> str:
    return "".join(f"{re.escape(chr(first))}-{re.escape(chr(last))}" for first, last in ranges)
