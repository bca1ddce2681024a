"""The third step of the pipeline, which splits a piece into tokens."""

import heapq
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby
from typing import NamedTuple

from .aligned_text import Span

UNKNOWN_SCORE_PENALTY = 10  # SentencePiece scores an unknown character this much below the rarest token

type SizedToken = tuple[int, int]  # an id, and the number of bytes of the piece that it covers


class Token(NamedTuple):
    id: int
    offsets: Span  # in bytes


class Model:
    vocab: dict[str, int]

    def split_piece(self, piece: str) -> list[SizedToken]:
        raise NotImplementedError

    def tokenize(self, piece: str) -> list[Token]:
        tokens = self.split_piece(piece) if piece else []
        stops = accumulate(size for _, size in tokens)
        return [Token(token_id, (stop - size, stop)) for (token_id, size), stop in zip(tokens, stops, strict=True)]

    def find_byte_tokens(self, text: str) -> list[SizedToken]:
        """Return a token such as `<0xE7>` for each byte of `text`, or none if one is missing."""
        tokens = [f"<0x{byte:02X}>" for byte in text.encode()]
        return [(self.vocab[token], 1) for token in tokens] if all(token in self.vocab for token in tokens) else []


@dataclass(repr=False)
class WordLevel(Model):
    vocab: dict[str, int]
    unk_token: str

    def split_piece(self, piece: str) -> list[SizedToken]:
        return [(self.vocab[piece if piece in self.vocab else self.unk_token], len(piece.encode()))]


@dataclass(repr=False)
class WordPiece(Model):
    vocab: dict[str, int]
    unk_token: str
    continuing_subword_prefix: str
    max_input_chars_per_word: int

    def split_piece(self, piece: str) -> list[SizedToken]:
        """Take the longest token at each position. If there is none, the whole piece is unknown."""
        tokens, start = [], 0
        while start < len(piece) <= self.max_input_chars_per_word:
            prefix = self.continuing_subword_prefix if start else ""
            stop = next((stop for stop in range(len(piece), start, -1) if prefix + piece[start:stop] in self.vocab), 0)
            if not stop:
                break
            tokens.append((self.vocab[prefix + piece[start:stop]], len(piece[start:stop].encode())))
            start = stop
        return tokens if start == len(piece) else [(self.vocab[self.unk_token], len(piece.encode()))]


@dataclass(repr=False)
class BPE(Model):
    vocab: dict[str, int]
    merges: list[list[str]]
    dropout: float | None
    unk_token: str | None
    continuing_subword_prefix: str | None
    end_of_word_suffix: str | None
    fuse_unk: bool
    byte_fallback: bool
    ignore_merges: bool

    @cached_property
    def _merges_by_pair(self) -> dict[tuple[int, int], tuple[int, int]]:
        """The rank and the merged id, by the ids of the two symbols."""
        ids, prefix_length = self.vocab, len(self.continuing_subword_prefix or "")
        return {
            (ids[left], ids[right]): (rank, ids[left + right[prefix_length:]])
            for rank, (left, right) in enumerate(self.merges)
        }

    def split_piece(self, piece: str) -> list[SizedToken]:
        if self.ignore_merges and piece in self.vocab:
            return [(self.vocab[piece], len(piece.encode()))]
        return self._apply_merges(self._split_symbols(piece))

    def _split_symbols(self, piece: str) -> list[SizedToken]:
        """Without an unknown token, a character that has no token is dropped."""
        symbols: list[SizedToken] = []
        unknown: list[SizedToken] = []  # at most one. As in the library, byte tokens overtake it
        for index, character in enumerate(piece):
            prefix = self.continuing_subword_prefix if index else None
            suffix = self.end_of_word_suffix if index == len(piece) - 1 else None
            symbol, size = f"{prefix or ''}{character}{suffix or ''}", len(character.encode())
            if symbol in self.vocab:
                symbols += [*unknown, (self.vocab[symbol], size)]
                unknown = []
            elif self.byte_fallback and (byte_tokens := self.find_byte_tokens(symbol)):
                symbols += byte_tokens
            elif self.unk_token is not None:
                if unknown and self.fuse_unk:
                    size += unknown.pop()[1]
                symbols += unknown
                unknown = [(self.vocab[self.unk_token], size)]
        return symbols + unknown

    def _apply_merges(self, initial_symbols: list[SizedToken]) -> list[SizedToken]:
        """Merge the pair with the lowest rank, the leftmost of equal ones, in a doubly linked list."""
        symbols = dict(enumerate(initial_symbols))
        next_indices = list(range(1, len(symbols) + 1))
        previous_indices = list(range(-1, len(symbols)))
        candidates: list[tuple[int, int]] = []  # a heap of ranks and indices

        def find_merge(index: int) -> tuple[int, int] | None:
            if index not in symbols or next_indices[index] not in symbols:
                return None
            return self._merges_by_pair.get((symbols[index][0], symbols[next_indices[index]][0]))

        def add_candidates(*indices: int) -> None:
            for index in indices:
                if merge := find_merge(index):
                    heapq.heappush(candidates, (merge[0], index))

        add_candidates(*symbols)
        while candidates:
            rank, index = heapq.heappop(candidates)
            if (merge := find_merge(index)) and merge[0] == rank:
                symbols[index] = (merge[1], symbols[index][1] + symbols.pop(next_indices[index])[1])
                next_indices[index] = next_indices[next_indices[index]]
                previous_indices[next_indices[index]] = index
                add_candidates(previous_indices[index], index)
        return list(symbols.values())


class Unigram(Model):
    def __init__(self, vocab: list[tuple[str, float]], unk_id: int, byte_fallback: bool) -> None:
        self.vocab = {token: token_id for token_id, (token, _) in enumerate(vocab)}
        self.unk_id, self.byte_fallback = unk_id, byte_fallback
        self._scores = [score for _, score in vocab]
        self._unknown_score = min(self._scores) - UNKNOWN_SCORE_PENALTY
        self._max_token_length = max(map(len, self.vocab))

    def split_piece(self, piece: str) -> list[SizedToken]:
        tokens: list[SizedToken] = []
        for is_unknown, group in groupby(self._find_best_path(piece), key=lambda step: step[0] == self.unk_id):
            texts = [text for _, text in group]
            for text in ["".join(texts)] if is_unknown else texts:
                byte_tokens = self.find_byte_tokens(text) if self.byte_fallback and text not in self.vocab else []
                tokens += byte_tokens or [(self.vocab.get(text, self.unk_id), len(text.encode()))]
        return tokens

    def _find_best_path(self, piece: str) -> list[tuple[int, str]]:
        """Return the ids and texts of the split with the highest total score, by the Viterbi algorithm."""
        best_steps = {0: (0.0, 0, 0)}  # by stop: the total score, and the start and id of the last token
        for start in range(len(piece)):
            for stop in range(start + 1, min(start + self._max_token_length, len(piece)) + 1):
                token_id = self.vocab.get(piece[start:stop])
                if token_id is not None or stop == start + 1:
                    score = best_steps[start][0] + (self._unknown_score if token_id is None else self._scores[token_id])
                    if stop not in best_steps or score > best_steps[stop][0]:
                        best_steps[stop] = (score, start, self.unk_id if token_id is None else token_id)
        path, stop = [], len(piece)
        while stop:
            _, start, token_id = best_steps[stop]
            path.append((token_id, piece[start:stop]))
            stop = start
        return path[::-1]
