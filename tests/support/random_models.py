"""Small models with random weights, and Hypothesis strategies for models and texts."""

import numpy as np
from hypothesis import strategies as st

from streamglass.model import Config, Model
from streamglass.model.tokenization.builders import build_word_tokenizer
from streamglass.model.tokenization.vocabulary import Vocabulary
from streamglass.model.transformer.position_encodings import POSITION_ENCODINGS
from streamglass.model.transformer.rope_scaling import RopeScaling
from streamglass.model.transformer.weight_shapes import compute_weight_shapes

SPECIAL_TOKENS = ("<GO>", "<EOS>", "[MASK]")
WORDS = list("abcdefghij")
REFERENCES = (("a b c d", "e f g"), ("j i", "h g f e"), ("c c a", "b"))
FAMILIES = ("encoder", "decoder", "encoder-decoder")
BOOLEAN_FIELDS = (
    "pre_norm",
    "scale_embedding",
    "embed_norm",
    "scale_scores",
    "qkv_bias",
    "out_bias",
    "gated",
    "ffn_bias",
    "tied",
    "scale_output",
    "output_dense",
    "qk_norm",
)
# With a base of 10,000, the two pairs of a head have 10 and 0.1 rotations within `trained_tokens`.
ROPE_SCALINGS = (
    None,
    RopeScaling(method="linear", factor=3, trained_tokens=64),
    RopeScaling(method="llama3", factor=4, trained_tokens=64, max_rotations=16),
    RopeScaling(method="yarn", factor=4, trained_tokens=64, amplitude=1.2),
)


# The `Config` fields of an encoder's output head, apart from those of `BOOLEAN_FIELDS`.
LABELS = ("<b>yes</b>", "no", "=1+1 {maybe}")
OUTPUT_HEADS = (
    {},
    {"task": "sequence_classification", "labels": LABELS, "output_activation": "tanh"},
    {"task": "sequence_classification", "labels": LABELS, "multi_label": True},
    {"task": "token_classification", "labels": LABELS},
    {"task": "question_answering"},
)


def build_small_config(family="decoder", **overrides):
    """Return a config with two blocks in each stack of `family`. `overrides` are `Config` fields."""
    defaults = {
        "vocabulary": len(SPECIAL_TOKENS) + len(WORDS),
        "width": 8,
        "heads": 2,
        "kv_heads": 2,
        "head_width": 4,
        "ffn_width": 12,
        "max_tokens": 64,
        "buckets": 8,
        "bucket_distance": 16,
    }
    block_counts = {f"{stack}_blocks": 2 for stack in family.split("-")}
    return Config(**defaults | block_counts | overrides)


def build_random_model(config, seed=0, dtype=np.float32):
    """Return a model with normally distributed weights. Gains and biases are random, so omitting one is detected."""
    rng = np.random.default_rng(seed)
    weights = {
        name: (name.endswith(".gain") + rng.normal(size=shape) / np.sqrt(shape[0])).astype(dtype)
        for name, shape in compute_weight_shapes(config).items()
    }
    vocabulary = Vocabulary(build_word_tokenizer(SPECIAL_TOKENS, WORDS), decoder_start_id=0, end_ids=(1,), mask_id=2)
    return Model("random", config, weights, vocabulary, REFERENCES)


@st.composite
def draw_model(draw, families=FAMILIES, dtype=np.float32, **overrides):
    """Draw a model with a random architecture. `overrides` are fixed arguments of `build_small_config`."""
    head_count = draw(st.sampled_from([1, 2, 4]))
    fields = {
        "family": draw(st.sampled_from(families)),
        "width": draw(st.sampled_from([8, 12])),
        "heads": head_count,
        "kv_heads": draw(st.sampled_from([count for count in (1, 2, 4) if count <= head_count])),
        "norm": draw(st.sampled_from(["layer", "rms"])),
        "positions": draw(st.sampled_from(list(POSITION_ENCODINGS))),
        "activation": draw(st.sampled_from(["relu", "gelu", "gelu_tanh", "silu"])),
        "token_types": draw(st.sampled_from([0, 2])),
        "rope_width": draw(st.sampled_from([None, 2])),
        "rope_scaling": draw(st.sampled_from(ROPE_SCALINGS)),
        "sliding_window": draw(st.sampled_from([None, 2, 3])),
        "full_attention_blocks": draw(st.sampled_from([(), (0,), (1,)])),
        **{field: draw(st.booleans()) for field in BOOLEAN_FIELDS},
    }
    fields["parallel_blocks"] = (fields | overrides)["pre_norm"] and draw(st.booleans())
    if fields["family"] == "encoder":
        fields |= {} if "task" in overrides else draw(st.sampled_from(OUTPUT_HEADS))
        if (fields | overrides)["positions"] == "learned":  # "b" is the padding token of some models
            fields["padding_id"] = draw(st.sampled_from([None, 4]))
    return build_random_model(build_small_config(**fields | overrides), draw(st.integers(0, 99)), dtype)


def draw_text(min_word_count=1, max_word_count=12):
    return st.lists(st.sampled_from(WORDS), min_size=min_word_count, max_size=max_word_count).map(" ".join)


def build_text_fields(model, text, encoder_text="c a f e"):
    """Return the `Experiment` fields that make `text` the input of the last stack of `model`."""
    return {"text": encoder_text, "target": text} if model.config.family == "encoder-decoder" else {"text": text}
