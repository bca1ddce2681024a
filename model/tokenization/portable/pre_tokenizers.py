"""The second step of the pipeline, which splits the text into pieces that no token crosses."""

import re
from dataclasses import dataclass

from .aligned_text import AlignedText, Span, align_text, list_segments
from .byte_alphabet import CHARACTER_BY_BYTE
from .patterns import PatternSource, Regex, compile_class, compile_pattern

GPT2_WORD_PATTERN = Regex(r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+")


class PreTokenizer:
    def split_text(self, text: AlignedText) -> list[AlignedText]:
        """Return the pieces of `text`, which is not empty. No piece is empty."""
        raise NotImplementedError

    def pre_tokenize_str(self, text: str) -> list[tuple[str, Span]]:
        return [(piece.text, piece.get_original_span()) for piece in self.split_text(align_text(text))] if text else []


@dataclass
class Sequence(PreTokenizer):
    steps: list[PreTokenizer]

    def split_text(self, text: AlignedText) -> list[AlignedText]:
        pieces = [text]
        for step in self.steps:
            pieces = [part for piece in pieces for part in step.split_text(piece)]
        return pieces


class Split(PreTokenizer):
    def __init__(self, pattern: PatternSource, behavior: str, invert: bool) -> None:
        self.pattern, self.behavior, self.invert = compile_pattern(pattern), behavior, invert

    def split_text(self, text: AlignedText) -> list[AlignedText]:
        return _split_at_matches(text, self.pattern, self.behavior, self.invert)


class WhitespaceSplit(PreTokenizer):
    def split_text(self, text: AlignedText) -> list[AlignedText]:
        return _split_at_matches(text, compile_class(r"\s"), "Removed")


class Whitespace(PreTokenizer):
    def split_text(self, text: AlignedText) -> list[AlignedText]:
        word, space = compile_class("word").pattern, compile_class(r"\s").pattern
        return _split_at_matches(text, re.compile(f"{word}+|[^{word[1:-1]}{space[1:-1]}]+"), "Removed", True)


@dataclass
class Punctuation(PreTokenizer):
    behavior: str

    def split_text(self, text: AlignedText) -> list[AlignedText]:
        return _split_at_matches(text, compile_class("punctuation"), self.behavior)


class BertPreTokenizer(PreTokenizer):
    def split_text(self, text: AlignedText) -> list[AlignedText]:
        return Sequence([WhitespaceSplit(), Punctuation("Isolated")]).split_text(text)


@dataclass
class Digits(PreTokenizer):
    individual_digits: bool

    def split_text(self, text: AlignedText) -> list[AlignedText]:
        return _split_at_matches(text, compile_class("digit"), "Isolated" if self.individual_digits else "Contiguous")


@dataclass
class ByteLevel(PreTokenizer):
    add_prefix_space: bool
    trim_offsets: bool
    use_regex: bool

    def split_text(self, text: AlignedText) -> list[AlignedText]:
        if self.add_prefix_space and not text.text.startswith(" "):
            text = text.prepend_text(" ")
        pieces = _split_at_matches(text, compile_pattern(GPT2_WORD_PATTERN), "Isolated") if self.use_regex else [text]
        return [piece.map_characters(_spell_bytes) for piece in pieces]


@dataclass
class Metaspace(PreTokenizer):
    replacement: str
    prepend_scheme: str
    split: bool

    def split_text(self, text: AlignedText) -> list[AlignedText]:
        text = text.replace_matches(compile_pattern(" "), self.replacement)
        needs_prefix = self.prepend_scheme == "always" or (self.prepend_scheme == "first" and text.spans[0][0] == 0)
        if needs_prefix and not text.text.startswith(self.replacement):
            text = text.prepend_text(self.replacement)
        return _split_at_matches(text, compile_pattern(self.replacement), "MergedWithNext") if self.split else [text]


def _spell_bytes(character: str) -> str:
    return "".join(CHARACTER_BY_BYTE[byte] for byte in character.encode())


def _split_at_matches(
    text: AlignedText, pattern: re.Pattern[str], behavior: str, invert: bool = False
) -> list[AlignedText]:
    """`behavior` says what happens to a delimiter: a match, or with `invert` a gap between matches."""
    spans: list[Span] = []
    follows_delimiter = False
    for start, stop, is_match in list_segments(pattern, text.text):
        is_delimiter = is_match != invert
        joins_previous = {
            "MergedWithPrevious": is_delimiter and not follows_delimiter,
            "MergedWithNext": follows_delimiter and not is_delimiter,
            "Contiguous": is_delimiter == follows_delimiter,
        }.get(behavior, False)
        if joins_previous and spans:
            spans[-1] = (spans[-1][0], stop)
        elif not (is_delimiter and behavior == "Removed"):
            spans.append((start, stop))
        follows_delimiter = is_delimiter
    return [text.slice_text(start, stop) for start, stop in spans if start < stop]
