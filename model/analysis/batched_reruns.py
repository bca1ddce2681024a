"""Variants of one run, executed in batches. Each variant replaces one head or one position of one tensor.

Only what can affect the metric is computed. A variant joins its batch after the stage that it modifies. In a causal
decoder, the batch has only the rows from its first modified position to the question's. From the last
self-attention on, it has only the question's row.
"""

from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..interventions.base import Intervention, PassState
from ..kernels.arrays import Array
from ..runs.run import Run
from ..transformer.cost import MAX_BATCH_BYTES, estimate_sublayer_flops
from ..transformer.forward import Tensors
from ..transformer.kv_cache import KVCache
from ..transformer.names import get_part, get_stack, get_stage_name
from ..transformer.stages import ENCODER_OUTPUT, Stage, Sublayer
from .question import BaseQuestion
from .row_reruns import append_keys_and_values, get_relevant_rows, rerun_rows, select_stage_inputs

MAX_BATCH_ROWS = 1024  # a larger batch has no higher throughput, and makes a job step longer
MAX_PADDING_ROWS = 64  # unmodified rows in a batch. Beyond that, reading the weights for another batch costs less


@dataclass(frozen=True)
class Variant:
    """The run with `intervention` added, but only at `index`: a head of a `z` tensor, or else a position."""

    intervention: Intervention
    index: int
    offsets: tuple[int, ...] = (0,)  # of the positions to modify, from `index`

    @cached_property
    def stage_name(self) -> str:
        return get_stage_name(self.intervention.name)

    @cached_property
    def is_by_head(self) -> bool:
        return get_part(self.intervention.name) == "z"


