"""Integrated gradients, along the line from zeroed token embeddings to the run's own.

score[t] = ∫₀¹ x[t] · ∂metric/∂x[t] (s x) ds, where x[t] is the row t of `embed.token` and s the scale of all rows
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from itertools import batched

import numpy as np

from ...errors import Refusal, check_finite
from ...experiments.encoding import count_longest_text
from ...interventions.base import Intervention, PassState
from ...kernels.arrays import Array
from ...runs.run import Run
from ...tokenization.words import Word
from ...transformer.cost import estimate_sublayer_flops
from ...transformer.names import get_stack
from ...transformer.stages import Stack
from ..jobs import Job
from ..metric_gradients import iterate_metric_gradients
from ..question import Question
from ..row_reruns import get_relevant_rows, rerun_rows, select_stage_inputs
from .limits import MAX_SALIENCY_FLOPS, check_saliency_flops
from .quadrature import AdaptiveIntegral, Sample
from .schemas import Saliency, SaliencyProgress

MAX_BATCH_ROWS = 256
MAX_STEP_COUNT = 2048
TYPICAL_STEP_COUNT = 64
PASSES_PER_STEP = 3  # forward, each stage again, and backward
MIN_SCALE = 1e-24  # a gradient grows as 1 / s, and float32 ends at 3e38
CONTINUITY_TOLERANCE = 0.01  # in logits


@dataclass(frozen=True, eq=False)
class BatchScaling(Intervention):
    """Turn a tensor of one text into a batch, with one multiple of it for each of `scales`."""

    scales: Array  # [B]

    def apply(self, value: Array, state: PassState) -> Array:
        return value * self.scales.astype(value.dtype)[:, None, None]


def estimate_job_bytes(run: Run) -> int:
    """The job holds `run`, a batch of runs, and the gradients of one stage's intermediates."""
    return (2 + _compute_batch_size(run)) * run.model.estimate_run_bytes(count_longest_text(run.token_ids))


def start_integration(run: Run, question: Question, words: dict[Stack, list[Word]]) -> Job[Saliency, SaliencyProgress]:
    """A word's score is the sum of its tokens' scores."""
    sublayers = run.config.sublayers.values()
    row_counts = {item.stack: get_relevant_rows(run, item, question.position).stop for item in sublayers}
    pass_flops = sum(estimate_sublayer_flops(run.config, item, row_counts, min_row_count=1) for item in sublayers)
    step_flops = PASSES_PER_STEP * pass_flops
    check_saliency_flops(TYPICAL_STEP_COUNT * step_flops)
    return _integrate_gradients(run, question, words, min(MAX_STEP_COUNT, int(MAX_SALIENCY_FLOPS / step_flops)))


def _integrate_gradients(
    run: Run, question: Question, words: dict[Stack, list[Word]], max_step_count: int
) -> Job[Saliency, SaliencyProgress]:
    zeroed = yield from _compute_zeroed_metric(run, question)
    integral, batch_size = AdaptiveIntegral(zeroed), _compute_batch_size(run)
    while scales := integral.select_next_scales():
        if len(integral.samples) + len(scales) > max_step_count:
            raise Refusal(
                "not_converged",
                "Integrated gradients did not converge in {steps} steps on this text. Use occlusion.",
                steps=len(integral.samples),
            )
        total_steps = min(max_step_count, integral.estimate_sample_count(len(scales)))
        for batch in batched(scales, batch_size, strict=False):
            integral.samples |= yield from _sample_path(run, question, batch)
            yield {"done": len(integral.samples), "total": total_steps}

    offsets = np.cumsum(list(run.token_counts.values()))[:-1]
    scores = dict(zip(run.token_counts, np.split(integral.compute_scores(), offsets), strict=True))
    return {
        "total": question.total(run),
        "scores": scores,
        "words": {
            stack: [
                {**word, "score": float(scores[stack][word["start"] : word["stop"]].sum())} for word in words[stack]
            ]
            for stack in words
        },
        "zeroed": zeroed,
        "step_count": len(integral.samples),
    }


def _compute_zeroed_metric(run: Run, question: Question) -> Generator[None, None, float]:
    """Return the metric at s = 0. Raise unless the metric has reached that value at `MIN_SCALE`.

    In a deep model with no bias or position embedding, each norm amplifies a tiny stream by 1 / √eps. The metric can
    then oscillate down to scales at which the gradients overflow.
    """
    metrics = []
    for scale in (0.0, MIN_SCALE):
        metrics += _compute_metrics((yield from _run_scaled(run, question, [scale])), question)
    if abs(metrics[0] - metrics[1]) > CONTINUITY_TOLERANCE:
        raise Refusal(
            "discontinuous_at_zero",
            "Integrated gradients cannot be computed here: this model's norms amplify even the faintest embedding, "
            "so its output jumps at zero. Use occlusion.",
        )
    return metrics[0]


def _compute_batch_size(run: Run) -> int:
    return max(1, MAX_BATCH_ROWS // max(run.token_counts.values()))


def _run_scaled(run: Run, question: Question, scales: Sequence[float]) -> Generator[None, None, Run]:
    """Return `run` as a batch with its token embeddings times each of `scales`. It has only each stage's output."""
    scalings = [BatchScaling(f"{stack}.embed.token", np.array(scales)) for stack in run.token_ids]
    tensors: dict[str, Array] = {}
    batch = replace(run, plan=replace(run.plan, interventions=(*scalings, *run.plan.interventions)), tensors=tensors)
    hook = batch.plan.create_hook()
    for stage in run.config.stages.values():
        rows = get_relevant_rows(run, stage, question.position)
        tensors[stage.output_name] = rerun_rows(batch, stage, rows, select_stage_inputs(batch, stage, rows), hook)
        yield None
    return batch


def _compute_metrics(batch: Run, question: Question) -> list[float]:
    output = batch.tensors[batch.config.get_stack_output(batch.output_stack).name]
    return question.compute_metric(batch, output[:, question.position]).tolist()


def _sample_path(run: Run, question: Question, scales: Sequence[float]) -> Generator[None, None, dict[float, Sample]]:
    batch = yield from _run_scaled(run, question, scales)
    derivatives = {stack: np.zeros((len(scales), count)) for stack, count in run.token_counts.items()}
    for item in iterate_metric_gradients(batch, question, [f"{stack}.embed.token" for stack in run.token_ids]):
        if item:
            products = (item.value * item.gradient).sum(axis=-1, dtype=np.float64)  # s x · gradient, [B, T]
            derivatives[get_stack(item.name)][:, : products.shape[1]] = check_finite(products, item.name)
        yield None
    rows = np.concatenate(list(derivatives.values()), axis=1)
    samples = map(Sample, _compute_metrics(batch, question), rows, strict=True)
    return dict(zip(scales, samples, strict=True))
