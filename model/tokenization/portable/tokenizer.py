"""The pipeline: added tokens, the normalizer, the pre-tokenizer, the model and the post-processor."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from .aligned_text import AlignedText, Span, align_text
from .decoders import Decoder
from .models import Model
from .normalizers import Normalizer
from .patterns import compile_class
from .pre_tokenizers import PreTokenizer
from .processors import PostProcessor
from .spec import build_component

type Segment = tuple[AlignedText, int | None]  # with the id of the added token that it is, if any


@dataclass(frozen=True)
class AddedToken:
    content: str
    single_word: bool = False
    lstrip: bool = False
    rstrip: bool = False
    normalized: bool = False
    special: bool = False


@dataclass(frozen=True)
class Encoding:
    ids: list[int] = field(default_factory=list)
    offsets: list[Span] = field(default_factory=list)  # in characters
    word_ids: list[int | None] = field(default_factory=list)  # the index of each token's piece

    @property
    def sequence_ids(self) -> list[int | None]:
        return [None if word_id is None else 0 for word_id in self.word_ids]

    def append_token(self, token_id: int, span: Span = (0, 0), word_id: int | None = None) -> None:
        self.ids.append(token_id)
        self.offsets.append(span)
        self.word_ids.append(word_id)


class Tokenizer:
    normalizer: Normalizer | None = None
    pre_tokenizer: PreTokenizer | None = None
    post_processor: PostProcessor | None = None
    decoder: Decoder | None = None

    def __init__(self, model: Model) -> None:
        self.model = model
        self._ids = dict(model.vocab)
        self._tokens = {token_id: token for token, token_id in model.vocab.items()}
        self._added_tokens: dict[int, AddedToken] = {}
        # The ids by the text that is matched, before and after normalization.
        self._added_ids: dict[bool, dict[str, int]] = {False: {}, True: {}}

    @staticmethod
    def from_str(content: str) -> Tokenizer:
        """Read a tokenizer.json that the library has written, in which no option is omitted."""
        spec = json.loads(content)
        tokenizer = Tokenizer(build_component(Model, spec["model"]))
        tokenizer.normalizer = build_component(Normalizer, spec["normalizer"])
        tokenizer.pre_tokenizer = build_component(PreTokenizer, spec["pre_tokenizer"])
        tokenizer.post_processor = build_component(PostProcessor, spec["post_processor"])
        tokenizer.decoder = build_component(Decoder, spec["decoder"])
        for options in spec["added_tokens"]:
            tokenizer._add_token(options.pop("id"), AddedToken(**options))
        return tokenizer

    def to_str(self) -> str:
        """Return only the model's vocabulary and merges."""
        return json.dumps({"model": {"vocab": self.model.vocab, "merges": getattr(self.model, "merges", [])}})

    def no_truncation(self) -> None:
        """This implementation never truncates."""

    def no_padding(self) -> None:
        """This implementation never pads."""

    def add_special_tokens(self, contents: Sequence[str]) -> None:
        for content in contents:
            self._add_token(self._ids.get(content, len(self._ids)), AddedToken(content, special=True))

    def get_added_tokens_decoder(self) -> dict[int, AddedToken]:
        return dict(self._added_tokens)

    def get_vocab(self) -> dict[str, int]:
        return dict(self._ids)

    def get_vocab_size(self, with_added_tokens: bool = True) -> int:
        return len(self._ids if with_added_tokens else self.model.vocab)

    def token_to_id(self, token: str) -> int | None:
        return self._ids.get(token)

    def id_to_token(self, token_id: int) -> str | None:
        return self._tokens.get(token_id)

    def encode(self, text: str, *, add_special_tokens: bool = True) -> Encoding:
        encoding, processor = Encoding(), (add_special_tokens and self.post_processor) or PostProcessor()
        for token_id in processor.prefix_ids:
            encoding.append_token(token_id)
        for word_id, (piece, added_id) in enumerate(self._split_pieces(text)):
            if added_id is not None:
                encoding.append_token(added_id, piece.get_original_span(), word_id)
                continue
            byte_spans = [
                span for character, span in zip(piece.text, piece.spans, strict=True) for _ in character.encode()
            ]
            for token_id, (start, stop) in self.model.tokenize(piece.text):
                first_span, last_span = (byte_spans[min(index, len(byte_spans) - 1)] for index in (start, stop - 1))
                encoding.append_token(token_id, (first_span[0], last_span[1]), word_id)
        for token_id in processor.suffix_ids:
            encoding.append_token(token_id)
        return encoding

    def decode(self, ids: Sequence[int], *, skip_special_tokens: bool) -> str:
        skipped_ids = {
            token_id for token_id, token in self._added_tokens.items() if token.special and skip_special_tokens
        }
        spellings = (
            self._tokens | {token_id: text for text, token_id in self._added_ids[True].items()}
            if self._added_ids[True]
            else self._tokens
        )
        tokens = [spellings[token_id] for token_id in ids if token_id in spellings and token_id not in skipped_ids]
        return "".join(self.decoder.decode_tokens(tokens)) if self.decoder else " ".join(tokens)

    def _add_token(self, token_id: int, token: AddedToken) -> None:
        self._ids[token.content], self._tokens[token_id], self._added_tokens[token_id] = token_id, token.content, token
        text = self.normalizer.normalize_str(token.content) if token.normalized and self.normalizer else token.content
        self._added_ids[token.normalized][text] = token_id

    def _split_pieces(self, text: str) -> Iterator[Segment]:
        for raw_part, raw_id in self._split_added_tokens(align_text(text), is_normalized=False):
            if raw_id is not None:
                yield raw_part, raw_id
                continue
            normalized = self.normalizer.normalize(raw_part) if self.normalizer else raw_part
            for part, added_id in self._split_added_tokens(normalized, is_normalized=True):
                pieces = self.pre_tokenizer.split_text(part) if self.pre_tokenizer and added_id is None else [part]
                yield from ((piece, added_id) for piece in pieces)

    def _split_added_tokens(self, part: AlignedText, *, is_normalized: bool) -> Iterator[Segment]:
        """Find the leftmost and longest added tokens. No segment is empty."""
        ids, text, offset = self._added_ids[is_normalized], part.text, 0
        candidates = sorted((content for content in ids if content and content in text), key=len, reverse=True)
        for match in re.finditer("|".join(map(re.escape, candidates)), text) if candidates else ():
            token, (start, stop) = self._added_tokens[ids[match[0]]], match.span()
            if token.single_word and compile_class("word").search(
                text[max(start - 1, 0) : start] + text[stop : stop + 1]
            ):
                continue
            while token.lstrip and start > offset and compile_class(r"\s").match(text, start - 1):
                start -= 1
            while token.rstrip and compile_class(r"\s").match(text, stop):
                stop += 1
            if start > offset:
                yield part.slice_text(offset, start), None
            yield part.slice_text(start, stop), ids[match[0]]
            offset = stop
        if offset < len(text):
            yield part.slice_text(offset, len(text)), None
