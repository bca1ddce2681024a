"""The native checkpoint format: config.json, model.safetensors and tokenizer.json.

Users keep trained models in this format, so every release must read every earlier format version.
"""

import json
import shutil
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel
from safetensors.numpy import save_file

from ..experiments.model_data import ModelData
from ..experiments.references import ReferenceText
from ..tokenization.chat.template import ChatTemplate
from ..tokenization.tokenizer_file import write_tokenizer_file
from ..transformer.config import Config
from ..transformer.weight_shapes import compute_weight_shapes
from .checkpoint import Checkpoint, WeightSource
from .errors import build_invalid_setting_error, build_missing_tensor_error
from .files import parse_settings, read_json, read_vocabulary
from .stored_tensors import WEIGHTS_FILENAME, list_stored_tensors
from .validation import check_config, reject_unexpected_tensors

NATIVE_MODEL_TYPE = "streamglass"
FORMAT_VERSION = 1
# Any other field of `Config` is omitted while it has its default, so that a release without it can read the file.
ALWAYS_SAVED_FIELDS = frozenset({
    "vocabulary", "width", "heads", "kv_heads", "head_width", "ffn_width", "max_tokens", "encoder_blocks",
    "decoder_blocks", "norm", "norm_eps", "pre_norm", "positions", "rope_base", "buckets", "bucket_distance",
    "scale_embedding", "token_types", "embed_norm", "scale_scores", "qkv_bias", "out_bias", "activation", "gated",
    "ffn_bias", "tied", "scale_output", "output_dense",
})  # fmt: skip


class NativeMetadata(BaseModel):
    """The content of config.json."""

    model_type: Literal["streamglass"]
    format_version: Literal[1]
    config: Config
    start_token: int | None
    end_tokens: tuple[int, ...]
    mask_token: int | None
    chat_template: ChatTemplate | None = None
    references: tuple[ReferenceText, ...]
    notes: dict[str, Any]  # how the model was trained; no output depends on it


def save_checkpoint(
    model: ModelData, directory: Path, notes: Mapping[str, Any] | None = None, dtype: type = np.float32
) -> None:
    """Write the three files into `directory`, which must exist. The weights are stored as `dtype`."""
    metadata = {
        "model_type": NATIVE_MODEL_TYPE,
        "format_version": FORMAT_VERSION,
        "config": _serialize_config(model.config),
        "start_token": model.vocabulary.decoder_start_id,
        "end_tokens": model.vocabulary.end_ids,
        "mask_token": model.vocabulary.mask_id,
        "references": model.references,
        "notes": notes or {},
    }
    if model.vocabulary.chat_template:
        metadata["chat_template"] = asdict(model.vocabulary.chat_template)
    config_path, weights_path = directory / "config.json", directory / WEIGHTS_FILENAME
    config_path.write_text(json.dumps(metadata, indent=1, ensure_ascii=False) + "\n", "utf-8")
    write_tokenizer_file(model.vocabulary, directory / "tokenizer.json")
    save_file({name: np.ascontiguousarray(weight, dtype) for name, weight in model.weights.items()}, weights_path)
    # safetensors creates an owner-only file, which a container's user could not read from a mounted directory.
    shutil.copymode(config_path, weights_path)


def _serialize_config(config: Config) -> dict[str, Any]:
    defaults = {field.name: field.default for field in fields(Config) if field.name not in ALWAYS_SAVED_FIELDS}
    return {name: value for name, value in asdict(config).items() if (name, value) not in defaults.items()}


def read_metadata(directory: Path) -> NativeMetadata:
    return parse_metadata(read_json(directory / "config.json"))


def parse_metadata(settings: dict[str, Any]) -> NativeMetadata:
    metadata = parse_settings(NativeMetadata, settings)
    # Ignoring a field that a later release added would silently change the model's outputs.
    if unknown_fields := settings["config"].keys() - {field.name for field in fields(Config)}:
        raise build_invalid_setting_error(
            f"config.{min(unknown_fields)}", "this release of Streamglass has no such field"
        )
    check_config(metadata.config)
    return metadata


def inspect_native_checkpoint(directory: Path) -> Checkpoint:
    metadata = read_metadata(directory)
    tensors, weight_shapes = list_stored_tensors(directory), compute_weight_shapes(metadata.config)
    for name in weight_shapes:
        if name not in tensors:
            raise build_missing_tensor_error(name)
    reject_unexpected_tensors(tensors.keys() - weight_shapes.keys())
    vocabulary = replace(
        read_vocabulary(directory),
        decoder_start_id=metadata.start_token,
        end_ids=metadata.end_tokens,
        mask_id=metadata.mask_token,
        chat_template=metadata.chat_template,
    )
    weight_sources = {name: WeightSource(tensors[name]) for name in weight_shapes}
    return Checkpoint(metadata.config, weight_sources, vocabulary, metadata.references)
