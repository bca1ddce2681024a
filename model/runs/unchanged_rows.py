"""Giving the rows that no intervention can reach exactly their baseline values.

BLAS rounding depends on the operands' shapes. A run and its baseline may be computed in different batches or from
different prefixes, so a row that is mathematically equal in both would otherwise show a change of about 1e-6.
"""

from collections.abc import Mapping

import numpy as np

from ..interventions.patching import RowPatch
from ..interventions.plan import InterventionPlan
from ..kernels.arrays import Array, compute_l2_norms, freeze_array
from ..transformer.forward import Hook, Tensors
from ..transformer.inputs import Inputs
from ..transformer.names import get_part, get_stage_name
from ..transformer.stages import ENCODER_OUTPUT, Embedding, StackOutput, Sublayer
from .run import Run

PATCH_TOLERANCE = 1e-5  # of a row's norm. A patch's source is another run, with its own rounding
QUERY_PARTS = ("read", "q", "scores", "mask", "pattern", "z", "pre", "act", "write")

type RowFlags = Mapping[str, Array]  # by tensor name, one boolean per token


def track_modified_rows(plan: InterventionPlan, position_offset: int, modified_rows: dict[str, Array]) -> Hook:
    """Return the hook of `plan`, extended to record in `modified_rows` the rows of each tensor that it alters."""
    hook = plan.create_hook(position_offset)
    tolerances = {item.name: PATCH_TOLERANCE if isinstance(item, RowPatch) else 0 for item in plan.interventions}

    def record_rows(name: str, value: Array) -> Array:
        if name not in tolerances:
            return hook(name, value)
        old_value = value if plan.is_tokenwise else value.copy(order="K")  # a tap may assign into its argument
        new_value = hook(name, value)
        if tolerance := tolerances[name]:
            is_modified = ~(compute_l2_norms(new_value - old_value) <= tolerance * compute_l2_norms(old_value))
        else:
            is_modified = (new_value != old_value).any(axis=-1)
        modified_rows[name] = is_modified.reshape(-1, is_modified.shape[-1]).any(axis=0)
        return new_value

    return record_rows


def restore_unchanged_rows(
    tensors: Tensors, baseline: Run, plan: InterventionPlan, inputs: Inputs, modified_rows: RowFlags
) -> dict[str, Array]:
    """Return `tensors`, with the values of `baseline` in each unchanged row of a stream, write or output."""
    restored = dict(tensors)
    for name, is_changed in _find_changed_rows(tensors, baseline, plan, inputs, modified_rows).items():
        if not is_changed.any():
            restored[name] = baseline.tensors[name]
        elif not is_changed.all():
            value = tensors[name].copy(order="K")
            value[..., ~is_changed, :] = baseline.tensors[name][..., ~is_changed, :]
            restored[name] = freeze_array(value)
    return restored


def _find_changed_rows(
    tensors: Tensors, baseline: Run, plan: InterventionPlan, inputs: Inputs, modified_rows: RowFlags
) -> RowFlags:
    """Propagate `modified_rows` through the stages: along each row, and in attention from keys to their queries."""
    changed: dict[str, Array] = {}
    modified_stages = set(map(get_stage_name, modified_rows))

    def add_modified_rows(flags: Array, stage_name: str, *parts: str) -> Array:
        for name, rows in modified_rows.items() if stage_name in modified_stages else ():
            if get_stage_name(name) == stage_name and get_part(name) in parts:
                flags = flags | rows
        return flags

    def find_changed_writes(sublayer: Sublayer) -> Array:
        queries = add_modified_rows(changed[sublayer.input_name], sublayer.name, *QUERY_PARTS)
        if not sublayer.is_attention or queries.all():
            return queries
        if sublayer.kind == "cross_attn":
            keys = add_modified_rows(changed[ENCODER_OUTPUT], sublayer.name, "k", "v")
        else:
            keys = add_modified_rows(changed[sublayer.input_name], sublayer.name, "read", "k", "v")
        mask, baseline_mask = (item[sublayer.stack].masks[sublayer.name][0] for item in (inputs, baseline.inputs))
        if plan.config != baseline.config:  # other scores, which matter to a query that has several keys
            queries = queries | (mask.sum(axis=-1) > 1)
        return queries | (mask & keys | (mask != baseline_mask)).any(axis=-1)

    for stage in plan.config.stages.values():
        name = stage.output_name
        match stage:
            case Embedding():  # it has no matrix product, so equal rows are identical
                changed[name] = np.any(tensors[name][0] != baseline[name], axis=-1)
            case Sublayer():
                changed[f"{stage.name}.write"] = writes = find_changed_writes(stage)
                if f"{stage.name}.z" in baseline.model.unreproducible_names:
                    changed[f"{stage.name}.z"] = writes
                changed[name] = add_modified_rows(changed[stage.residual_name] | writes, stage.name, "sum", "stream")
            case StackOutput():
                changed[name] = add_modified_rows(changed[stage.input_name], stage.name, "out")
    return changed
