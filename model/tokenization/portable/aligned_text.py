"""A text that remembers where each of its characters came from."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

type Span = tuple[int, int]  # start and stop


@dataclass(frozen=True)
class AlignedText:
    text: str
    spans: list[Span]  # of each character, in the original text

    def slice_text(self, start: int, stop: int) -> AlignedText:
        return AlignedText(self.text[start:stop], self.spans[start:stop])

    def get_original_span(self, start: int = 0, stop: int = 0) -> Span:
        """Return the span of `text[start:stop]`. The default is the whole text."""
        return self.spans[start][0], self.spans[stop - 1][1]

    def map_characters(self, convert: Callable[[str], str]) -> AlignedText:
        return join_parts(zip(map(convert, self.text), self.spans, strict=True))

    def prepend_text(self, prefix: str) -> AlignedText:
        return AlignedText(prefix + self.text, self.spans[:1] * len(prefix) + self.spans) if self.text else self

    def replace_matches(self, pattern: re.Pattern[str], content: str) -> AlignedText:
        """`content` gets the span of the last character that it replaces."""
        parts: list[tuple[str, Span]] = []
        for start, stop, is_match in list_segments(pattern, self.text):
            if is_match:
                parts.append((content, self.spans[max(stop - 1, 0)]))
            else:
                parts += zip(self.text[start:stop], self.spans[start:stop], strict=True)
        return join_parts(parts)


def align_text(text: str) -> AlignedText:
    return AlignedText(text, [(index, index + 1) for index in range(len(text))])


def join_parts(parts: Iterable[tuple[str, Span]]) -> AlignedText:
    parts = list(parts)
    return AlignedText("".join(text for text, _ in parts), [span for text, span in parts for _ in text])


def list_segments(pattern: re.Pattern[str], text: str) -> list[tuple[int, int, bool]]:
    """Return the start and stop of each match and of each gap between them, and whether it is a match."""
    segments, offset = [], 0
    for match in pattern.finditer(text) if text else ():
        start, stop = match.span()
        if start > offset:
            segments.append((offset, start, False))
        if stop > offset or not segments:  # Oniguruma's iterator skips an empty match that follows another match
            segments.append((start, stop, True))
        offset = stop
    return [*segments, (offset, len(text), False)] if offset < len(text) else segments
