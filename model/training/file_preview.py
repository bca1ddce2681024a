"""How a training file is decoded, so that the user can check its characters before training."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TypedDict

import numpy as np
from chardet.registry import REGISTRY

from ..errors import ErrorBody, Refusal
from ..tokenization.text_decoding import normalize_encoding_name
from .corpus import Corpus, read_corpus

EXCERPT_CHARACTERS = 3000
MAX_LISTED_CHARACTERS = 80
SAMPLE_BYTES, SAMPLE_CHARACTERS, SAMPLE_CONTEXT_BYTES = 4096, 24, 8


class EncodingSample(TypedDict):
    encoding: str
    sample: str  # the text around the first non-ASCII byte, in that encoding


class DecodedFile(TypedDict):
    encoding: str
    characters: int
    excerpt: str  # the start of the text
    non_ascii: list[str]  # the most frequent non-ASCII characters of the whole text


class FilePreview(TypedDict):
    decoded: DecodedFile | None
    error: ErrorBody | None  # why the file cannot be trained on, if `decoded` is null
    encodings: list[EncodingSample]


def build_file_preview(content: bytes, encoding: str | None) -> FilePreview:
    samples = list(_generate_encoding_samples(content))
    try:
        return {"decoded": _describe_corpus(read_corpus(content, encoding)), "error": None, "encodings": samples}
    except Refusal as error:
        return {"decoded": None, "error": error.to_body(), "encodings": samples}


def list_non_ascii_characters(corpus: Corpus) -> list[str]:
    """Return the most frequent of the characters that a wrong encoding would change."""
    token_ids = [token_id for token_id, token in enumerate(corpus.alphabet) if token_id and not token.isascii()]
    counts = np.bincount(corpus.ids)
    token_ids.sort(key=lambda token_id: -counts[token_id])
    return [corpus.alphabet[token_id] for token_id in token_ids[:MAX_LISTED_CHARACTERS]]


def _describe_corpus(corpus: Corpus) -> DecodedFile:
    return {
        "encoding": corpus.encoding or "",
        "characters": len(corpus.ids),
        "excerpt": corpus.decode_range(0, EXCERPT_CHARACTERS),
        "non_ascii": list_non_ascii_characters(corpus),
    }


def _generate_encoding_samples(content: bytes) -> Iterator[EncodingSample]:
    """Yield a sample for each of chardet's encodings in which `SAMPLE_BYTES` of `content` are valid."""
    match = re.search(rb"[\x80-\xff]", content)
    start = max(0, match.start() - SAMPLE_CONTEXT_BYTES) // 4 * 4 if match else 0  # aligned for UTF-16 and UTF-32
    for name in REGISTRY:
        with suppress(UnicodeError):
            text = codecs.getincrementaldecoder(name)().decode(content[start : start + SAMPLE_BYTES])
            sample = " ".join(text.removeprefix("\ufeff").split())[:SAMPLE_CHARACTERS]
            if sample and sample.isprintable():
                yield {"encoding": normalize_encoding_name(name), "sample": sample}