class BatchedReruns:
    def __init__(self, run: Run, question: BaseQuestion) -> None:
        self.run, self.question = run, question
        self.baseline_metric = question.total(run)
        config = run.config
        self.row_counts = {
            stage.stack: get_relevant_rows(run, stage, question.position).stop for stage in config.stages.values()
        }
        self._last_self_attention = [item for item in config.sublayers.values() if item.kind == "self_attn"][-1]
        # The stages whose output matters only at the question's position
        single_row_stages = config.select_stages(self._last_self_attention.name) if run.plan.is_tokenwise else []
        self._single_row_stage_names = {stage.name for stage in single_row_stages}
        self._remaining_flops: dict[str, float] = {}  # by stage name: of that stage and all later ones
        flops = 0.0
        for stage in reversed(config.stages.values()):
            if isinstance(stage, Sublayer):
                flops += estimate_sublayer_flops(config, stage, self.row_counts, min_row_count=1)
            self._remaining_flops[stage.name] = flops

    def can_affect_metric(self, variant: Variant) -> bool:
        if variant.is_by_head:
            return True
        if variant.stage_name in self._single_row_stage_names:
            return variant.index == self.question.position
        return variant.index < self.row_counts[get_stack(variant.stage_name)]

    def count_rows(self, variant: Variant) -> int:
        """Return the number of rows that `variant` changes, in the stack that it modifies."""
        stack = get_stack(variant.stage_name)
        skips_earlier_rows = stack == "decoder" and self.run.plan.allows_kv_cache and not variant.is_by_head
        return self.row_counts[stack] - (variant.index if skips_earlier_rows else 0)

    def estimate_flops(self, variant: Variant) -> int:
        row_fraction = self.count_rows(variant) / self.row_counts[get_stack(variant.stage_name)]
        return int(row_fraction * self._remaining_flops[variant.stage_name])

    def compute_metrics(self, variants: Sequence[Variant]) -> Generator[None, None, dict[Variant, float]]:
        """Return the metric under each of `variants`, and yield after each stage. A stage has one modified tensor."""
        metrics: dict[Variant, float] = {}
        for batch in self._split_batches(variants):
            metrics |= yield from self._run_batch(batch)
        return metrics

    def _split_batches(self, variants: Sequence[Variant]) -> Iterator[list[Variant]]:
        """Group variants of one stack that change a similar number of rows. The first of a batch changes the most."""
        config, key_count = self.run.config, max(self.row_counts.values())
        row_bytes = 4 * (6 * config.width + 3 * config.ffn_width + 3 * config.heads * key_count)
        kv_bytes = 8 * key_count * config.kv_heads * config.head_width
        for stack in config.stacks:
            remaining = [variant for variant in variants if get_stack(variant.stage_name) == stack]
            remaining.sort(key=self.count_rows, reverse=True)
            while remaining:
                row_counts = np.array([self.count_rows(variant) for variant in remaining])
                row_count = key_count if stack == "encoder" else row_counts[0]
                batch_size = min(
                    MAX_BATCH_ROWS // row_count,
                    MAX_BATCH_BYTES // (row_count * row_bytes + kv_bytes),
                    np.count_nonzero(np.cumsum(row_counts[0] - row_counts) <= MAX_PADDING_ROWS),
                )
                yield remaining[: max(1, batch_size)]
                remaining = remaining[max(1, batch_size) :]

    def _run_batch(self, variants: Sequence[Variant]) -> Generator[None, None, dict[Variant, float]]:
        run, position = self.run, self.question.position
        variants_by_stage = defaultdict(list)
        for variant in variants:
            variants_by_stage[variant.stage_name].append(variant)
        rows_by_stack = {stack: slice(0, count) for stack, count in self.row_counts.items()}
        stack = get_stack(variants[0].stage_name)
        rows_by_stack[stack] = slice(self.row_counts[stack] - self.count_rows(variants[0]), self.row_counts[stack])

        members: list[Variant] = []
        streams: dict[str, Array] = {}  # the outputs that differ from the recorded ones, each [len(members), rows, d]
        for stage in run.config.stages.values():
            rows, new_variants = rows_by_stack[stage.stack], variants_by_stage[stage.name]
            if not stage.dependencies.isdisjoint(streams):
                streams[stage.output_name] = self._advance_streams(stage, rows, streams)
            for name in run.config.last_uses[stage.name]:
                streams.pop(name, None)
            new_streams = {stage.output_name: self._apply_variants(stage, rows, new_variants)} if new_variants else {}
            if stage is self._last_self_attention and run.plan.is_tokenwise:
                streams, new_streams = (_select_row(item, position - rows.stop) for item in (streams, new_streams))
                rows_by_stack[stage.stack] = rows = slice(position, position + 1)
            if new_variants:
                for name in {*streams, *new_streams}:
                    recorded = run.tensors[name][:, rows]
                    old_rows = _broadcast_batch(streams.get(name, recorded), len(members))
                    new_rows = _broadcast_batch(new_streams.get(name, recorded), len(new_variants))
                    streams[name] = np.concatenate([old_rows, new_rows])
                members += new_variants
            if members:
                yield None
        metrics = self.question.compute_metric(run, streams[stage.output_name][:, position - rows.start])
        return dict(zip(members, np.broadcast_to(metrics, len(members)).tolist(), strict=True))

    def _advance_streams(self, stage: Stage, rows: slice, streams: Tensors) -> Array:
        """Return the output of `stage` for the batch. Of a causal last self-attention, return only the last row."""
        run = self.run
        inputs = {name: streams.get(name, value) for name, value in select_stage_inputs(run, stage, rows).items()}
        kv_cache = self._create_kv_cache(stage, rows, has_recorded_encoder=ENCODER_OUTPUT not in streams)
        if stage is self._last_self_attention and run.plan.allows_kv_cache and rows.stop - rows.start > 1:
            kv_cache = kv_cache or KVCache(rows.stop)
            earlier_rows, rows = slice(rows.start, rows.stop - 1), slice(rows.stop - 1, rows.stop)
            append_keys_and_values(run, stage, earlier_rows, inputs[stage.input_name][:, :-1], kv_cache)
            inputs = _select_row(inputs, -1)
        return rerun_rows(run, stage, rows, inputs, run.plan.create_hook(rows.start), kv_cache)

    def _apply_variants(self, stage: Stage, rows: slice, variants: Sequence[Variant]) -> Array:
        """Return the output of `stage` under each of `variants`, which modify one of its tensors: [B, rows, d]."""
        run, intervention = self.run, variants[0].intervention
        indices, state = np.array([variant.index for variant in variants]), PassState(rows.start, {})

        def replace_positions(value: Array) -> Array:
            batch, [replacement] = value.repeat(len(indices), axis=0), intervention.apply(value, state)
            for item, start, variant in zip(batch, indices - rows.start, variants, strict=True):
                positions = [start + offset for offset in variant.offsets if start + offset < len(item)]
                item[positions] = replacement[positions]
            return batch

        if intervention.name == stage.output_name:  # the recorded stream includes the run's own interventions
            return replace_positions(run.tensors[stage.output_name][:, rows])

        run_hook, write_changes = run.plan.create_hook(rows.start), list[Array]()

        def apply_variants(name: str, value: Array) -> Array:
            """A head's variant changes `write` by (its change of `z`) · (its rows of Wᴼ)."""
            value = run_hook(name, value + write_changes.pop() if write_changes else value)
            if name != intervention.name:
                return value
            if not variants[0].is_by_head:
                return replace_positions(value)
            z_changes = (intervention.apply(value, state) - value)[0]
            write_changes.append(run.compute_head_outputs(stage.name, z_changes, slice(None), slice(None))[indices])
            return value

        inputs, kv_cache = select_stage_inputs(run, stage, rows), self._create_kv_cache(stage, rows)
        return rerun_rows(run, stage, rows, inputs, apply_variants, kv_cache)

    def _create_kv_cache(self, stage: Stage, rows: slice, has_recorded_encoder: bool = True) -> KVCache | None:
        """Return a cache of the recorded keys and values that `stage` needs for `rows`, or None if there are none."""
        if not (isinstance(stage, Sublayer) and stage.is_attention and self.run.plan.allows_kv_cache):
            return None
        if not (has_recorded_encoder if stage.kind == "cross_attn" else rows.start):
            return None
        past_length = None if stage.kind == "cross_attn" else rows.start
        names = f"{stage.name}.k", f"{stage.name}.v"
        return KVCache(rows.stop, {name: self._recorded_keys_and_values[name][:, :, :past_length] for name in names})

    @cached_property
    def _recorded_keys_and_values(self) -> Tensors:
        return self.run.create_kv_cache(self.row_counts["decoder"], 0).tensors


def _select_row(streams: Tensors, index: int) -> dict[str, Array]:
    """Reduce each of `streams` but the encoder's output to the row at `index`, which counts from the end."""
    return {name: value if name == ENCODER_OUTPUT else value[:, [index]] for name, value in streams.items()}


def _broadcast_batch(stream: Array, batch_size: int) -> Array:
    return np.broadcast_to(stream, (batch_size, *stream.shape[1:]))
