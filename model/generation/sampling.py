"""Sampling one token from logits: temperature, then top-k, then top-p, then a seeded draw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field, StrictInt

from ..experiments.schemas import StrictModel
from ..kernels import ops
from ..kernels.arrays import Array
from ..tokenization.vocabulary import Vocabulary

FilterName = Literal["greedy", "top_k", "top_p"]


class SamplingOptions(StrictModel):
    temperature: float = Field(0, ge=0, strict=True, description="The divisor of the logits. 0 is greedy decoding.")
    top_k: StrictInt | None = Field(None, ge=0, description="Keep only this many top tokens. 0 keeps all.")
    top_p: float | None = Field(
        None, gt=0, le=1, strict=True, description="Keep the fewest top tokens whose probabilities sum to this."
    )
    seed: StrictInt | None = Field(0, ge=0, description="With the position, determines the random draw.")


@dataclass(frozen=True)
class FilteredDistribution:
    """A distribution after the sampling options. The arrays are sorted by descending probability."""

    token_ids: Array
    tempered_probs: Array
    final_probs: Array  # renormalized, and only for the tokens that pass the filters
    top_k_count: int | None  # the number of tokens that pass top-k; None in greedy decoding

    def find_excluding_filter(self, rank: int) -> FilterName | None:
        if rank < len(self.final_probs):
            return None
        if self.top_k_count is None:
            return "greedy"
        return "top_p" if rank < self.top_k_count else "top_k"


def suppress_tokens(logits: Array, vocabulary: Vocabulary, preceding_ids: Sequence[int]) -> Array:
    """Return `logits` with -∞ for each token that a speech model must not generate after `preceding_ids`."""
    if (tokens := vocabulary.transcription) is None:
        return logits
    is_first = preceding_ids[-1] == tokens.no_timestamps_id
    suppressed_ids = tokens.suppressed_ids + (tokens.first_suppressed_ids if is_first else [])
    return np.where(np.isin(np.arange(len(logits)), suppressed_ids), -np.inf, logits)


def filter_distribution(logits: Array, options: SamplingOptions) -> FilteredDistribution:
    token_ids = np.argsort(-logits, kind="stable")
    if options.temperature == 0:
        return FilteredDistribution(token_ids, (np.arange(len(token_ids)) == 0).astype(float), np.ones(1), None)
    with np.errstate(over="ignore"):
        tempered = ops.compute_softmax((logits[token_ids].astype(np.float64) - logits.max()) / options.temperature)
    allowed_count = int(np.isfinite(logits).sum())  # without the suppressed tokens
    retained = tempered[: min(options.top_k or allowed_count, allowed_count)]
    top_k_count = len(retained)
    if options.top_p is not None and options.top_p < 1:
        retained = retained[: np.searchsorted(np.cumsum(retained), options.top_p * retained.sum()) + 1]
    return FilteredDistribution(token_ids, tempered, retained / retained.sum(), top_k_count)


def sample_token(logits: Array, options: SamplingOptions, position: int) -> int:
    """Return a token id. The draw depends only on the seed and `position`, so stepwise generation is reproducible."""
    if options.temperature == 0:
        return int(logits.argmax())
    distribution = filter_distribution(logits, options)
    draw = np.random.default_rng([options.seed or 0, position]).random()
    return int(distribution.token_ids[np.searchsorted(np.cumsum(distribution.final_probs)[:-1], draw, side="right")])
