"""Collecting the arrays of a new run, stage by stage: shared with another run, extended from one, or computed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..errors import check_finite
from ..experiments.model_data import ModelData
from ..interventions.plan import InterventionPlan
from ..kernels.arrays import Array, freeze_array
from ..transformer.activation_cache import NameFilter, match_any_name, match_parts, run_with_cache
from ..transformer.forward import Tensors, identity_hook
from ..transformer.inputs import Inputs, omit_decoder_prefix
from ..transformer.kv_cache import KVCache
from ..transformer.names import get_part, get_stack, get_stage_name
from ..transformer.stages import ENCODER_OUTPUT
from .prefix_reuse import Prefix, join_causal_patterns, join_rows
from .run import Run
from .thumbnails import compute_thumbnails, pool_maxima, quantize_weights
from .unchanged_rows import track_modified_rows

COMPACT_PARTS = ("stream", "write", "out", "pattern")


@dataclass(frozen=True)
class Recorder:
    """The last four fields become those of the `Run`."""

    model: ModelData
    plan: InterventionPlan
    inputs: Inputs
    is_compact: bool
    is_extendable: bool
    tensors: dict[str, Array] = field(default_factory=dict, init=False)
    thumbnails: dict[str, Array] = field(default_factory=dict, init=False)
    prefix_state: dict[str, Array] = field(default_factory=dict, init=False)
    modified_rows: dict[str, Array] = field(default_factory=dict, init=False)

    def share_stages(self, run: Run, stage_names: Collection[str]) -> None:
        self.tensors.update(_select_stages(run.tensors, stage_names))
        self.thumbnails.update({name: value for name, value in run.thumbnails.items() if name in stage_names})
        self.modified_rows.update(_select_stages(run.modified_rows, stage_names))
        if self.is_extendable:
            self.prefix_state.update(_select_stages(run.prefix_state, stage_names))

    def compute_stages(self, stage_names: Sequence[str], baseline: Run | None) -> None:
        """Run the last stages of the pass, `stage_names`, on every token.

        If the encoder's output is that of `baseline`, so are the keys and values of cross-attention.
        """
        cross_tensors = {}
        if (
            baseline
            and ENCODER_OUTPUT in self.tensors
            and self.tensors[ENCODER_OUTPUT] is baseline.tensors[ENCODER_OUTPUT]
        ):
            suffixes = (".cross_attn.k", ".cross_attn.v")
            cross_tensors = {name: value for name, value in baseline.prefix_state.items() if name.endswith(suffixes)}
        self._run_pass(stage_names, 0, KVCache(0, cross_tensors) if self.is_extendable else None)

    def extend_stages(self, prefix: Prefix, stage_names: Sequence[str]) -> None:
        """Run the last stages of the decoder, `stage_names`, on the tokens after `prefix`, and join their rows."""
        run, length, token_count = prefix.run, prefix.length, len(self.inputs["decoder"].positions)
        suffix = replace(self, inputs=omit_decoder_prefix(self.inputs, length), is_extendable=True)
        kv_cache = run.create_kv_cache(length, token_count)
        if length < token_count:
            for name, value in self.tensors.items():
                suffix.tensors[name] = value[..., length:, :] if get_stack(name) == "decoder" else value
            suffix._run_pass(stage_names, length, kv_cache)

        for name, value in _select_stages(run.tensors, stage_names).items():
            self.tensors[name] = join_rows(value, length, suffix.tensors.get(name))
        for name, flags in _select_stages(run.modified_rows, stage_names).items():
            self.modified_rows[name] = np.concatenate([flags[:length], suffix.modified_rows.get(name, flags[:0])])
        for name, value in _select_stages(run.prefix_state, stage_names).items():
            is_self_attention = self.plan.config.sublayers[get_stage_name(name)].kind == "self_attn"
            if get_part(name) == "pattern":
                join = join_causal_patterns if is_self_attention else join_rows
                self._record_pattern(name, join(value, length, suffix.prefix_state.get(name)))
            elif self.is_extendable:
                is_view = is_self_attention and length == token_count  # which would retain the longer array
                self.prefix_state[name] = (
                    join_rows(value, length, None) if is_view else suffix.prefix_state.get(name, value)
                )

    def _run_pass(self, stage_names: Sequence[str], position_offset: int, kv_cache: KVCache | None) -> None:
        def reduce_pattern(name: str, value: Array) -> Array:
            if get_part(name) != "pattern":
                return value
            # A thumbnail's cells depend on the text's length, so an extendable run needs the unpooled weights.
            is_unpooled = self.is_extendable and get_stack(name) == "decoder"
            return quantize_weights(value[0]) if is_unpooled else compute_thumbnails(value[0])

        with np.errstate(over="ignore", invalid="ignore"):
            output, recorded = run_with_cache(
                self.plan.config,
                self.model.weights,
                self.inputs,
                track_modified_rows(self.plan, position_offset, self.modified_rows),
                name_filter=self._build_name_filter(),
                reduce_tensor=reduce_pattern if self.is_compact else identity_hook,
                start_at=stage_names[0],
                cached_activations=self.tensors,
                kv_cache=kv_cache,
            )
        check_finite(output, stage_names[-1])
        for name, value in recorded.items():
            if self.is_compact and get_part(name) == "pattern":
                self._record_pattern(name, value)
            else:
                self.tensors[name] = value
        if kv_cache:
            self.prefix_state.update({name: freeze_array(value) for name, value in kv_cache.tensors.items()})

    def _build_name_filter(self) -> NameFilter:
        if not self.is_compact:
            return match_any_name
        is_compact_part, further_names = match_parts(*COMPACT_PARTS), self.model.unreproducible_names
        return (lambda name: is_compact_part(name) or name in further_names) if further_names else is_compact_part

    def _record_pattern(self, name: str, quantized_weights: Array) -> None:
        self.thumbnails[get_stage_name(name)] = freeze_array(pool_maxima(quantized_weights))
        if self.is_extendable and get_stack(name) == "decoder":
            self.prefix_state[name] = quantized_weights


def _select_stages(tensors: Tensors, stage_names: Collection[str]) -> dict[str, Array]:
    selected_names = frozenset(stage_names)
    return {name: value for name, value in tensors.items() if get_stage_name(name) in selected_names}
