"""A training text as character ids, split into a training part and a held-out validation part."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..errors import LimitExceededError, Refusal
from ..kernels.arrays import Array
from ..tokenization.builders import build_character_tokenizer
from ..tokenization.text_decoding import decode_text_file
from ..tokenization.vocabulary import Vocabulary, normalize_text

MAX_CORPUS_BYTES = 10 * 2**20
MIN_CORPUS_CHARACTERS = 300
MAX_ALPHABET_SIZE = 4096  # the n-gram baseline packs five 12-bit ids into one 64-bit key
VALIDATION_FRACTION = 0.1
CHUNK_CHARACTERS = 2**20

UNKNOWN_TOKEN = "‹?›"  # id 0 encodes every character outside the alphabet, so the model accepts any text


@dataclass(frozen=True, eq=False)
class Corpus:
    alphabet: tuple[str, ...]  # the token of each id
    ids: Array  # one per character
    encoding: str | None = None  # of the source file, if there was one

    @property
    def validation_start(self) -> int:
        """The index of the first held-out character, which is also the length of the training part."""
        return int(len(self.ids) * (1 - VALIDATION_FRACTION))

    def decode_range(self, start: int, stop: int) -> str:
        """Return the characters from `start` to `stop`, with □ for each one that is not in the alphabet."""
        return "".join(self.alphabet[token_id] if token_id else "□" for token_id in self.ids[start:stop])

    def build_vocabulary(self) -> Vocabulary:
        return Vocabulary(build_character_tokenizer(self.alphabet, UNKNOWN_TOKEN))


def read_corpus(file_content: bytes, encoding: str | None = None) -> Corpus:
    """Decode `file_content` as `encoding`, by default as the detected one."""
    check_corpus_size(len(file_content))
    text, encoding = decode_text_file(file_content, encoding)
    return replace(build_corpus(text), encoding=encoding)


def check_corpus_size(byte_count: int) -> None:
    if byte_count > MAX_CORPUS_BYTES:
        raise LimitExceededError(
            "training_text_too_long",
            "The training text exceeds the limit of {megabytes} MB. Use a shorter text.",
            megabytes=MAX_CORPUS_BYTES // 2**20,
        )


def build_corpus(text: str) -> Corpus:
    """Normalize and encode `text`. The alphabet has its most frequent characters, in code point order."""
    text = normalize_text(text.removeprefix("\ufeff"))
    if not text.strip():
        raise Refusal("empty_training_text", "The training text is empty. Paste a text or choose a file.")
    if len(text) < MIN_CORPUS_CHARACTERS:
        raise Refusal(
            "training_text_too_short",
            "The training text has {characters} characters, and the minimum is {least}. Use a longer text.",
            characters=len(text),
            least=MIN_CORPUS_CHARACTERS,
        )
    counts = np.zeros(sys.maxunicode + 1, np.int64)
    for code_points in _generate_code_points(text):
        np.add.at(counts, code_points, 1)
    distinct_points = np.flatnonzero(counts)
    points_by_frequency = distinct_points[np.argsort(-counts[distinct_points], kind="stable")]
    alphabet_points = np.sort(points_by_frequency[: MAX_ALPHABET_SIZE - 1])
    id_by_code_point = np.zeros(len(counts), np.int16)
    id_by_code_point[alphabet_points] = np.arange(1, len(alphabet_points) + 1)
    ids = np.concatenate([id_by_code_point[code_points] for code_points in _generate_code_points(text)])
    return Corpus((UNKNOWN_TOKEN, *map(chr, alphabet_points)), ids)


def _generate_code_points(text: str) -> Iterator[Array]:
    """Yield the code points in chunks, which bounds the memory that encoding a long `text` takes."""
    for start in range(0, len(text), CHUNK_CHARACTERS):
        yield np.frombuffer(text[start : start + CHUNK_CHARACTERS].encode("utf-32-le"), np.uint32)
