"""The metrics of a pair. Each is a weighted sum over the vocabulary, of the logits or of the probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from ...errors import Refusal
from ...experiments.model_data import ModelData
from ...kernels.arrays import Array
from ...runs.run import Run
from ...transformer.forward import compute_logits
from ..question import BaseQuestion
from .pairs import EncodedPair

Metric = Literal["logit_difference", "probability_difference"]


def check_metric(metric: str) -> None:
    if metric not in get_args(Metric):
        raise Refusal(
            "unknown_metric",
            "There is no metric “{metric}”. Choose one of: {known}.",
            metric=metric,
            known=list(get_args(Metric)),
        )


def build_token_weights(pairs: Sequence[EncodedPair], metric: Metric, vocabulary_size: int) -> Array:
    """Return each token's weight in each pair's metric, [B, V]. An id that a list repeats counts once."""
    token_weights = np.zeros((len(pairs), vocabulary_size), np.float32)
    for row, pair in zip(token_weights, pairs, strict=True):
        for sign, token_ids in ((1, set(pair.positive)), (-1, set(pair.negative))):
            if token_ids:
                row[list(token_ids)] += sign / len(token_ids) if metric == "logit_difference" else sign
    return token_weights


def compute_metrics(model: ModelData, outputs: Array, pairs: Sequence[EncodedPair], metric: Metric) -> Array:
    """Return each pair's metric for its row of `outputs`, the last stack's output: [B, d] → [B]. It is differentiable.

    logit_difference:        mean logit of `positive` - mean logit of `negative`
    probability_difference:  Σ probability of `positive` - Σ probability of `negative`
    """
    head, logits = model.config.get_output_head(), compute_logits(model.config, model.weights, outputs)
    values = logits if metric == "logit_difference" else head.compute_probabilities(logits)
    return (values * build_token_weights(pairs, metric, head.size)).sum(axis=-1)


@dataclass(frozen=True)
class PairQuestion(BaseQuestion):
    """The metric of one pair, for the analyses of a recorded run."""

    pair: EncodedPair
    metric: Metric

    @cached_property
    def token_ids(self) -> Array:
        return np.unique(self.pair.positive + self.pair.negative)

    @cached_property
    def signs(self) -> Array:
        return build_token_weights([self.pair], self.metric, self.token_ids[-1] + 1)[0, self.token_ids]

    def apply_metric(self, run: Run, output: Array) -> Array:
        if self.metric == "logit_difference":
            return super().apply_metric(run, output)
        logits = compute_logits(run.config, run.model.weights, output)
        return run.config.get_output_head().compute_probabilities(logits)[..., self.token_ids] @ self.signs
