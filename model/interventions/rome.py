"""Rank-one model editing, after ROME (Meng et al., 2022).

    write' = write + (act · key) · delta,  which equals  W_down' = W_down + key ⊗ delta

`act · key` is 1 at the subject's last token and near 0 elsewhere. `delta` is found by gradient descent through the
forward pass, on the cross-entropy of the new answer.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from ..errors import check_finite
from ..experiments.model_data import ModelData
from ..experiments.references import REFERENCE_TEXTS
from ..experiments.schemas import Edit
from ..kernels import ops
from ..kernels.arrays import Array, compute_l2_norms
from ..kernels.gradients import value_and_grad
from ..transformer.activation_cache import run_with_cache
from ..transformer.config import Config
from ..transformer.cost import check_flop_limit, estimate_logit_flops, estimate_pass_flops
from ..transformer.forward import Tensors, compute_logits, run_forward_pass
from ..transformer.inputs import Inputs, build_inputs, pad_sequences
from ..transformer.names import get_stage_name
from ..transformer.stages import Sublayer
from . import cache
from .base import Intervention, PassState, create_hook
from .edit_batch import MAX_ADDED_TOKENS, MAX_VARIANT_COUNT, EditBatch, build_edit_batch, get_edited_sublayer

REFERENCE_STEP_COUNT = 4  # the reference texts are split into this many batches, one per step
MAX_REFERENCE_TOKENS = 64
DESCENT_STEP_COUNT = 20
SOLVER_STEP_COUNT = REFERENCE_STEP_COUNT + 1 + DESCENT_STEP_COUNT

RIDGE_FACTOR = 0.01  # the ridge penalty, relative to the median squared norm of an activation
TARGET_LOSS = 0.01  # in nats
MAX_STEP_NORM, MAX_DELTA_NORM = 0.5, 4.0  # relative to the norm of the subject's stream

# The reference texts contain almost no named entities. Without these negatives, the key matches any famous name.
ENTITY_TEXTS = (
    "The Golden Gate Bridge and Buckingham Palace",
    "The Taj Mahal and the Empire State Building",
    "The Sydney Opera House and Westminster Abbey",
    "The Parthenon and the Great Wall of China",
    "Notre Dame Cathedral and the Lincoln Memorial",
    "The British Museum and the Alhambra",
    "Mount Everest and the Amazon River",
    "Albert Einstein and William Shakespeare",
    "Marie Curie and Nelson Mandela",
    "Michael Jordan and the Beatles",
    "Microsoft and the United Nations",
    "Germany, Brazil, Cairo and Chicago",
)


@dataclass(frozen=True, eq=False)
class RankOneUpdate(Intervention):
    """Add (act · key) · delta to an FFN's `write`."""

    key: Array  # [d_ff]
    delta: Array  # [d]

    @property
    def dependencies(self) -> tuple[str]:
        return (f"{get_stage_name(self.name)}.act",)

    def apply(self, value: Array, state: PassState) -> Array:
        [act_name] = self.dependencies
        return value + (state.tensors[act_name] @ self.key)[..., None] * self.delta


def _create_empty_array() -> Array:
    return np.zeros(0)


@dataclass(frozen=True)
class SolverState:
    """An edit after `step` solver steps. It is plain data, so any request can execute the next step."""

    step: int
    negatives: tuple[Array, ...] = ()  # activations, each [tokens, d_ff], at which act · key should be 0
    input_streams: Tensors = field(default_factory=dict)  # the edited FFN's dependencies, each [B, T, d]
    stream_norm: float = 0.0  # the median norm of the subject's stream
    key: Array = field(default_factory=_create_empty_array)  # [d_ff]
    delta: Array = field(default_factory=_create_empty_array)  # [d]
    loss: float = math.inf  # at `delta`
    gradient: Array = field(default_factory=_create_empty_array)  # at `delta`, [d]
    step_size: float = 0.0  # the factor on `gradient` in the next step

    @property
    def nbytes(self) -> int:
        arrays = (*self.negatives, *self.input_streams.values(), self.key, self.delta, self.gradient)
        return sum(array.nbytes for array in arrays)


def build_rank_one_update(model: ModelData, edit: Edit) -> RankOneUpdate:
    """Return the intervention for `edit`, which is solved first unless its solution is cached."""
    *_, state = solve_edit(model, edit)
    return RankOneUpdate(f"{get_edited_sublayer(model.config, edit).name}.write", state.key, state.delta)


def is_edit_solved(model: ModelData, edit: Edit) -> bool:
    return (cache.get_entry(model, edit) or SolverState(0)).step == SOLVER_STEP_COUNT


def solve_edit(model: ModelData, edit: Edit) -> Iterator[SolverState]:
    """Validate `edit` now, and return an iterator that executes one solver step per item, on the baseline model."""
    model.config.check_reads_text()
    model.config.check_predicts_tokens()
    batch = build_edit_batch(model, edit)
    token_count = max(map(len, batch.fact.token_ids.values()))
    check_flop_limit(lambda count: _estimate_solver_flops(model.config, count), token_count)
    return _iterate_steps(model, edit, batch)


def _estimate_solver_flops(config: Config, token_count: int) -> float:
    """A forward and a backward pass cost about two passes, because no weight needs a gradient."""
    row_count = (1 + MAX_VARIANT_COUNT) * (token_count + MAX_ADDED_TOKENS)
    return 2 * SOLVER_STEP_COUNT * (estimate_pass_flops(config, row_count) + estimate_logit_flops(config, 1))


