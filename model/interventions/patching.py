"""Activation patching: copying tensors from the baseline run of a source text."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from ..errors import LimitExceededError, Refusal, build_no_head_axis_error, check_index
from ..experiments.encoding import count_tokens
from ..experiments.language import detect_language_id, needs_language_detection, replace_language_id
from ..experiments.model_data import ModelData
from ..experiments.schemas import Experiment, OtherText, Patch
from ..kernels import ops
from ..kernels.arrays import Array
from ..transformer.activation_cache import run_with_cache
from ..transformer.config import Config
from ..transformer.cost import MAX_FLOPS, estimate_pass_flops
from ..transformer.inputs import add_batch_axis, build_inputs
from ..transformer.names import get_part, get_stack
from ..transformer.stages import ENCODER_OUTPUT
from ..transformer.tensor_shapes import compute_tensor_shapes
from . import cache
from .base import Intervention, PassState

MAX_SOURCE_BYTES = cache.MAX_CACHE_BYTES // 2
PATCHABLE_PARTS = ("stream", "write", "z")


@dataclass(frozen=True, eq=False)
class RowPatch(Intervention):
    """Overwrite rows of the tensor with rows of `source`."""

    source: Array  # [T', d] or [H, T', d_head]
    source_positions: Mapping[int, int]  # by the position to overwrite
    head: int | None = None  # None patches all heads

    def apply(self, value: Array, state: PassState) -> Array:
        offset, row_count = state.position_offset, value.shape[-2]
        rows = [position - offset for position in self.source_positions if 0 <= position - offset < row_count]
        if not rows:
            return value
        source_rows = [self.source_positions[row + offset] for row in rows]
        head_index = () if self.head is None else (self.head,)
        replacement = self.source[..., *head_index, source_rows, :]
        return ops.replace_elements(value, (..., *head_index, rows, slice(None)), replacement)

    def affects_position(self, position: int) -> bool:
        return position in self.source_positions

    @property
    def nbytes(self) -> int:
        return self.source.nbytes


def align_positions(ids: Sequence[int], source_ids: Sequence[int]) -> dict[int, int]:
    """Map positions of `ids` to positions of `source_ids`.

    The common prefix aligns from the start and the remainder from the end, so the last tokens always align.
    The longer sequence has unaligned positions in the middle.
    """
    min_length, shift = min(len(ids), len(source_ids)), len(source_ids) - len(ids)
    prefix_length = next((index for index in range(min_length) if ids[index] != source_ids[index]), min_length - 1)
    suffix = range(len(ids) - (min_length - prefix_length), len(ids))
    return {index: index for index in range(prefix_length)} | {index: index + shift for index in suffix}


def build_patches(model: ModelData, experiment: Experiment) -> list[RowPatch]:
    """Return the interventions for `experiment.patches`. Source texts that are not cached are run first."""
    sources = {
        source: load_source_tensors(model, source, names)
        for source, names in _group_names_by_source(model, experiment).items()
    }
    return [
        RowPatch(patch.name, sources[patch.source][patch.name], _map_positions(model, experiment, patch), patch.head)
        for patch in _resolve_patches(experiment)
    ]


def find_uncached_sources(model: ModelData, experiment: Experiment) -> dict[OtherText, set[str]]:
    """Return the source texts that `build_patches` would have to run, with the tensor names needed from each."""
    return {
        source: names
        for source, names in _group_names_by_source(model, experiment).items()
        if any(cache.get_entry(model, _build_cache_key(source, name)) is None for name in names)
    }


def load_source_tensors(model: ModelData, source: OtherText, names: Collection[str]) -> dict[str, Array]:
    """Return the tensors `names` of the baseline run of `source`, without the batch axis, and cache them."""
    tensors = {name: cache.get_entry(model, _build_cache_key(source, name)) for name in names}
    if any(tensor is None for tensor in tensors.values()):
        recorded = _record_source(model, source, names)
        for name in names:
            tensors[name] = recorded[name][0]
            cache.store_entry(model, _build_cache_key(source, name), tensors[name])
    return tensors


def _record_source(model: ModelData, source: OtherText, names: Collection[str]) -> dict[str, Array]:
    """Run `source`. If a speech model then detects another language than it read, run its decoder again."""
    config, weights, token_ids = model.config, model.weights, model.encode_prompt(source)
    record_tensors = partial(run_with_cache, config, weights, name_filter={*names, ENCODER_OUTPUT}.__contains__)
    output, recorded = record_tensors(build_inputs(config, add_batch_axis(token_ids)))
    if needs_language_detection(model.vocabulary, source):
        language_id = detect_language_id(config, weights, model.vocabulary, output[0, 0])
        if (detected_ids := replace_language_id(token_ids, language_id)) != token_ids:
            inputs, start_at = build_inputs(config, add_batch_axis(detected_ids)), config.get_embedding("decoder").name
            recorded |= record_tensors(inputs, start_at=start_at, cached_activations=recorded)[1]
    return recorded


def _build_cache_key(source: OtherText, name: str) -> tuple[str, str]:
    """`source` itself would keep an uploaded file alive."""
    return repr(source), name


def _resolve_patches(experiment: Experiment) -> list[Patch]:
    """Return the patches with complete sources, which are the keys of the cached tensors."""
    return [item.model_copy(update={"source": experiment.resolve_source(item.source)}) for item in experiment.patches]


def _group_names_by_source(model: ModelData, experiment: Experiment) -> dict[OtherText, set[str]]:
    """Validate `experiment.patches`, and return their tensor names by source text."""
    names_by_source = defaultdict(set)
    for patch in _resolve_patches(experiment):
        _check_patch_target(model.config, patch)
        _map_positions(model, experiment, patch)
        names_by_source[patch.source].add(patch.name)
    byte_count = flops = 0.0
    for source, names in names_by_source.items():
        token_counts = count_tokens(model.encode_prompt(source))
        shapes = compute_tensor_shapes(model.config, token_counts)
        byte_count += sum(4 * math.prod(shapes[name]) for name in names)
        flops += estimate_pass_flops(model.config, token_counts)
    if byte_count > MAX_SOURCE_BYTES or flops > MAX_FLOPS:
        raise LimitExceededError(
            "patches_too_large",
            "The patches' source texts exceed the memory or compute limit. Use fewer patches or shorter source texts.",
        )
    return names_by_source


def _check_patch_target(config: Config, patch: Patch) -> None:
    names, part = compute_tensor_shapes(config, dict.fromkeys(config.stacks, 1)), get_part(patch.name)
    if patch.name not in names or part not in PATCHABLE_PARTS:
        raise Refusal(
            "cannot_patch",
            "“{name}” cannot be patched. Name a stream, write or z tensor of this model, such as {example}.",
            name=patch.name,
            example=next(iter(config.sublayers.values())).output_name,
        )
    if patch.head is not None:
        if part != "z":
            raise build_no_head_axis_error(patch.name)
        check_index("head", patch.head, config.heads)


def _map_positions(model: ModelData, experiment: Experiment, patch: Patch) -> dict[int, int]:
    """Return the source position for each position that `patch` overwrites.

    Continuation tokens are excluded from the alignment, so a patch keeps its positions during generation.
    """
    ids, source_ids = (model.encode_prompt(prompt)[get_stack(patch.name)] for prompt in (experiment, patch.source))
    alignment = align_positions(ids, source_ids)
    if patch.position is None:
        if patch.source_position is not None:
            raise Refusal("needs_position", "A patch with “source_position” also requires “position”.")
        return alignment
    source = " → ".join(filter(None, (patch.source.text or patch.source.media, patch.source.target)))
    if not 0 <= patch.position < len(ids):
        raise Refusal(
            "patch_out_of_range",
            "The patch from “{source}” is for position {position}, but this text has positions 0 to {last}. "
            "Remove that patch.",
            source=source,
            position=patch.position,
            last=len(ids) - 1,
        )
    if patch.source_position is not None:
        if not 0 <= patch.source_position < len(source_ids):
            raise Refusal(
                "patch_source_out_of_range",
                "The patch from “{source}” reads position {position}, but that text has positions 0 to {last}. "
                "Remove that patch.",
                source=source,
                position=patch.source_position,
                last=len(source_ids) - 1,
            )
        return {patch.position: patch.source_position}
    if patch.position not in alignment:
        raise Refusal(
            "no_counterpart",
            "The patch from “{source}” is for position {position}, which has no aligned position in that shorter "
            "text. Remove that patch.",
            source=source,
            position=patch.position,
        )
    return {patch.position: alignment[patch.position]}
