"""Measuring a model's loss on a fixed set of characters, each of which is predicted exactly once."""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from ..kernels.arrays import Array, Weights
from ..transformer.config import Config
from .corpus import Corpus
from .loss import build_window_batch, compute_loss

EVALUATION_BATCH_TOKENS = 1024


@dataclass(frozen=True, eq=False)
class EvaluationSet:
    """Windows of a corpus. The loss covers only the second half of each, so that every prediction has context."""

    corpus: Corpus
    windows: Array  # [window count, context length]: the corpus index of each target character
    loss_mask: Array  # the same shape

    @property
    def positions(self) -> Array:
        """The corpus indices of the characters that the loss covers."""
        return self.windows[self.loss_mask]

    def measure_loss(self, config: Config, weights: Weights) -> Generator[None, None, float]:
        """Yield after each batch, and return the mean loss in nats per character."""
        loss_sum, batch_size = 0.0, EVALUATION_BATCH_TOKENS // config.max_tokens
        for start in range(0, len(self.windows), batch_size):
            rows = slice(start, start + batch_size)
            batch = build_window_batch(config, self.corpus, self.windows[rows], self.loss_mask[rows])
            loss_sum += float(compute_loss(config, weights, batch)) * int(self.loss_mask[rows].sum())
            yield
        return loss_sum / len(self.positions)


def build_evaluation_set(
    corpus: Corpus, start: int, stop: int, context_length: int, max_characters: int
) -> EvaluationSet:
    """Cover the characters from `start` to `stop`, or evenly spaced windows of them if they exceed `max_characters`."""
    stride = context_length // 2
    window_stops = np.arange(stop, max(start, context_length), -stride)[::-1]
    if len(window_stops) > (max_window_count := max_characters // stride):
        window_stops = window_stops[np.linspace(0, len(window_stops) - 1, max_window_count).astype(int)]
    windows = window_stops[:, None] + np.arange(-context_length, 0)
    return EvaluationSet(corpus, windows, (windows >= start) & (np.arange(context_length) >= context_length - stride))
