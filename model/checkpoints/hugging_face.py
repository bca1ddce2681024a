"""Checkpoints in the format that Hugging Face's transformers library saves."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ..errors import Refusal
from ..tokenization.builders import build_empty_vocabulary
from ..tokenization.vocabulary import Vocabulary
from ..transformer.config import Config
from .architectures.base import Architecture
from .architectures.bert import BertArchitecture
from .architectures.distilbert import DistilBertArchitecture
from .architectures.gpt2 import GPT2Architecture
from .architectures.gpt_neox import GPTNeoXArchitecture
from .architectures.llama import LlamaArchitecture
from .architectures.mistral import MistralArchitecture
from .architectures.qwen2 import Qwen2Architecture
from .architectures.qwen3 import Qwen3Architecture
from .architectures.roberta import RobertaArchitecture, XLMRobertaArchitecture
from .architectures.t5 import T5Architecture
from .architectures.vit import ViTArchitecture
from .architectures.whisper import WhisperArchitecture
from .checkpoint import Checkpoint
from .errors import build_unsupported_setting_error
from .files import GENERATION_FILENAME, PREPROCESSOR_FILENAME, parse_settings, read_json, read_optional_json
from .hugging_face_tokenizer import read_tokenizer
from .stored_tensors import WEIGHTS_FILENAME, list_stored_tensors
from .validation import check_config, check_fixed_settings
from .weight_mapping import map_weights

# By the `model_type` in config.json.
ARCHITECTURES: dict[str, type[Architecture]] = {
    "gpt2": GPT2Architecture,
    "gpt_neox": GPTNeoXArchitecture,
    "llama": LlamaArchitecture,
    "mistral": MistralArchitecture,
    "qwen2": Qwen2Architecture,
    "qwen3": Qwen3Architecture,
    "bert": BertArchitecture,
    "distilbert": DistilBertArchitecture,
    "roberta": RobertaArchitecture,
    "xlm-roberta": XLMRobertaArchitecture,
    "t5": T5Architecture,
    "whisper": WhisperArchitecture,
    "vit": ViTArchitecture,
}

# Settings of any architecture for which only this value is implemented.
COMMON_FIXED_SETTINGS: dict[str, Any] = {
    "quantization_config": None,
    "add_cross_attention": False,
    "pruned_heads": {},
    "per_layer_config": {},
    "attention_chunk_size": None,
    "kv_sharing_modes": None,
    "configuration_files": None,  # replaces config.json
    "transformers_weights": WEIGHTS_FILENAME,
}
ADAPTER_FILENAME = "adapter_config.json"


class GenerationSettings(BaseModel):
    """generation_config.json, which takes precedence over config.json. A request supplies the decoding options."""

    eos_token_id: int | list[int] | None = None
    decoder_start_token_id: int | None = None
    bos_token_id: int | None = None


def parse_architecture(settings: dict[str, Any]) -> tuple[Architecture, Config]:
    """Validate `settings`, the content of a config.json. No other file is needed."""
    architecture_type = ARCHITECTURES[settings["model_type"]]
    check_fixed_settings(settings, COMMON_FIXED_SETTINGS | architecture_type.fixed_settings)
    architecture = parse_settings(architecture_type, settings)
    architecture.check_supported()
    config = architecture.build_config()
    _check_family_settings(settings, config)
    check_config(config)
    return architecture, config


def inspect_hugging_face_checkpoint(directory: Path, settings: dict[str, Any]) -> Checkpoint:
    """Validate the checkpoint in `directory`. `settings` is the content of its config.json."""
    architecture, config = parse_architecture(settings)
    if (directory / ADAPTER_FILENAME).exists():
        raise build_adapter_error()
    if architecture.has_preprocessor:
        config = architecture.apply_preprocessor(config, read_json(directory / PREPROCESSOR_FILENAME))
    config, weight_sources = map_weights(architecture, config, list_stored_tensors(directory))
    if not config.token_stacks:
        return Checkpoint(config, weight_sources, build_empty_vocabulary())
    vocabulary, separator_id = read_tokenizer(directory, architecture)
    if config.token_types > 1:
        config = replace(config, separator_id=separator_id)
    if config.family != "encoder":
        generation = read_optional_json(directory / GENERATION_FILENAME)
        vocabulary = _set_generation_ids(replace(vocabulary, mask_id=None), generation, architecture, config)
        config, vocabulary = architecture.apply_generation_settings(config, vocabulary, generation)
    return Checkpoint(config, weight_sources, vocabulary)


def _check_family_settings(settings: dict[str, Any], config: Config) -> None:
    check_fixed_settings(settings, {"is_encoder_decoder": config.family == "encoder-decoder"})
    # transformers treats null as false, which removes the mask of any decoder.
    is_causal = "decoder" in config.stacks
    if settings.get("is_causal", is_causal) not in ((True,) if is_causal else (False, None)):
        raise build_unsupported_setting_error("is_causal", settings["is_causal"], [is_causal])


def build_adapter_error() -> Refusal:
    return Refusal(
        "unmerged_adapter",
        "The model directory has {file}, and adapters are not supported. "
        "Merge the adapter with merge_and_unload(), and save the model in a new directory.",
        file=ADAPTER_FILENAME,
    )


def _set_generation_ids(
    vocabulary: Vocabulary, settings: dict[str, Any], architecture: Architecture, config: Config
) -> Vocabulary:
    """Return `vocabulary` with its end ids and, for an encoder-decoder, its start id."""
    generation = parse_settings(GenerationSettings, settings, GENERATION_FILENAME)
    architecture = architecture.model_copy(update=generation.model_dump(exclude_none=True))
    eos_setting = architecture.eos_token_id
    eos_ids = [eos_setting] if isinstance(eos_setting, int) else eos_setting or []
    # A small model often keeps its architecture's default end token, which is outside its vocabulary.
    end_ids = tuple(token_id for token_id in eos_ids if 0 <= token_id < config.vocabulary)
    return replace(vocabulary, decoder_start_id=architecture.decoder_start_id, end_ids=end_ids)
