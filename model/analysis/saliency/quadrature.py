"""Adaptive Simpson quadrature of integrated gradients over the scale s of the embeddings, from 0 to 1.

A norm makes the metric almost invariant to s, so most of its change can lie many orders of magnitude below s = 1. The
variable of integration is therefore ln s. An interval's scores must sum to the change of the metric across it, and
Simpson's rule must agree with the trapezoidal rule for each token. Samples are added only where either fails.
"""

import math
from dataclasses import dataclass, field
from itertools import pairwise, starmap

import numpy as np

from ...kernels.arrays import Array

RELATIVE_TOLERANCE = 0.02  # of the sum of the scores' magnitudes
ROUNDING_ERROR = 1e-4  # of a metric in float32. It is the tolerance if the scores are all near 0
INITIAL_BOUNDS = (1 / 32, 1 / 4, 1 / 2, 1.0)
SPLIT_FRACTION = 1 / 3  # a round splits each interval whose error is at least this fraction of the largest
RULE_ERROR_FRACTION = 1 / 4  # of the difference between the trapezoidal rule and Simpson's, taken as the latter's error
FIRST_INTERVAL_WEIGHT = 10  # on its error, which one sample can underestimate if the metric oscillates below it
MAX_LOG_STEP = 3.0  # by which one round lowers the smallest ln s


@dataclass(frozen=True)
class Sample:
    metric: float
    derivatives: Array  # by token, its part of d metric / d ln s


@dataclass(frozen=True)
class IntervalEstimate:
    scores: Array
    residual: float  # the sum of `scores`, minus the change of the metric
    error: float  # it also covers errors of single scores that cancel in `residual`


@dataclass
class AdaptiveIntegral:
    """The caller adds a sample for each scale from `select_next_scales`, until that returns none."""

    zero_metric: float
    samples: dict[float, Sample] = field(default_factory=dict)  # by scale
    bounds: list[float] = field(default_factory=lambda: [0.0, *INITIAL_BOUNDS])
    _error_ratio: float = 4.0  # the last round's error, relative to the tolerance

    def select_next_scales(self) -> list[float]:
        if self.samples:
            estimates = self._estimate_intervals()
            tolerance = max(ROUNDING_ERROR, RELATIVE_TOLERANCE * np.abs(self.compute_scores()).sum())
            errors = [estimate.error for estimate in estimates]
            residual = sum(estimate.residual for estimate in estimates)
            # Half the tolerance of `residual` is a margin for rounding, and the intervals' errors are independent.
            self._error_ratio = max(2 * abs(residual), math.hypot(*errors)) / tolerance
            if self._error_ratio <= 1:
                return []
            intervals = zip(self.bounds, self.bounds[1:], errors, strict=False)
            new_bounds = [
                _split_interval(low, high) for low, high, error in intervals if error >= SPLIT_FRACTION * max(errors)
            ]
            self.bounds = sorted({*self.bounds, *new_bounds})
        midpoints = starmap(_split_interval, pairwise(self.bounds[1:]))
        return sorted({*self.bounds[1:], *midpoints} - self.samples.keys())

    def estimate_sample_count(self, pending_count: int) -> int:
        """Estimate the final number of samples, for a progress report."""
        return math.ceil((len(self.samples) + pending_count) * self._error_ratio**0.25)

    def compute_scores(self) -> Array:
        return np.sum([estimate.scores for estimate in self._estimate_intervals()], axis=0)

    def _estimate_intervals(self) -> list[IntervalEstimate]:
        return list(starmap(self._estimate_interval, pairwise(self.bounds)))

    def _estimate_interval(self, low: float, high: float) -> IntervalEstimate:
        last = self.samples[high]
        if low == 0:
            # The gradient at 0 can overflow, so the metric is taken as linear in s. Nothing verifies that for single
            # tokens, so the scores count as error until the interval is negligible.
            residual = last.derivatives.sum() - (last.metric - self.zero_metric)
            error = FIRST_INTERVAL_WEIGHT * max(abs(residual), np.abs(last.derivatives).sum())
            return IntervalEstimate(last.derivatives, residual, error)
        first, middle, width = self.samples[low], self.samples[_split_interval(low, high)], math.log(high / low)
        scores = width * (first.derivatives + 4 * middle.derivatives + last.derivatives) / 6
        trapezoid_scores = width * (first.derivatives + 2 * middle.derivatives + last.derivatives) / 4
        residual = scores.sum() - (last.metric - first.metric)
        rule_error = RULE_ERROR_FRACTION * np.abs(scores - trapezoid_scores).sum()
        return IntervalEstimate(scores, residual, max(abs(residual), rule_error))


def _split_interval(low: float, high: float) -> float:
    """Return the midpoint in ln s. The interval from 0 has none, so its upper bound is lowered by growing steps."""
    if low == 0:
        return high * max(math.sqrt(high), math.exp(-MAX_LOG_STEP))
    return math.sqrt(low) * math.sqrt(high)