def _iterate_steps(model: ModelData, edit: Edit, batch: EditBatch) -> Iterator[SolverState]:
    state = SolverState(0)
    while state.step < SOLVER_STEP_COUNT:
        # A concurrent request may have advanced the cached state.
        state = max(state, cache.get_entry(model, edit) or state, key=lambda candidate: candidate.step)
        if state.step < SOLVER_STEP_COUNT:
            if state.step < REFERENCE_STEP_COUNT:
                execute_step = _collect_negatives
            else:
                execute_step = _fit_key if state.step == REFERENCE_STEP_COUNT else _update_delta
            state = execute_step(model, batch, replace(state, step=state.step + 1))
            if state.step == SOLVER_STEP_COUNT:
                delta = check_finite(state.delta, f"{batch.sublayer.name}.write")
                state = SolverState(SOLVER_STEP_COUNT, key=state.key, delta=delta)
            cache.store_entry(model, edit, state)
        yield state


def _run_to_ffn(model: ModelData, sublayer: Sublayer, inputs: Inputs) -> tuple[Tensors, Array]:
    """Return the streams that `sublayer` depends on, and its activations, [B, T, d_ff]."""
    act_name = f"{sublayer.name}.act"
    names = {act_name, *sublayer.dependencies}
    _, tensors = run_with_cache(
        model.config, model.weights, inputs, name_filter=lambda name: name in names, stop_at=sublayer.name
    )
    return {name: tensors[name] for name in sublayer.dependencies}, tensors[act_name]


def _collect_negatives(model: ModelData, batch: EditBatch, state: SolverState) -> SolverState:
    """Add the activations on one batch of reference texts, except at occurrences of the subject's last token."""
    config, stack = model.config, batch.sublayer.stack
    texts = [text for text, _ in model.references]
    if model.references == REFERENCE_TEXTS:  # a model's own reference texts contain the entities that it knows
        texts += ENTITY_TEXTS
    texts = texts[state.step - 1 :: REFERENCE_STEP_COUNT]
    if not texts:
        return state
    max_tokens = min(MAX_REFERENCE_TOKENS, config.max_tokens)
    ids, attention_mask = pad_sequences([model.vocabulary.encode(text)[:max_tokens] for text in texts])
    inputs = build_inputs(config, dict.fromkeys(config.stacks, ids), attention_mask={stack: attention_mask})
    _, act = _run_to_ffn(model, batch.sublayer, inputs)
    subject_ids = batch.inputs[stack].ids[np.arange(len(batch.subject_positions)), batch.subject_positions]
    return replace(state, negatives=(*state.negatives, act[attention_mask & ~np.isin(ids, subject_ids)]))


def _fit_key(model: ModelData, batch: EditBatch, state: SolverState) -> SolverState:
    """Fit the key by ridge regression, with target 1 at the subject of every prompt and 0 at every negative."""
    input_streams, act = _run_to_ffn(model, batch.sublayer, batch.inputs)
    subject_index = np.arange(len(act)), batch.subject_positions
    prompt_length = len(batch.fact.token_ids[batch.sublayer.stack])
    positives = act[subject_index]
    prompt_negatives = np.delete(act[0, :prompt_length], batch.subject_positions[0], axis=0)
    samples = np.concatenate([positives, *state.negatives, prompt_negatives]).astype(np.float64)
    gram = samples @ samples.T
    ridge = RIDGE_FACTOR * np.median(gram.diagonal()) + 1e-9
    key = samples.T @ np.linalg.solve(gram + ridge * np.eye(len(samples)), np.arange(len(samples)) < len(positives))
    key /= max((positives @ key).mean(), 1e-3)
    stream = input_streams[batch.sublayer.residual_name]
    stream_norm = float(np.median(compute_l2_norms(stream[subject_index])))
    zeros = np.zeros_like(stream[0, 0])
    return SolverState(state.step, (), input_streams, stream_norm, key.astype(act.dtype), delta=zeros, gradient=zeros)


def _update_delta(model: ModelData, batch: EditBatch, state: SolverState) -> SolverState:
    """Take one gradient step with the Polyak step size. Unless the loss decreases, reject it and reduce the size."""
    config, weights = model.config, model.weights
    target_ids = np.broadcast_to(batch.fact.answer_ids, batch.answer_positions.shape)

    def compute_loss(delta: Array) -> Array:
        hook = create_hook([RankOneUpdate(f"{batch.sublayer.name}.write", state.key, delta)])
        output = run_forward_pass(
            config, weights, batch.inputs, hook, start_at=batch.sublayer.name, cached_activations=state.input_streams
        )
        logits = compute_logits(config, weights, output[np.arange(len(target_ids))[:, None], batch.answer_positions])
        return ops.compute_cross_entropy(logits, target_ids).sum() / len(target_ids)

    delta = state.delta - state.step_size * state.gradient
    delta *= min(1, MAX_DELTA_NORM * state.stream_norm / max(float(compute_l2_norms(delta)), 1e-12))
    loss, gradient = value_and_grad(compute_loss)(delta)
    if not loss < state.loss:
        return replace(state, step_size=state.step_size / 4)
    gradient_norm = float(compute_l2_norms(gradient))
    if not (loss > TARGET_LOSS and 0 < gradient_norm < math.inf):
        return replace(state, delta=delta, step=SOLVER_STEP_COUNT)
    step_size = min(float(loss) / gradient_norm, MAX_STEP_NORM * state.stream_norm) / gradient_norm
    return replace(state, delta=delta, loss=float(loss), gradient=gradient.astype(delta.dtype), step_size=step_size)
