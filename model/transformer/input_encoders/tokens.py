"""The input encoder of text. All stacks that read tokens share its one weight, `embed.token`."""

import math

from ...kernels import ops
from ...kernels.arrays import Array, Weights
from ..config import Config
from ..inputs import StackInput
from .base import Hook, InputEncoder


def look_up_tokens(config: Config, weights: Weights, stack_input: StackInput, hook: Hook) -> Array:
    """E[token], [B, T, d]"""
    embeddings = ops.gather_rows(weights["embed.token"], stack_input.ids)
    return embeddings * math.sqrt(config.width) if config.scale_embedding else embeddings


TOKEN_ENCODER = InputEncoder(embed=look_up_tokens)
