"""Mapping each weight of the forward pass to a tensor of a Hugging Face checkpoint."""

from collections.abc import Mapping
from dataclasses import replace

from ..errors import Refusal
from ..transformer.config import Config
from ..transformer.names import get_part, split_weight_name
from ..transformer.weight_shapes import compute_weight_shapes
from .architectures.base import Architecture
from .checkpoint import WeightSource
from .errors import build_missing_tensor_error
from .stored_tensors import StoredTensor, have_equal_values
from .validation import reject_unexpected_tensors

# The suffixes that a module's parameter may be stored with. Checkpoints converted from TensorFlow use gamma and beta.
STORED_SUFFIXES = {"weight": (".weight",), "gain": (".weight", ".gamma"), "bias": (".bias", ".beta")}
QKV_INDICES = {"q": 0, "k": 1, "v": 2}
COMPILED_MODULE_PREFIX = "_orig_mod."  # `torch.compile` inserts it after the name of each module that it wraps
CLASSIFIER_PREFIXES = ("score.", "classifier.", "classification_head.", "qa_outputs.")


def map_weights(
    architecture: Architecture, config: Config, stored_tensors: Mapping[str, StoredTensor]
) -> tuple[Config, dict[str, WeightSource]]:
    """Return `config`, with its output head and `tied` as the stored tensors have them, and each weight's source."""
    tensors = _normalize_tensor_names(architecture, stored_tensors)
    config = architecture.resolve_output_head(config, tensors)
    if not (config.output_head and config.output_head.labels):
        _reject_classifier(tensors)
    candidate_names = _list_candidate_names(architecture, replace(config, tied=False))
    matches = {
        name: [tensors[candidate] for candidate in candidates if candidate in tensors]
        for name, candidates in candidate_names.items()
    }
    if config.task == "language_modeling":
        config = replace(config, tied=_is_tied(architecture, config, matches["embed.token"], matches["output.table"]))
        if config.tied:
            matches["embed.token"] += matches.pop("output.table")

    for name in matches:
        if not matches[name]:
            raise _build_missing_weight_error(config, name, candidate_names[name][0])
    _check_unmapped_tensors(architecture, tensors, {name for names in candidate_names.values() for name in names})
    sources = {name: _build_weight_source(architecture, name, matches[name][0]) for name in matches}
    for name, shape in architecture.get_stored_shapes(config).items():
        sources[name] = replace(sources[name], stored_shape=shape)
    return config, sources


def _is_tied(
    architecture: Architecture, config: Config, embeddings: list[StoredTensor], unembeddings: list[StoredTensor]
) -> bool:
    for matrix in embeddings + unembeddings:
        matrix.check_dtype_and_shape((config.vocabulary, config.width))
    reject_unexpected_tensors(matrix.name for matrix in embeddings[1:] if not have_equal_values(embeddings[0], matrix))
    # As in transformers, two stored matrices that differ override `tie_word_embeddings`.
    return architecture.tie_word_embeddings and (
        not embeddings or not unembeddings or have_equal_values(embeddings[0], unembeddings[0])
    )


def _normalize_tensor_names(
    architecture: Architecture, stored_tensors: Mapping[str, StoredTensor]
) -> dict[str, StoredTensor]:
    """Return the tensors by name without any wrapper's prefix. Raise if two tensors get the same name."""
    tensors: dict[str, StoredTensor] = {}
    for stored_name, tensor in stored_tensors.items():
        name = stored_name.replace(COMPILED_MODULE_PREFIX, "").removeprefix(architecture.base_prefix)
        if tensors.setdefault(name, tensor) is not tensor:
            reject_unexpected_tensors([stored_name])
    return tensors


def _reject_classifier(tensors: Mapping[str, StoredTensor]) -> None:
    """Detect a classifier that config.json does not declare in `architectures`."""
    if names := [tensor.name for name, tensor in tensors.items() if name.startswith(CLASSIFIER_PREFIXES)]:
        raise Refusal(
            "unsupported_classifier",
            "The tensor {name} belongs to a classification head, which only an encoder may have. "
            "If this is one, name its class under “architectures” in config.json.",
            name=min(names),
        )


def _list_candidate_names(architecture: Architecture, config: Config) -> dict[str, list[str]]:
    """Return the names that each weight of `config` may be stored under, in order of preference."""
    stored_names = {
        template.format(block): stored_template.replace("{}", str(block)).split("|")
        for block in range(max(config.encoder_blocks, config.decoder_blocks))
        for template, stored_template in architecture.get_stored_names(config).items()
    }

    def list_candidates(weight_name: str) -> list[str]:
        if weight_name in stored_names:
            return stored_names[weight_name]
        module_name, parameter = split_weight_name(weight_name)
        return [module + suffix for module in stored_names[module_name] for suffix in STORED_SUFFIXES[parameter]]

    return {name: list_candidates(name) for name in compute_weight_shapes(config)}


def _check_unmapped_tensors(
    architecture: Architecture, tensors: Mapping[str, StoredTensor], mapped_names: set[str]
) -> None:
    """Raise if a top-level module that is read has another tensor. Other modules, such as a pooler, are ignored."""
    module_prefixes = tuple({name.split(".")[0] + "." for name in mapped_names})
    reject_unexpected_tensors(
        tensors[name].name
        for name in tensors.keys() - mapped_names
        if name.startswith(module_prefixes) and not name.endswith(architecture.ignored_suffixes)
    )


def _build_weight_source(architecture: Architecture, weight_name: str, tensor: StoredTensor) -> WeightSource:
    module_name, parameter = split_weight_name(weight_name)
    qkv_index = QKV_INDICES.get(get_part(module_name)) if architecture.has_fused_qkv else None
    return WeightSource(
        tensor,
        is_transposed=parameter == "weight" and architecture.has_transposed_matrices,
        needs_column_major_copy=parameter == "weight" and not architecture.has_transposed_matrices,
        qkv_index=qkv_index,
        is_interleaved=qkv_index is not None and architecture.has_interleaved_qkv,
    )


def _build_missing_weight_error(config: Config, weight_name: str, stored_name: str) -> Refusal:
    module_name, _ = split_weight_name(weight_name)
    if module_name != "output.dense" or config.task != "language_modeling":
        return build_missing_tensor_error(stored_name)
    return Refusal(
        "no_masked_head",
        "config.json declares a masked-language-model head, but the checkpoint has none. "
        "Remove “architectures” from it to open the model without an output head.",
    )
