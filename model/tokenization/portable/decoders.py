"""From tokens back to text."""

import re
from dataclasses import dataclass
from itertools import groupby

from .byte_alphabet import BYTE_BY_CHARACTER
from .patterns import PatternSource, compile_pattern

BYTE_TOKEN_PATTERN = re.compile(r"<0x[0-9A-Fa-f]{2}>")
# In this order.
WORD_PIECE_CLEANUPS = {
    " .": ".", " ?": "?", " !": "!", " ,": ",", " ' ": "'", " n't": "n't", " 'm": "'m", " do not": " don't",
    " 's": "'s", " 've": "'ve", " 're": "'re",
}  # fmt: skip


class Decoder:
    def decode_tokens(self, tokens: list[str]) -> list[str]:
        """Return strings that concatenate to the text."""
        raise NotImplementedError


@dataclass
class Sequence(Decoder):
    steps: list[Decoder]

    def decode_tokens(self, tokens: list[str]) -> list[str]:
        for step in self.steps:
            tokens = step.decode_tokens(tokens)
        return tokens


class Fuse(Decoder):
    def decode_tokens(self, tokens: list[str]) -> list[str]:
        return ["".join(tokens)]


@dataclass
class ByteLevel(Decoder):
    add_prefix_space: bool
    trim_offsets: bool
    use_regex: bool

    def decode_tokens(self, tokens: list[str]) -> list[str]:
        token_bytes = (
            bytes(map(BYTE_BY_CHARACTER.__getitem__, token))
            if BYTE_BY_CHARACTER.keys() >= set(token)
            else token.encode()
            for token in tokens
        )
        return [b"".join(token_bytes).decode(errors="replace")]


class ByteFallback(Decoder):
    def decode_tokens(self, tokens: list[str]) -> list[str]:
        texts: list[str] = []
        for are_bytes, group in groupby(tokens, key=lambda token: bool(BYTE_TOKEN_PATTERN.fullmatch(token))):
            run = list(group)
            texts += _decode_bytes(bytes(int(token[3:5], 16) for token in run)) if are_bytes else run
        return texts


class Replace(Decoder):
    def __init__(self, pattern: PatternSource, content: str) -> None:
        self.pattern, self.content = compile_pattern(pattern), content

    def decode_tokens(self, tokens: list[str]) -> list[str]:
        return [self.pattern.sub(lambda _: self.content, token) for token in tokens]


@dataclass
class Strip(Decoder):
    content: str
    start: int
    stop: int

    def decode_tokens(self, tokens: list[str]) -> list[str]:
        character = re.escape(self.content)
        pattern = rf"\A{character}{{0,{self.start}}}|{character}{{0,{self.stop}}}\z"
        return [re.sub(pattern, "", token) for token in tokens]


@dataclass
class Metaspace(Decoder):
    replacement: str
    prepend_scheme: str
    split: bool

    def decode_tokens(self, tokens: list[str]) -> list[str]:
        first_space = " " if self.prepend_scheme == "never" else ""
        return [token.replace(self.replacement, " " if index else first_space) for index, token in enumerate(tokens)]


@dataclass
class WordPiece(Decoder):
    prefix: str
    cleanup: bool

    def decode_tokens(self, tokens: list[str]) -> list[str]:
        texts = tokens[:1]
        texts += [
            token.removeprefix(self.prefix) if token.startswith(self.prefix) else f" {token}" for token in tokens[1:]
        ]
        for spaced, joined in WORD_PIECE_CLEANUPS.items() if self.cleanup else ():
            texts = [text.replace(spaced, joined) for text in texts]
        return texts


def _decode_bytes(content: bytes) -> list[str]:
    try:
        return [content.decode()]
    except UnicodeDecodeError:
        return ["\ufffd"] * len(content)
