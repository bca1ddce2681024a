"""A tokenizer with its model's special token ids."""

import os
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NotRequired, TypedDict

from tokenizers import AddedToken, Tokenizer, models

from ..errors import Refusal
from .chat.template import ChatTemplate, MessageRole
from .labels import build_labels, decode_token_bytes

TokenRole = Literal[MessageRole, "template"]


class Token(TypedDict):
    id: int
    text: str
    short_text: NotRequired[str]  # of a picture classifier's label: its first synonym
    special: NotRequired[bool]
    role: NotRequired[TokenRole]  # of an input token in a run with `chat`
    is_label: NotRequired[bool]  # `id` and `text` are the index and the name of an output head's label


def normalize_text(text: str) -> str:
    """Apply NFC and convert CRLF to LF. No other change is made to a text before the model's tokenizer."""
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n"))


@dataclass(frozen=True, kw_only=True)
class TranscriptionTokens:
    """The tokens that a speech model's decoder reads after its start token, and those that it must not generate."""

    language_ids: Mapping[str, int]  # by language code; empty in an English-only model
    task_id: int | None  # None in an English-only model
    no_timestamps_id: int
    suppressed_ids: list[int]
    first_suppressed_ids: list[int]  # also suppressed as the first token of a transcript


@dataclass(frozen=True, eq=False)
class Vocabulary:
    tokenizer: Tokenizer
    decoder_start_id: int | None = None  # the first decoder input of an encoder-decoder
    end_ids: tuple[int, ...] = ()  # generation stops at any of these
    mask_id: int | None = None  # the token that an encoder predicts
    chat_template: ChatTemplate | None = None
    transcription: TranscriptionTokens | None = None

    def __post_init__(self) -> None:
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()

    @cached_property
    def is_closed(self) -> bool:
        """Whether this is a word-level vocabulary with no unknown token."""
        model = self.tokenizer.model
        return isinstance(model, models.WordLevel) and self.tokenizer.token_to_id(model.unk_token) is None

    @cached_property
    def special_ids(self) -> frozenset[int]:
        return frozenset(token_id for token_id, token in self._added_tokens.items() if token.special)

    @cached_property
    def added_ids(self) -> frozenset[int]:
        """The tokens that are matched in a text before it is split, which include the special tokens."""
        return frozenset(self._added_tokens)

    @cached_property
    def unknown_token(self) -> str:
        return getattr(self.tokenizer.model, "unk_token", None) or "<unk>"

    @cached_property
    def unknown_id(self) -> int | None:
        return self.find_token_id(self.unknown_token)

    @cached_property
    def words(self) -> list[str]:
        """Every token that is not special, in id order."""
        ids: dict[str, int] = self.tokenizer.get_vocab()
        return [word for word in sorted(ids, key=ids.__getitem__) if ids[word] not in self.special_ids]

    def count_tokens(self, *, include_added: bool = True) -> int:
        return self.tokenizer.get_vocab_size(with_added_tokens=include_added)

    def find_token_id(self, token: str) -> int | None:
        """Return the id of `token`, as it is spelled in tokenizer.json, or None if there is no such token."""
        return self.tokenizer.token_to_id(token)

    def encode(self, text: str, *, add_special_tokens: bool = True) -> list[int]:
        """Return the token ids of `text`, or an empty list if it has no tokens of its own.

        `add_special_tokens` adds the model's start and end tokens, unless `text` already contains them there.
        """
        prefix, body, suffix = self.encode_segments(text, add_special_tokens=add_special_tokens)
        if body[: len(prefix)] != prefix:
            body = prefix + body
        return body if body[len(body) - len(suffix) :] == suffix else body + suffix

    def encode_segments(self, text: str, *, add_special_tokens: bool = True) -> tuple[list[int], list[int], list[int]]:
        """Return the ids that the tokenizer prepends, the ids of `text` itself, and the ids that it appends."""
        text = normalize_text(text)
        if self.is_closed:
            self._check_words(text)
        encoding = self.tokenizer.encode(text, add_special_tokens=add_special_tokens)
        body_indices = [index for index, sequence_id in enumerate(encoding.sequence_ids) if sequence_id is not None]
        if not body_indices:
            return [], [], []
        ids, start, stop = encoding.ids, body_indices[0], body_indices[-1] + 1
        return ids[:start], ids[start:stop], ids[stop:]

    def encode_target(self, text: str) -> list[int]:
        """Return the ids of a text that the model should output. Raise if it needs the unknown token."""
        ids = self.encode(text, add_special_tokens=False)
        if self.unknown_id in ids and self.unknown_token not in text:
            raise Refusal(
                "cannot_say",
                "“{text}” encodes to this model's unknown token. Choose words that are in its vocabulary.",
                text=text.strip(),
            )
        return ids

    def list_token_spans(self, text: str) -> list[tuple[int, int]]:
        """Return the start and stop, in characters, of each token of `encode(text, add_special_tokens=False)`."""
        return self.tokenizer.encode(normalize_text(text), add_special_tokens=False).offsets

    def find_token_span(self, text: str, start: int, stop: int) -> range:
        """Return the positions in `encode(text)` of the tokens that cover the characters `text[start:stop]`."""
        encoding = self.tokenizer.encode(text, add_special_tokens=False)
        offsets, body = encoding.offsets, encoding.ids
        last = max((index for index, (token_start, _) in enumerate(offsets) if token_start < stop), default=0)
        first = next((index for index, (_, token_stop) in enumerate(offsets[:last]) if token_stop > start), last)
        ids = self.encode(text)
        prefix_length = next(index for index in range(len(ids)) if ids[index : index + len(body)] == body)
        return range(prefix_length + first, prefix_length + last + 1)

    def decode(self, ids: Sequence[int], preceding_ids: Sequence[int] = ()) -> str:
        """Return the text that `ids` append to the text of `preceding_ids`."""
        preceding_text = self.tokenizer.decode(list(preceding_ids), skip_special_tokens=False)
        text = self.tokenizer.decode([*preceding_ids, *ids], skip_special_tokens=False)
        return text[len(os.path.commonprefix([preceding_text, text])) :]  # noqa: RUF071 - texts, not paths

    def decode_valid_characters(self, ids: Sequence[int], preceding_ids: Sequence[int] = ()) -> str:
        """Like `decode`, but omit the bytes that form no UTF-8 character, which it replaces with U+FFFD."""
        text = self.decode(ids, preceding_ids)
        token_bytes = b"".join(self._get_token_bytes(token_id) for token_id in [*preceding_ids[-2:], *ids])
        return text if "\ufffd".encode() in token_bytes else text.replace("\ufffd", "")

    def label_tokens(self, ids: Sequence[int]) -> list[Token]:
        """Return consecutive `ids` with their labels. A token that holds part of a character shows that character."""
        labels = build_labels([self._get_token_bytes(int(token_id)) for token_id in ids])
        tokens: list[Token] = [{"id": int(token_id), "text": text} for token_id, text in zip(ids, labels, strict=True)]
        for token in tokens:
            if token["id"] in self.special_ids:
                token["special"] = True
        return tokens

    def label_token(self, token_id: int, preceding_ids: Sequence[int] = ()) -> Token:
        """Return `token_id` with its label. It may complete a character that begins in `preceding_ids`."""
        return self.label_tokens([*preceding_ids[-3:], token_id])[-1]

    def continues_character(self, token_id: int) -> bool:
        """Return whether the token starts with a UTF-8 continuation byte."""
        return b"\x80" <= self._get_token_bytes(token_id)[:1] < b"\xc0"

    @cached_property
    def _added_tokens(self) -> dict[int, AddedToken]:
        return self.tokenizer.get_added_tokens_decoder()

    @cached_property
    def is_byte_level(self) -> bool:
        return "ByteLevel" in f"{self.tokenizer.decoder}{self.tokenizer.pre_tokenizer}"

    def _get_token_bytes(self, token_id: int) -> bytes:
        token = self.tokenizer.id_to_token(token_id)
        if token is None:  # an embedding matrix may have more rows than the tokenizer has tokens
            return f"‹{token_id}›".encode()
        return token.encode() if token_id in self._added_tokens else decode_token_bytes(token, self.is_byte_level)

    def _check_words(self, text: str) -> None:
        for token in self._added_tokens.values():
            text = text.replace(token.content, " ")
        if self.tokenizer.normalizer:
            text = self.tokenizer.normalizer.normalize_str(text)
        pre_tokenizer = self.tokenizer.pre_tokenizer
        for word in [word for word, _ in pre_tokenizer.pre_tokenize_str(text)] if pre_tokenizer else [text]:
            if self.tokenizer.token_to_id(word) is None:
                raise Refusal(
                    "unknown_word",
                    "The word “{word}” is not in this model's vocabulary. The vocabulary is: {known}.",
                    word=word,
                    known=self.words,
                )
