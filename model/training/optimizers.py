"""Optimizers. An instance holds the state of one weight. `Learner` applies the learning rate and the weight decay."""

import math

import numpy as np

from ..kernels.arrays import Array

NEWTON_SCHULZ_ITERATIONS = 5


class AdamW:
    """update = m / √v, where m and v are moving averages of the gradient and of its square."""

    BETA_1, BETA_2 = 0.9, 0.99

    def __init__(self, weight: Array) -> None:
        self._first_moment, self._second_moment = np.zeros_like(weight), np.zeros_like(weight)
        self._step_count = 0

    def compute_update(self, gradient: Array) -> Array:
        self._step_count += 1
        self._first_moment += (1 - self.BETA_1) * (gradient - self._first_moment)
        self._second_moment += (1 - self.BETA_2) * (gradient * gradient - self._second_moment)
        # Both moments start at 0, which biases them toward 0 in the first steps.
        bias_correction = math.sqrt(1 - self.BETA_2**self._step_count) / (1 - self.BETA_1**self._step_count)
        return bias_correction * self._first_moment / (np.sqrt(self._second_moment) + 1e-10)


class Muon:
    """The update is the orthogonalized Nesterov momentum, so it has the same magnitude in every singular direction."""

    def __init__(self, weight: Array, momentum: float) -> None:
        self._velocity, self._momentum = np.zeros_like(weight), momentum

    def compute_update(self, gradient: Array) -> Array:
        self._velocity *= self._momentum
        self._velocity += gradient
        input_width, output_width = gradient.shape
        scale = math.sqrt(max(1, output_width / input_width))
        return orthogonalize_matrix(gradient + self._momentum * self._velocity) * scale


def orthogonalize_matrix(matrix: Array) -> Array:
    """Approximate U Vᵀ, where `matrix` = U S Vᵀ. Each iteration maps a singular value s to 3.4 s - 4.8 s³ + 2.0 s⁵."""
    is_tall = matrix.shape[0] > matrix.shape[1]
    x = matrix.T if is_tall else matrix
    x = x / (np.linalg.norm(x) + 1e-12)
    for _ in range(NEWTON_SCHULZ_ITERATIONS):
        gram = x @ x.T
        x = 3.4445 * x + (2.0315 * (gram @ gram) - 4.775 * gram) @ x
    return x.T if is_tall else x
