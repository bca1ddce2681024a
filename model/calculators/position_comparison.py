"""The attention score of one fixed query and key under four position encodings, as the pair shifts along a sequence."""

import math
from typing import TypedDict, get_args

import numpy as np
from pydantic import Field, StrictInt

from ..experiments.schemas import StrictModel
from ..kernels import ops
from ..kernels.arrays import Array, JsonMatrix, JsonVector
from ..transformer.position_formulas import compute_alibi_penalties, compute_frequencies, compute_sinusoids
from ..transformer.rope_scaling import (
    RopeScaling,
    RopeScalingMethod,
    compute_rope_angles,
    compute_scaled_frequencies,
    compute_yarn_amplitude,
)

MAX_START, MAX_DISTANCE = 19, 12
SEQUENCE_LENGTH = MAX_START + MAX_DISTANCE + 1
FREQUENCY_BASE = 10000.0
DISPLAYED_PAIR_INDICES = (0, 3, 6, 12)  # the column pairs whose angles are reported
ALIBI_HEAD_COUNT, ALIBI_HEAD_INDEX = 8, 2
TRAINED_TOKEN_COUNT = 64  # the context length that RoPE scaling extends
LLAMA3_MAX_ROTATIONS = 4.0  # `high_freq_factor` in Llama 3.1's config


class PositionOptions(StrictModel):
    start: StrictInt = Field(2, ge=0, le=MAX_START, description="The key's position.")
    distance: StrictInt = Field(3, ge=0, le=MAX_DISTANCE, description="The query's position minus the key's.")
    slowdown: float = Field(1, ge=1, le=8, description="The divisor of RoPE's frequencies.")
    scaling: RopeScalingMethod = Field("linear", description="`linear` divides all of them, the others the low ones.")


class PairAngles(TypedDict):
    """The rotation of one column pair, in degrees."""

    wavelength: float  # tokens per full rotation
    query: float
    key: float
    between: float  # the smaller angle between the two, from 0 to 180


class EncodingScores(TypedDict):
    table: JsonMatrix | None  # one row per position: the embeddings, or ALiBi's penalties
    hands: list[PairAngles]
    scores: JsonVector  # for every key position, at the requested distance
    score: float  # at the requested key position
    spread: float  # max(scores) - min(scores)


class ScoresByEncoding(TypedDict):
    sinusoids: EncodingScores
    learned: EncodingScores
    alibi: EncodingScores
    rope: EncodingScores


class PositionLimits(TypedDict):
    start: int
    distance: int


class PositionComparison(TypedDict):
    start: int
    distance: int
    slowdown: float
    scaling: RopeScalingMethod
    trained_tokens: int
    amplitude: float  # the factor on the rotated query and key, which is 1 except in YaRN
    divisors: dict[RopeScalingMethod, JsonVector]  # of each column pair's frequency
    query: int
    limits: PositionLimits
    wavelengths: list[float]
    schemes: ScoresByEncoding


def compare_position_encodings(learned_embeddings: Array, options: PositionOptions) -> PositionComparison:
    """Score a fixed random query and key. `learned_embeddings` is a trained model's position embedding matrix."""
    width, positions = learned_embeddings.shape[1], np.arange(SEQUENCE_LENGTH)
    q, k = np.random.default_rng(0).normal(size=(2, 1, width))
    key_positions = np.arange(MAX_START + 1)
    query_positions = key_positions + options.distance
    frequencies = compute_frequencies(width, FREQUENCY_BASE)

    def compute_scores(queries: Array, keys: Array) -> Array:
        """`queries` and `keys` have one row per position."""
        return np.vecdot(queries[query_positions], keys[key_positions]) / math.sqrt(width)

    def summarize_scores(scores: Array, matrix: Array | None, angles: list[PairAngles]) -> EncodingScores:
        score_range = round(float(np.ptp(scores)), 9)  # removes the float64 rounding error of constant scores
        score = scores[options.start]
        return {"table": matrix, "hands": angles, "scores": scores, "score": score, "spread": score_range}

    sinusoids = compute_sinusoids(positions, width)
    sinusoidal_scores = compute_scores(q + sinusoids, k + sinusoids)

    learned_rows = learned_embeddings[:SEQUENCE_LENGTH]
    scaled_rows = learned_rows * (sinusoids.std() / learned_rows.std())  # so that the two encodings are comparable
    learned_scores = compute_scores(q + scaled_rows, k + scaled_rows)

    penalties = compute_alibi_penalties(positions, ALIBI_HEAD_COUNT)[ALIBI_HEAD_INDEX]
    alibi_scores = np.vecdot(q, k) / math.sqrt(width) + penalties[query_positions, key_positions]

    scalings = {method: _build_scaling(method, options.slowdown) for method in get_args(RopeScalingMethod)}
    scaled = {method: compute_scaled_frequencies(width, FREQUENCY_BASE, item) for method, item in scalings.items()}
    rope_angles = compute_rope_angles(positions, width, FREQUENCY_BASE, scalings[options.scaling])
    amplitude = scalings[options.scaling].amplitude
    cos, sin = amplitude * np.cos(rope_angles), amplitude * np.sin(rope_angles)
    rope_scores = compute_scores(*(ops.rotate_pairs(np.repeat(x, SEQUENCE_LENGTH, axis=0), cos, sin) for x in (q, k)))

    return {
        "start": options.start,
        "distance": options.distance,
        "slowdown": options.slowdown,
        "scaling": options.scaling,
        "trained_tokens": TRAINED_TOKEN_COUNT,
        "amplitude": amplitude,
        "divisors": {method: frequencies / values for method, values in scaled.items()},
        "query": options.start + options.distance,
        "limits": {"start": MAX_START, "distance": MAX_DISTANCE},
        "wavelengths": (2 * math.pi / frequencies).tolist(),
        "schemes": {
            "sinusoids": summarize_scores(sinusoidal_scores, sinusoids, _compute_pair_angles(frequencies, options)),
            "learned": summarize_scores(learned_scores, learned_rows, []),
            "alibi": summarize_scores(alibi_scores, penalties, []),
            "rope": summarize_scores(rope_scores, None, _compute_pair_angles(scaled[options.scaling], options)),
        },
    }


def _build_scaling(method: RopeScalingMethod, factor: float) -> RopeScaling:
    return RopeScaling(
        method=method,
        factor=factor,
        trained_tokens=TRAINED_TOKEN_COUNT,
        max_rotations=LLAMA3_MAX_ROTATIONS if method == "llama3" else RopeScaling.max_rotations,
        amplitude=compute_yarn_amplitude(factor) if method == "yarn" else 1.0,
    )


def _compute_pair_angles(frequencies: Array, options: PositionOptions) -> list[PairAngles]:
    """Return the angles of each displayed column pair. `frequencies` is in radians per token."""
    return [
        {
            "wavelength": 2 * math.pi / frequency,
            "query": math.degrees(frequency * (options.start + options.distance)),
            "key": math.degrees(frequency * options.start),
            "between": abs(math.remainder(math.degrees(frequency * options.distance), 360)),
        }
        for frequency in frequencies[list(DISPLAYED_PAIR_INDICES)].tolist()
    ]
