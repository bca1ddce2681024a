"""The `lesson` model: the 2017 encoder-decoder with every width divided by 16, and random weights.

It cannot translate. It demonstrates the properties that hold for any weights: the shapes, the causal mask and the
parameter count. Course materials quote its outputs, so the order of the random draws must not change.
"""

import math

import numpy as np

from ...errors import N_
from ...model import Model
from ...tokenization.builders import build_word_tokenizer
from ...tokenization.vocabulary import Vocabulary
from ...transformer.config import Config
from ...transformer.names import get_part
from ...transformer.weight_shapes import compute_weight_shapes, count_parameters
from ..cards import ModelCard

SPECIAL_TOKENS = ("<GO>", "<EOS>")
WORDS = ("me", "gusta", "la", "casa", "roja", "i", "like", "the", "red", "house")

LESSON_CONFIG = Config(
    vocabulary=len(SPECIAL_TOKENS) + len(WORDS),
    width=32,
    heads=2,
    kv_heads=2,
    head_width=16,
    ffn_width=128,
    max_tokens=512,
    encoder_blocks=2,
    decoder_blocks=2,
    pre_norm=False,
    positions="sinusoidal",
    scale_embedding=True,
    qkv_bias=False,
    out_bias=False,
    activation="relu",
)

REFERENCES = (
    ("me gusta la casa roja", "i like the red house"),
    ("me gusta la casa", "i like the house"),
    ("me gusta la roja", "i like the red"),
    ("la casa roja", "the red house"),
    ("la casa me gusta", "i like the house"),
    ("la casa roja me gusta", "i like the red house"),
    ("la casa", "the house"),
    ("me gusta", "i like"),
)


def build_lesson_model() -> Model:
    shapes = compute_weight_shapes(LESSON_CONFIG)
    weights = {name: np.full(shape, float(get_part(name) == "gain")) for name, shape in shapes.items()}
    rng = np.random.default_rng(0)
    weights["embed.token"] = rng.normal(size=shapes["embed.token"]) / math.sqrt(LESSON_CONFIG.width)
    # Within a block, the draw order is self-attention, FFN, cross-attention.
    sublayers = sorted(
        LESSON_CONFIG.sublayers.values(),
        key=lambda sublayer: (sublayer.stack == "decoder", sublayer.block, sublayer.kind == "cross_attn"),
    )
    for sublayer in sublayers:
        for projection in ("q", "k", "v", "out") if sublayer.is_attention else ("up", "down"):
            name = f"{sublayer.name}.{projection}.weight"
            weights[name] = rng.normal(size=shapes[name]) / math.sqrt(shapes[name][0])
    float32_weights = {name: weight.astype(np.float32) for name, weight in weights.items()}
    vocabulary = Vocabulary(build_word_tokenizer(SPECIAL_TOKENS, WORDS), decoder_start_id=0, end_ids=(1,))
    return Model("lesson", LESSON_CONFIG, float32_weights, vocabulary, REFERENCES)


LESSON_CARD = ModelCard(
    id="lesson",
    title=N_("2017 Transformer (untrained)"),
    family=LESSON_CONFIG.family,
    parameter_count=count_parameters(LESSON_CONFIG),
    load_model=build_lesson_model,
    description=N_(
        "The original encoder-decoder in miniature, with random weights. It shows the wiring and cannot translate."
    ),
    languages=("es", "en"),
    license="MIT",
    words=WORDS,
)
