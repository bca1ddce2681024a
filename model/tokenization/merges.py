"""How a tokenizer splits a text: its pre-tokenized pieces and, for BPE, every merge."""

import heapq
import json
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Literal, TypedDict
from weakref import WeakKeyDictionary

from ..errors import LimitExceededError
from .labels import is_byte_fallback_token
from .vocabulary import Token, Vocabulary, normalize_text

MAX_SYMBOL_COUNT = 200_000  # summed over all merges, each of which lists the symbols of its piece

TokenizerKind = Literal["bpe", "wordpiece", "unigram", "word", "character"]
type MergeRanks = dict[tuple[int, int], int]  # by the ids of the two symbols

KINDS_BY_MODEL_TYPE: dict[str, TokenizerKind] = {
    "BPE": "bpe",
    "WordPiece": "wordpiece",
    "Unigram": "unigram",
    "WordLevel": "word",
}

_ranks_by_vocabulary: WeakKeyDictionary[Vocabulary, MergeRanks] = WeakKeyDictionary()


class TextPiece(TypedDict):
    symbols: list[Token]  # before the first merge
    tokens: list[Token]  # after the last merge
    whole_word: bool  # BPE found the piece in its vocabulary, and so skipped the merges


class Merge(TypedDict):
    piece: int  # an index of `pieces`
    index: int  # the symbols at `index` and `index + 1` become one
    rank: int  # the index in the tokenizer's list of merges
    symbols: list[Token]  # of the piece, after this merge


class MergeTrace(TypedDict):
    kind: TokenizerKind
    pieces: list[TextPiece]
    merges: list[Merge]


def trace_merges(vocabulary: Vocabulary, text: str, *, add_special_tokens: bool = True) -> MergeTrace:
    """Return the steps that end in `vocabulary.encode(text)`. Pieces are independent, so merges interleave by rank."""
    kind = _get_tokenizer_kind(vocabulary)
    piece_ids = _split_pieces(vocabulary, text, add_special_tokens)
    initial_ids = [_split_symbols(vocabulary, ids) for ids in piece_ids] if kind == "bpe" else piece_ids
    symbol_count = sum(sum(range(len(ids), len(symbols))) for ids, symbols in zip(piece_ids, initial_ids, strict=True))
    if symbol_count > MAX_SYMBOL_COUNT:
        raise LimitExceededError(
            "too_many_merges",
            "The merges of this text would list {symbols} symbols, and the limit is {limit}. Shorten the text.",
            symbols=symbol_count,
            limit=MAX_SYMBOL_COUNT,
        )
    pieces: list[TextPiece] = []
    merges_by_piece = []
    for piece_index, (ids, symbol_ids) in enumerate(zip(piece_ids, initial_ids, strict=True)):
        tokens = vocabulary.label_tokens(ids)
        merges = list(_apply_merges(vocabulary, piece_index, symbol_ids)) if symbol_ids != ids else []
        if merges and merges[-1]["symbols"] == tokens:
            pieces.append({"symbols": vocabulary.label_tokens(symbol_ids), "tokens": tokens, "whole_word": False})
            merges_by_piece.append(merges)
        else:  # also if a tokenizer option, such as a subword suffix, gives other tokens than plain BPE does
            whole_word = kind == "bpe" and _is_whole_word(vocabulary, ids)
            pieces.append({"symbols": tokens, "tokens": tokens, "whole_word": whole_word})
    merges = list(heapq.merge(*merges_by_piece, key=lambda merge: merge["rank"]))
    return {"kind": kind, "pieces": pieces, "merges": merges}


def _get_tokenizer_kind(vocabulary: Vocabulary) -> TokenizerKind:
    kind = KINDS_BY_MODEL_TYPE[type(vocabulary.tokenizer.model).__name__]
    if kind == "bpe" and _get_merge_ranks(vocabulary):
        return kind
    return "character" if kind in ("bpe", "word") and all(len(word) == 1 for word in vocabulary.words) else kind


def _split_pieces(vocabulary: Vocabulary, text: str, add_special_tokens: bool) -> list[list[int]]:
    """Return `vocabulary.encode(text)` grouped by pre-tokenized piece. A start or end token is a piece of its own."""
    ids = vocabulary.encode(text, add_special_tokens=add_special_tokens)
    encoding = vocabulary.tokenizer.encode(normalize_text(text), add_special_tokens=False)
    body_ids = encoding.ids
    start = next(index for index in range(len(ids) + 1) if ids[index : index + len(body_ids)] == body_ids)
    groups = groupby(zip(encoding.word_ids, body_ids, strict=True), key=lambda pair: pair[0])
    return [
        *([token_id] for token_id in ids[:start]),
        *([token_id for _, token_id in group] for _, group in groups),
        *([token_id] for token_id in ids[start + len(body_ids) :]),
    ]


def _is_whole_word(vocabulary: Vocabulary, ids: list[int]) -> bool:
    """With `ignore_merges`, as in Llama 3, a piece that is in the vocabulary becomes that token with no merge."""
    is_single_token = len(ids) == 1 and ids[0] not in vocabulary.added_ids
    return is_single_token and vocabulary.tokenizer.model.ignore_merges and len(_spell_tokens(vocabulary, ids)) > 1


def _split_symbols(vocabulary: Vocabulary, ids: list[int]) -> list[int]:
    """Return the ids that BPE starts from in the piece whose tokens are `ids`: one per character or byte."""
    if _is_whole_word(vocabulary, ids):
        return ids
    symbol_ids: list[int] = []
    for token_id in ids:
        token = _spell_tokens(vocabulary, [token_id])
        character_ids = [found for character in token if (found := vocabulary.find_token_id(character)) is not None]
        is_atomic = token_id in vocabulary.added_ids or token == vocabulary.unknown_token
        is_atomic |= is_byte_fallback_token(token)
        symbol_ids += [token_id] if is_atomic or len(character_ids) < len(token) else character_ids
    return symbol_ids


def _apply_merges(vocabulary: Vocabulary, piece_index: int, symbol_ids: list[int]) -> Iterator[Merge]:
    """Merge the adjacent pair with the lowest rank, the leftmost of equal ones, until no pair has a rank."""
    ranks, ids = _get_merge_ranks(vocabulary), list(symbol_ids)
    while candidates := [(ranks[pair], index) for index, pair in enumerate(pairwise(ids)) if pair in ranks]:
        rank, index = min(candidates)
        merged_id = vocabulary.find_token_id(_spell_tokens(vocabulary, ids[index : index + 2]))
        if merged_id is None:
            return
        ids[index : index + 2] = [merged_id]
        yield {"piece": piece_index, "index": index, "rank": rank, "symbols": vocabulary.label_tokens(ids)}


def _spell_tokens(vocabulary: Vocabulary, ids: list[int]) -> str:
    """Return the concatenation of `ids`, as tokenizer.json spells them."""
    return "".join(vocabulary.tokenizer.id_to_token(token_id) or "" for token_id in ids)


def _get_merge_ranks(vocabulary: Vocabulary) -> MergeRanks:
    """The library exposes the merges only in its serialization, so they are parsed once per vocabulary."""
    if (ranks := _ranks_by_vocabulary.get(vocabulary)) is None:
        model = json.loads(vocabulary.tokenizer.to_str())["model"]
        ids = model["vocab"]
        ranks = {(ids[left], ids[right]): rank for rank, (left, right) in enumerate(model["merges"])}
        _ranks_by_vocabulary[vocabulary] = ranks
    return ranks
