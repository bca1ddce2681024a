"""Finding the attention sublayers whose results float32 cannot reproduce, from the weights alone.

The last blocks of Pythia 70M have scores above 100,000, where adjacent float32 values are 0.01 apart. BLAS rounding
depends on the operands' shapes, so recomputing such a sublayer changes its attention weights by up to 1%.
"""

import numpy as np

from ..kernels.arrays import Array, Weights
from .config import Config
from .forward import repeat_heads
from .stages import Sublayer

MAX_STABLE_SCORE = 200  # of `_estimate_score_magnitude`, which is at most 8 in GPT-2 and above 11,000 in those blocks


def list_ill_conditioned_sublayers(config: Config, weights: Weights) -> list[str]:
    return [
        name
        for name, sublayer in config.sublayers.items()
        if sublayer.kind == "self_attn"
        and not sublayer.has_qk_norm
        and _estimate_score_magnitude(config, weights, sublayer) > MAX_STABLE_SCORE
    ]


def _estimate_score_magnitude(config: Config, weights: Weights, sublayer: Sublayer) -> float:
    """Return the largest Σ |q · k| of any head, for the parts of q and k that are the same for every token."""
    norm_bias = weights.get(f"{sublayer.input_norm}.bias") if sublayer.input_norm else None

    def compute_constant_part(part: str) -> Array:
        weight = weights[f"{sublayer.name}.{part}.weight"]
        vector = np.zeros(weight.shape[1]) if norm_bias is None else norm_bias @ weight
        heads = (vector + weights.get(f"{sublayer.name}.{part}.bias", 0)).reshape(1, -1, config.head_width)
        return repeat_heads(heads, config.heads)

    with np.errstate(over="ignore", invalid="ignore"):
        return float(np.abs(compute_constant_part("q") * compute_constant_part("k")).sum(-1).max()) * config.score_scale
