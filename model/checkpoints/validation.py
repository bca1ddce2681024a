"""Consistency checks on a checkpoint's config, vocabulary and tensor names."""

import math
from collections.abc import Iterable
from typing import Any

from ..errors import Refusal
from ..tokenization.vocabulary import Vocabulary
from ..transformer.config import Config
from ..transformer.input_encoders import get_input_encoder
from ..transformer.position_encodings import POSITION_ENCODINGS
from .errors import build_invalid_setting_error, build_invalid_sizes_error, build_unsupported_setting_error

MAX_BLOCKS = 1024


def check_fixed_settings(settings: dict[str, Any], fixed_settings: dict[str, Any]) -> None:
    """Raise unless each key of `fixed_settings` is absent from `settings`, null, or has its only supported value."""
    for setting, supported_value in fixed_settings.items():
        if settings.get(setting) not in (None, supported_value):
            raise build_unsupported_setting_error(setting, settings[setting], [supported_value])


def check_config(config: Config) -> None:
    """Raise unless the sizes in `config` are positive and consistent with each other."""
    size_fields = ("width", "heads", "kv_heads", "head_width", "ffn_width", "max_tokens")
    has_vocabulary = not config.media or config.decoder_blocks
    for name in (*(["vocabulary"] if has_vocabulary else []), *size_fields, "norm_eps", "rope_base"):
        if not 0 < getattr(config, name) < math.inf:
            raise build_invalid_setting_error(name, "it must be finite and greater than 0")
    block_counts = (config.encoder_blocks, config.decoder_blocks)
    is_encoder, is_classifier = not config.decoder_blocks, config.task.endswith("_classification")
    constraints = {
        f"a stack must have 1 to {MAX_BLOCKS} blocks": min(block_counts) >= 0 and 0 < max(block_counts) <= MAX_BLOCKS,
        "the number of heads must be divisible by the number of key/value heads": config.heads % config.kv_heads == 0,
        "a separator token requires two token types": config.separator_id is None or config.token_types > 1,
        "a sliding window must have at least 1 token": config.sliding_window is None or config.sliding_window > 0,
        "parallel blocks require pre-norm": config.pre_norm or not config.parallel_blocks,
        "only an encoder may have labels or no output head": config.task == "language_modeling" or is_encoder,
        "a classifier, and no other model, must have labels": bool(config.labels) == is_classifier,
        "a pair of texts has one or two separators": config.separator_count in (1, 2),
        "a padding id requires an encoder with learned positions": (
            config.padding_id is None or (config.padding_id >= 0 and is_encoder and config.positions == "learned")
        ),
        "only an encoder may read an image or audio": not config.media or config.encoder_blocks > 0,
        **get_input_encoder(config, "encoder").check_constraints(config),
        **POSITION_ENCODINGS[config.positions].check_constraints(config),
    }
    for constraint, is_met in constraints.items():
        if not is_met:
            raise build_invalid_sizes_error(constraint)


def check_vocabulary(vocabulary: Vocabulary, config: Config) -> None:
    """Raise unless the regular tokens and the start, mask and end tokens all have rows in the embedding matrix."""
    # An added token, such as an unused padding token, may have no row. It is rejected when a text contains it.
    token_count = vocabulary.count_tokens(include_added=False)
    if token_count > config.vocabulary:
        raise Refusal(
            "wrong_tokenizer",
            "The tokenizer has {tokens} tokens, but the embedding matrix has {rows} rows. "
            "Use the tokenizer that was saved with the model.",
            tokens=token_count,
            rows=config.vocabulary,
        )
    if config.family == "encoder-decoder" and vocabulary.decoder_start_id is None:
        raise build_invalid_setting_error("start token", "an encoder-decoder requires one")
    end_tokens = [("end", token_id) for token_id in vocabulary.end_ids]
    for role, token_id in [("start", vocabulary.decoder_start_id), ("mask", vocabulary.mask_id), *end_tokens]:
        if token_id is not None and not 0 <= token_id < config.vocabulary:
            raise build_invalid_setting_error(f"{role} token", f"the model has no token {token_id}")


def reject_unexpected_tensors(names: Iterable[str]) -> None:
    """Raise if `names` is not empty. Ignoring a stored tensor would silently change the model's outputs."""
    if unexpected_names := sorted(names):
        raise Refusal(
            "unexpected_tensor",
            "The checkpoint has an unexpected tensor {name}. Use the config.json that was saved with the weights.",
            name=unexpected_names[0],
        )
