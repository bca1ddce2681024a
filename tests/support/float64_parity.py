"""Parity for a checkpoint whose float32 results depend on the summation order, in transformers too."""

from dataclasses import replace

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from streamglass.model.runs.execution import execute_runs
from tests.support.parity import (
    MAX_ERROR_RATIO,
    SUMMATION_ORDER_COUNT,
    TOLERANCE,
    PermutedSummation,
    ReferenceModel,
    compute_max_errors,
)


class Float64Casts(TorchFunctionMode):
    """Turn casts to float32 into casts to float64. transformers has them in the softmax and RoPE of any dtype."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = {key: torch.float64 if value is torch.float32 else value for key, value in (kwargs or {}).items()}
        return (torch.Tensor.double if function is torch.Tensor.float else function)(*args, **kwargs)


def compute_mean_error(actual_tensors, expected_tensors):
    """Return the mean over tokens of the largest error of a probability. A single near-tie decides the maximum."""
    return np.abs(actual_tensors["probs"] - expected_tensors["probs"]).max(axis=-1).mean()


def assert_matches_in_float64(run, reference):
    """Assert that both libraries agree in float64, and that `run` is about as near to that as `reference` is.

    Return the errors against the float32 tensors of `reference`.
    """
    float64_reference = ReferenceModel(reference.directory, torch.float64)
    rotary_embedding = float64_reference.model.base_model.rotary_emb
    with Float64Casts():
        rotary_embedding.inv_freq, _ = rotary_embedding.compute_default_rope_parameters(reference.model.config)
        expected = float64_reference.compute_tensors(run)

    weights = {name: weight.astype(np.float64) for name, weight in run.model.weights.items()}
    [float64_run] = execute_runs(replace(run.model, weights=weights), [run.experiment])
    float64_errors = compute_max_errors(float64_run, expected)
    assert max(float64_errors.values()) < TOLERANCE, float64_errors

    reference_errors = []
    for seed in range(SUMMATION_ORDER_COUNT):
        with PermutedSummation(seed):
            reference_errors.append(compute_mean_error(reference.compute_tensors(run), expected))
    assert compute_mean_error(run, expected) <= MAX_ERROR_RATIO * max(reference_errors), reference_errors
    return compute_max_errors(run, reference.compute_tensors(run))
