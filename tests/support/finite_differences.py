"""Gradient checks by central finite differences, which use no derivative rule."""

import numpy as np
import pytest

from streamglass.model.kernels.gradients import compute_weight_gradients

STEP_SIZE = 1e-6


def check_gradients(function, arguments):
    """Assert that the gradient of `function(arguments)` is correct for each float64 array in `arguments`."""
    _, gradients = compute_weight_gradients(function, arguments)
    assert_match_finite_differences(gradients, function, arguments)


def assert_match_finite_differences(gradients, function, arguments):
    """Compare each of `gradients` with the finite difference of `function` along one random direction."""
    rng = np.random.default_rng(2)
    for name, value in arguments.items():
        assert (gradients[name].shape, gradients[name].dtype) == (value.shape, np.float64)
        direction = rng.normal(size=value.shape)
        upper, lower = (function(arguments | {name: value + sign * STEP_SIZE * direction}) for sign in (1, -1))
        expected = (upper - lower) / (2 * STEP_SIZE)
        assert (gradients[name] * direction).sum() == pytest.approx(expected, rel=1e-5, abs=1e-8), name
