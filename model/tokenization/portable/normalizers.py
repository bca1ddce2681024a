"""The first step of the pipeline, which rewrites the text."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Literal

from .aligned_text import AlignedText, Span, align_text, join_parts
from .character_map import CharacterMap
from .patterns import PatternSource, Regex, compile_class, compile_pattern

MAX_MAPPED_GRAPHEME_BYTES = 5
GRAPHEME_CLASS_NAMES = ("grapheme_prefix", "grapheme_control", "grapheme_extension")


class Normalizer:
    def normalize(self, text: AlignedText) -> AlignedText:
        raise NotImplementedError

    def normalize_str(self, text: str) -> str:
        return self.normalize(align_text(text)).text


@dataclass
class Sequence(Normalizer):
    steps: list[Normalizer]

    def normalize(self, text: AlignedText) -> AlignedText:
        for step in self.steps:
            text = step.normalize(text)
        return text


class Lowercase(Normalizer):
    def normalize(self, text: AlignedText) -> AlignedText:
        return text.map_characters(str.lower)  # by character, so a final sigma gets no special form


class NFC(Normalizer):
    def normalize(self, text: AlignedText) -> AlignedText:
        return _apply_unicode_form(text, "NFC")


class NFD(Normalizer):
    def normalize(self, text: AlignedText) -> AlignedText:
        return _apply_unicode_form(text, "NFD")


class NFKC(Normalizer):
    def normalize(self, text: AlignedText) -> AlignedText:
        return _apply_unicode_form(text, "NFKC")


class NFKD(Normalizer):
    def normalize(self, text: AlignedText) -> AlignedText:
        return _apply_unicode_form(text, "NFKD")


class StripAccents(Normalizer):
    def normalize(self, text: AlignedText) -> AlignedText:
        return text.replace_matches(compile_class("combining_mark"), "")


class Replace(Normalizer):
    def __init__(self, pattern: PatternSource, content: str) -> None:
        self.pattern, self.content = compile_pattern(pattern), content

    def normalize(self, text: AlignedText) -> AlignedText:
        return text.replace_matches(self.pattern, self.content)


@dataclass
class Prepend(Normalizer):
    prepend: str

    def normalize(self, text: AlignedText) -> AlignedText:
        return text.prepend_text(self.prepend)


@dataclass
class Strip(Normalizer):
    strip_left: bool
    strip_right: bool

    def normalize(self, text: AlignedText) -> AlignedText:
        for is_enabled, pattern in ((self.strip_left, r"\A\s+"), (self.strip_right, r"\s+\z")):
            text = text.replace_matches(compile_pattern(Regex(pattern)), "") if is_enabled else text
        return text


@dataclass
class BertNormalizer(Normalizer):
    clean_text: bool
    handle_chinese_chars: bool
    strip_accents: bool | None
    lowercase: bool

    def normalize(self, text: AlignedText) -> AlignedText:
        if self.clean_text:
            text = text.replace_matches(compile_class("bert_control"), "").replace_matches(compile_class(r"\s"), " ")
        if self.handle_chinese_chars:
            is_chinese = compile_class("bert_chinese").match
            text = text.map_characters(lambda character: f" {character} " if is_chinese(character) else character)
        if self.lowercase if self.strip_accents is None else self.strip_accents:
            text = _apply_unicode_form(text, "NFD").replace_matches(compile_class("bert_accent"), "")
        return text.map_characters(str.lower) if self.lowercase else text


class Precompiled(Normalizer):
    """A short grapheme cluster is looked up whole, and otherwise each of its characters is."""

    def __init__(self, precompiled_charsmap: str) -> None:
        self._character_map = CharacterMap(precompiled_charsmap)
        prefix, control, extension = (compile_class(name).pattern for name in GRAPHEME_CLASS_NAMES)
        # Clusters of Hangul jamo or of emoji are too long to be looked up, so their rules are omitted.
        self._grapheme_pattern = re.compile(rf"\r\n|{prefix}*(?!{control}).{extension}*|.", re.DOTALL)

    def normalize(self, text: AlignedText) -> AlignedText:
        find_replacement, parts = self._character_map.find_replacement, []
        for match in self._grapheme_pattern.finditer(text.text):
            is_short = len(match[0].encode()) <= MAX_MAPPED_GRAPHEME_BYTES
            if is_short and (replacement := find_replacement(match[0])) is not None:
                parts.append((replacement, text.get_original_span(*match.span())))
                continue
            for index, character in enumerate(match[0], match.start()):
                replacement = find_replacement(character)
                parts.append((character if replacement is None else replacement, text.spans[index]))
        return join_parts(parts)


def _apply_unicode_form(text: AlignedText, form: Literal["NFC", "NFD", "NFKC", "NFKD"]) -> AlignedText:
    """Normalize each cluster of characters that affect one another. Its result gets the span of the whole cluster."""
    if unicodedata.is_normalized(form, text.text):
        return text
    is_unknown = compile_class("unknown_to_normalization").match  # added to Unicode after the library's tables
    clusters: list[tuple[str, Span]] = []
    for character, span in zip(text.text, text.spans, strict=True):
        previous, (start, _) = clusters[-1] if clusters else ("", span)
        normalized = unicodedata.normalize(form, character)
        combined = unicodedata.normalize(form, previous + character)
        if is_unknown(character):
            clusters.append((character, span))
        elif (
            previous
            and not is_unknown(previous)
            and (unicodedata.combining(normalized[0]) or combined != previous + normalized)
        ):
            clusters[-1] = (combined, (start, span[1]))
        else:
            clusters.append((normalized, span))
    return join_parts(clusters)
