"""RoPE scaling: lowering the frequencies, so that a longer text stays within the angles that training covered."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import ConfigDict, with_config

from ..kernels.arrays import Array
from .position_formulas import compute_frequencies

RopeScalingMethod = Literal["linear", "llama3", "yarn"]


@with_config(ConfigDict(extra="forbid", allow_inf_nan=False))
@dataclass(frozen=True, kw_only=True)
class RopeScaling:
    """`linear` divides every frequency by `factor`. The other methods divide only the low frequencies."""

    method: RopeScalingMethod
    factor: float
    trained_tokens: int  # the context length before the scaling
    min_rotations: float = 1.0  # a pair with fewer full rotations within `trained_tokens` is fully scaled
    max_rotations: float = 32.0  # a pair with more keeps its frequency
    round_ramp: bool = True  # YaRN: round the two limits outward to whole pair indices
    amplitude: float = 1.0  # YaRN: the factor on the cosines and sines


def compute_rope_angles(positions: Array, width: int, base: float, scaling: RopeScaling | None) -> Array:
    """Return position · frequency, [T, width / 2]. Before any scaling, pair i has the frequency base^(-2i / width)."""
    return positions[:, None] * compute_scaled_frequencies(width, base, scaling)


def compute_scaled_frequencies(width: int, base: float, scaling: RopeScaling | None) -> Array:
    """Return the frequency of each column pair in radians per token, [width / 2]."""
    frequencies = compute_frequencies(width, base)
    if scaling is None:
        return frequencies
    match scaling.method:
        case "linear":
            scaled_fractions = np.ones_like(frequencies)
        case "llama3":  # linear in the number of rotations
            rotation_counts = scaling.trained_tokens * frequencies / math.tau
            scaled_fractions = np.interp(rotation_counts, [scaling.min_rotations, scaling.max_rotations], [1, 0])
        case "yarn":  # linear in the pair index
            start, stop = _find_yarn_ramp(width, base, scaling)
            scaled_fractions = np.clip((np.arange(width // 2) - start) / (stop - start or 1e-3), 0, 1)
    return frequencies * (1 - scaled_fractions + scaled_fractions / scaling.factor)


def compute_yarn_amplitude(factor: float, slope: float = 1.0) -> float:
    """Return 1 + slope · ln(factor) / 10. It scales queries and keys, which sharpens attention over more tokens."""
    return 1 + slope * math.log(max(factor, 1)) / 10


def _find_yarn_ramp(width: int, base: float, scaling: RopeScaling) -> tuple[float, float]:
    """Return the fractional indices of the pairs that have `max_rotations` and `min_rotations`."""
    start, stop = (
        width / 2 * (math.log(scaling.trained_tokens / math.tau, base) - math.log(rotation_count, base))
        for rotation_count in (scaling.max_rotations, scaling.min_rotations)
    )
    if scaling.round_ramp:
        start, stop = math.floor(start), math.ceil(stop)
    return max(start, 0), min(stop, width - 1)
