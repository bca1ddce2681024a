"""One position's vectors at one stage or across all stages, with checks that the recorded terms add up."""

from typing import Any, Literal, NotRequired, TypedDict

import numpy as np

from ..errors import Refusal
from ..kernels.arrays import Array, JsonMatrix, JsonVector, compute_l2_norms
from ..runs.run import Run
from ..transformer.forward import apply_norm
from ..transformer.stages import Embedding, Stack, StackOutput, Stage, Sublayer
from ..transformer.tensor_shapes import list_embedding_parts

RELATIVE_TOLERANCE = 1e-4  # of the largest magnitude: far above float32 rounding, far below a missing term

CheckName = Literal["heads", "add", "norm"]


class IdentityCheck(TypedDict):
    name: CheckName
    error: float
    holds: bool


class SublayerNorms(TypedDict):
    before: float
    read: float
    heads: JsonVector | None
    bias: float | None
    write: float
    sum: float | None
    after: float


class SublayerVectors(TypedDict):
    before: JsonVector
    read: JsonVector
    heads: JsonMatrix | None
    bias: JsonVector | None
    write: JsonVector
    sum: JsonVector | None
    after: JsonVector
    off: bool  # whether the whole sublayer is ablated
    lengths: SublayerNorms
    checks: list[IdentityCheck]


class EmbeddingNorms(TypedDict):
    token: float
    position: NotRequired[float]
    type: NotRequired[float]
    sum: float | None
    after: float


class EmbeddingVectors(TypedDict):
    parts: dict[str, JsonVector]
    sum: JsonVector | None
    after: JsonVector
    lengths: EmbeddingNorms
    checks: list[IdentityCheck]


class TokenTrajectory(TypedDict):
    names: list[str]
    streams: JsonMatrix
    writes: JsonMatrix


def inspect_stage(run: Run, stage_name: str, position: int) -> SublayerVectors | EmbeddingVectors:
    """Return the vectors at `position` of a sublayer or of `{stack}.embed`."""
    stage = run.config.stages.get(stage_name)
    if isinstance(stage, Embedding):
        return _inspect_embedding(run, stage, position)
    return _inspect_sublayer(run, run.config.get_sublayer(stage_name), position)


def trace_token(run: Run, stack: Stack, position: int) -> TokenTrajectory:
    """Return the stream at `position` after each stage of `stack`, and each stage's addition."""
    if stack not in run.token_ids:
        raise Refusal("no_stack", "This model has no {stack}.", stack=stack)
    names = run.config.list_stream_stages(stack)
    streams = np.stack([run.tensor(f"{name}.stream", rows=position) for name in names])
    writes = np.stack([streams[0], *(run[f"{name}.write"][position] for name in names[1:])])
    return {"names": names, "streams": streams, "writes": writes}


def compute_unnormalized_output(run: Run, stage: Stage, position: int) -> Array:
    """Return the input of `stage.output_norm` at `position`, [d], computed from the recorded terms."""
    match stage:
        case Embedding():
            parts = run.get_stage_tensors(stage.name, list_embedding_parts(run.config))
            return np.sum([part[position] for part in parts], axis=0)
        case Sublayer():
            return run[stage.residual_name][position] + run[f"{stage.name}.write"][position]
        case StackOutput():
            return run[stage.input_name][position]


def _inspect_sublayer(run: Run, sublayer: Sublayer, position: int) -> SublayerVectors:
    run.check_position(position, sublayer.stack)
    name, weights = sublayer.name, run.model.weights
    parts = ["read", "write", "stream", *["sum"] * bool(sublayer.output_norm), *["z"] * sublayer.is_attention]
    tensors = dict(zip(parts, run.get_stage_tensors(name, parts), strict=True))
    residual = run[sublayer.residual_name][position]
    read, write, stream = (tensors[part][position] for part in ("read", "write", "stream"))
    residual_sum = tensors["sum"][position] if "sum" in tensors else None
    is_ablated = any(ablation.station == name and ablation.head is None for ablation in run.experiment.ablations)
    is_stream_patched = run.plan.modifies_row(sublayer.output_name, position)

    checks, head_outputs, bias = [], None, None
    if sublayer.is_attention:
        head_outputs = run.compute_head_outputs(name, tensors["z"], slice(None), position)
        bias = weights.get(f"{name}.out.bias")
        if not run.plan.modifies_row(f"{name}.write", position):
            checks.append(_check_identity("heads", head_outputs.sum(axis=0) + (0 if bias is None else bias), write))
    if residual_sum is not None or not is_stream_patched:
        checks.append(_check_identity("add", residual + write, stream if residual_sum is None else residual_sum))
    if residual_sum is not None and not is_stream_patched:
        normalized = apply_norm(run.config, weights, sublayer.output_norm, residual_sum)
        checks.append(_check_identity("norm", normalized, stream))

    vectors: Any = {"before": residual, "read": read, "heads": head_outputs, "bias": bias, "write": write}
    vectors |= {"sum": residual_sum, "after": stream}
    return vectors | {"off": is_ablated, "lengths": _compute_norms(vectors), "checks": checks}


def _inspect_embedding(run: Run, embedding: Embedding, position: int) -> EmbeddingVectors:
    parts = {part: run.tensor(f"{embedding.name}.{part}", rows=position) for part in list_embedding_parts(run.config)}
    parts_sum, stream = compute_unnormalized_output(run, embedding, position), run[embedding.output_name][position]
    computed = apply_norm(run.config, run.model.weights, embedding.output_norm, parts_sum)
    check = _check_identity("norm" if embedding.output_norm else "add", computed, stream)
    norm_input = parts_sum if embedding.output_norm else None
    return {
        "parts": parts,
        "sum": norm_input,
        "after": stream,
        "lengths": _compute_norms({**parts, "sum": norm_input, "after": stream}),
        "checks": [] if run.plan.modifies_row(embedding.output_name, position) else [check],
    }


def _check_identity(name: CheckName, computed: Array, recorded: Array) -> IdentityCheck:
    error = float(np.abs(computed - recorded).max())
    tolerance = RELATIVE_TOLERANCE * max(1.0, float(np.abs(recorded).max()))
    return {"name": name, "error": error, "holds": error <= tolerance}


def _compute_norms(vectors: dict[str, Array | None]) -> Any:
    return {name: None if vector is None else compute_l2_norms(vector) for name, vector in vectors.items()}
