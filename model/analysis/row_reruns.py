"""Rerunning one stage of a recorded run on a range of rows. Earlier rows contribute only their keys and values."""

from collections.abc import Mapping

from ..kernels.arrays import Array
from ..runs.run import Run
from ..transformer.forward import Hook, StackContext, Tensors, apply_norm, compute_keys_or_values, run_forward_pass
from ..transformer.inputs import Inputs
from ..transformer.kv_cache import KVCache
from ..transformer.names import get_stack
from ..transformer.stages import Stage, Sublayer


def get_relevant_rows(run: Run, stage: Stage, position: int) -> slice:
    """Return the rows of `stage` that can affect the output at `position`: in a causal decoder, none after it."""
    is_causal = stage.stack == "decoder" and run.plan.allows_kv_cache
    return slice(0, position + 1 if is_causal else run.token_counts[stage.stack])


def select_stage_inputs(run: Run, stage: Stage, rows: slice) -> dict[str, Array]:
    """Return the recorded tensors that `stage` reads. Those of its own stack are restricted to `rows`."""
    return {
        name: run.tensors[name][:, rows] if get_stack(name) == stage.stack else run.tensors[name]
        for name in stage.dependencies
    }


def rerun_rows(
    run: Run, stage: Stage, rows: slice, stage_inputs: Tensors, hook: Hook, kv_cache: KVCache | None = None
) -> Array:
    """Return the output of `stage` for `rows`. Self-attention needs the rows before them in `kv_cache`."""
    return run_forward_pass(
        run.config,
        run.model.weights,
        _select_input_rows(run, stage, rows),
        hook,
        start_at=stage.name,
        stop_at=stage.name,
        cached_activations=stage_inputs,
        kv_cache=kv_cache,
    )


def append_keys_and_values(run: Run, sublayer: Sublayer, rows: slice, stream: Array, kv_cache: KVCache) -> None:
    """Extend `kv_cache` with the self-attention keys and values of `stream`, the input of `sublayer` at `rows`."""
    config, weights = run.config, run.model.weights
    stack_input = _select_input_rows(run, sublayer, rows)[sublayer.stack]
    context = StackContext(config, weights, sublayer.stack, stack_input, kv_cache=kv_cache)
    x = apply_norm(config, weights, sublayer.input_norm, stream)
    for part in ("k", "v"):
        compute_keys_or_values(x, sublayer, part, context)


def compute_z_row(run: Run, sublayer: Sublayer, position: int) -> Array:
    """Return `z` of an attention sublayer at `position`, [H, 1, d_head]. With a recorded KV cache, one row is run."""
    name, row = f"{sublayer.name}.z", slice(position, position + 1)
    if name in run.tensors or not run.is_extendable or sublayer.stack != "decoder":
        return run[name][:, row]
    run_hook, tensors = run.plan.create_hook(position), dict[str, Array]()
    rerun_rows(
        run,
        sublayer,
        row,
        select_stage_inputs(run, sublayer, row),
        lambda tensor_name, value: tensors.setdefault(tensor_name, run_hook(tensor_name, value)),
        run.create_kv_cache(position, position + 1),
    )
    return tensors[name][0]


def _select_input_rows(run: Run, stage: Stage, rows: slice) -> Inputs:
    whole = run.inputs[stage.stack]
    masks: Mapping[str, Array] = {}
    if isinstance(stage, Sublayer) and stage.is_attention:
        masks = {stage.name: whole.masks[stage.name][:, rows, : rows.stop if stage.kind == "self_attn" else None]}
    return {stage.stack: whole.select_rows(rows, masks)}
