"""The input texts and the computations that several benchmarks share."""

import random
import re
from collections.abc import Iterator
from functools import cache

import numpy as np

from streamglass.model import Model
from streamglass.model.experiments.references import REFERENCE_TEXTS
from streamglass.model.kernels import ops
from streamglass.model.kernels.arrays import Array
from streamglass.model.transformer.forward import get_unembedding_matrix

BUILTIN_MODEL_IDS = ("tiny-gpt", "tiny-translator", "tiny-bert", "lesson")
MARY_TOKEN_ID, JOHN_TOKEN_ID = 5335, 1757  # in GPT-2's vocabulary
INTERACTIVE_TOKEN_COUNT, INTERACTIVE_TEXT_COUNT = 16, 3000
WORDS = re.findall(r"[A-Za-z]+", " ".join(text for text, _ in REFERENCE_TEXTS))
PROJECTION_NAMES = ("q", "k", "v", "out", "gate", "up", "down")


def generate_texts(model: Model, token_count: int, text_count: int) -> list[str]:
    """Return `text_count` random texts of exactly `token_count` tokens. The seed is `token_count`."""
    rng, texts = random.Random(token_count), []
    for _ in range(text_count):
        text = "The"
        while len(model.vocabulary.encode(text)) < token_count:
            extended_text = f"{text} {rng.choice(WORDS)}"
            if len(model.vocabulary.encode(extended_text)) <= token_count:
                text = extended_text
        texts.append(text)
    return texts


def insert_mask_tokens(model: Model, texts: list[str]) -> list[str]:
    """Replace the first word of each text with [MASK] if `model` is an encoder, which predicts only at that token."""
    return texts if model.vocabulary.mask_id is None else [text.replace("The", "[MASK]", 1) for text in texts]


def generate_interactive_texts(model: Model) -> Iterator[str]:
    """Return an iterator over short texts of equal length that are valid input for `model`."""
    if model.vocabulary.is_closed:
        rngs = map(random.Random, range(INTERACTIVE_TEXT_COUNT))
        return iter([" ".join(rng.choices(model.vocabulary.words, k=INTERACTIVE_TOKEN_COUNT)) for rng in rngs])
    return iter(insert_mask_tokens(model, generate_texts(model, INTERACTIVE_TOKEN_COUNT, INTERACTIVE_TEXT_COUNT)))


def compute_last_probabilities(model: Model, text: str) -> Array:
    """Tokenize `text`, run it with every tensor recorded, and return the last row of probabilities, else the output."""
    run = model.run(text)
    return run.tensor("probs", rows=run.output_row_count - 1) if model.config.output_head else run.output


def run_matmuls(model: Model, token_count: int, first_block: int = 0) -> None:
    """Run only the weight multiplications of a forward pass from `first_block`: a lower bound on its duration.

    The first stack has `token_count` rows. A second stack and the unembedding have one row.
    """
    config = model.config
    for name, sublayer in config.sublayers.items():
        for projection in PROJECTION_NAMES if sublayer.block >= first_block else ():
            if (weight := model.weights.get(f"{name}.{projection}.weight")) is not None:
                input_stack = sublayer.key_stack if projection in ("k", "v") else sublayer.stack
                row_count = token_count if input_stack == config.stacks[0] else 1
                ops.apply_linear(_get_ones_matrix(row_count, len(weight)), weight)
    ops.apply_linear(_get_ones_matrix(1, config.width), get_unembedding_matrix(config, model.weights).T)


@cache
def _get_ones_matrix(row_count: int, column_count: int) -> Array:
    return np.ones((row_count, column_count), np.float32, order="F")
