"""A run's output distribution: its top tokens or labels, and the loss on the known next tokens."""

import math
from typing import TypedDict

import numpy as np

from ..experiments.outputs import label_output, locate_output
from ..kernels import ops
from ..kernels.arrays import Array, find_top_indices
from ..tokenization.vocabulary import Token
from ..transformer.cost import split_logit_rows
from .run import Run

TOP_TOKEN_COUNT = 10


class PredictedToken(Token):
    probability: float


class LogitToken(PredictedToken):
    logit: float


class IntervenedToken(LogitToken):
    before: float | None  # its probability in the baseline


class BaselineToken(LogitToken):
    after: float  # its probability with the interventions


class TargetToken(PredictedToken):
    loss: float


class PredictionComparison(TypedDict):
    next: list[IntervenedToken]
    before: list[BaselineToken] | None
    truth: TargetToken | None


class PositionLoss(TypedDict):
    best: LogitToken
    truth: TargetToken | None


class LossReport(TypedDict):
    rows: list[PositionLoss]
    mean: float | None
    even_guess: float  # the loss of the uniform distribution, ln V


def find_prediction_position(run: Run) -> int | None:
    """Return the position whose output is the model's prediction: see `locate_output`."""
    return locate_output(run.model, run.token_ids, run.tensor)


def label_next_token(run: Run, position: int, token_id: int) -> Token:
    """Return `token_id` with its label as the output at `position`, where it may complete a character."""
    preceding_ids = run.token_ids[run.output_stack][: position + (run.output_stack == "decoder")]
    return label_output(run.model, token_id, preceding_ids)


def label_prediction(run: Run, position: int, token_id: int, probability: float) -> PredictedToken:
    return {**label_next_token(run, position, token_id), "probability": float(probability)}


def label_output_token(run: Run, position: int, token_id: int, probs: Array) -> LogitToken:
    """Return `token_id` with its logit in `run`, and its probability in `probs`, [V]."""
    logit = float(run.tensor("logits", rows=position)[token_id])
    return {**label_prediction(run, position, token_id, probs[token_id]), "logit": logit}


def get_top_tokens(run: Run, position: int | None, count: int = TOP_TOKEN_COUNT) -> list[LogitToken]:
    """Return the `count` most probable tokens at `position`, or none if `position` is None."""
    if position is None:
        return []
    probs = run.tensor("probs", rows=position)
    return [label_output_token(run, position, token_id, probs) for token_id in find_top_indices(probs, count)]


def get_top_token(run: Run, position: int, logits: Array) -> LogitToken:
    """Return the most probable token under a language model's `logits`, [V], labeled as a prediction at `position`."""
    token_id = int(logits.argmax())
    probability = 1 / ops.sum_rows(np.exp(logits - logits[token_id]))[0]
    return {**label_prediction(run, position, token_id, probability), "logit": float(logits[token_id])}


def compare_predictions(run: Run, baseline: Run, position: int) -> PredictionComparison:
    """Return the top tokens at `position` with and without the interventions of `run`."""
    run.check_output_position(position)
    rows = position if run.config.get_output_head().is_rowwise else slice(None)
    # The logits of equal outputs may have been rounded in different products.
    source = baseline if run.has_interventions and np.array_equal(run.output[rows], baseline.output[rows]) else run
    logits, probs = source.tensor("logits", rows=position), source.tensor("probs", rows=position)
    baseline_probs = baseline.tensor("probs", rows=position) if run.has_interventions else None
    top_tokens: list[IntervenedToken] = [
        {
            **label_output_token(run, position, token_id, probs),
            "before": None if baseline_probs is None else float(baseline_probs[token_id]),
        }
        for token_id in find_top_indices(probs, TOP_TOKEN_COUNT)
    ]
    baseline_tokens: list[BaselineToken] | None = None
    if baseline_probs is not None:
        baseline_tokens = [
            {**label_output_token(baseline, position, token_id, baseline_probs), "after": float(probs[token_id])}
            for token_id in find_top_indices(baseline_probs, TOP_TOKEN_COUNT)
        ]
    return {"next": top_tokens, "before": baseline_tokens, "truth": _score_target(run, position, logits)}


def compute_losses(run: Run) -> LossReport:
    """Return the top token and the cross-entropy loss at every position, in nats."""
    run.config.check_predicts_tokens()
    rows: list[PositionLoss] = []
    for positions in split_logit_rows(run.config, run.token_counts[run.output_stack]):
        for position, logits in enumerate(np.ascontiguousarray(run.tensor("logits", rows=positions)), positions.start):
            rows.append({"best": get_top_token(run, position, logits), "truth": _score_target(run, position, logits)})
    losses = [row["truth"]["loss"] for row in rows if row["truth"]]
    mean_loss = sum(losses) / len(losses) if losses else None
    return {"rows": rows, "mean": mean_loss, "even_guess": math.log(run.config.vocabulary)}


def get_target_id(run: Run, position: int) -> int | None:
    """Return the token that follows `position` in the experiment, if any. The end token follows a `target`."""
    ids, experiment, end_ids = run.token_ids[run.output_stack], run.experiment, run.model.vocabulary.end_ids
    if run.output_stack == "encoder":
        return None
    if position + 1 < len(ids):
        return ids[position + 1]
    return end_ids[0] if end_ids and experiment.target and len(ids) > 1 and not experiment.continuation else None


def _score_target(run: Run, position: int, logits: Array) -> TargetToken | None:
    target_id = get_target_id(run, position)
    if target_id is None:
        return None
    loss = float(ops.compute_cross_entropy(logits, np.array(target_id)))
    return {**label_prediction(run, position, target_id, math.exp(-loss)), "loss": loss}
