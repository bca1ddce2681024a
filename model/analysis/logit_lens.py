"""The logit lens: intermediate streams of the last stack, decoded with the final norm and the unembedding."""

from collections.abc import Collection, Iterable, Sequence
from typing import TypedDict

import numpy as np

from ..errors import Refusal
from ..experiments.outputs import label_output
from ..kernels import ops
from ..kernels.arrays import Array, JsonVector
from ..runs.predictions import LogitToken, get_top_token
from ..runs.run import Run
from ..tokenization.vocabulary import Token
from ..transformer.forward import apply_final_norm, compute_logits
from .label_predictions import get_top_label
from .question import Question

type OutputRow = tuple[Run, int]  # a position of any run of the same model


class StagePrediction(LogitToken):
    name: str


class LensRow(TypedDict):
    guesses: list[StagePrediction]


class LensTrack(TypedDict):
    token: Token
    names: list[str]
    ranks: JsonVector
    probabilities: JsonVector


def compute_lens_row(run: Run, position: int, stage_names: Collection[str] = ()) -> LensRow:
    """Return the top token at `position` after each of `stage_names`, by default the embedding and every sublayer."""
    run.check_output_position(position)
    all_names = run.config.list_stream_stages(run.output_stack)
    if unknown_names := sorted(set(stage_names) - set(all_names)):
        raise Refusal(
            "no_lens",
            "The logit lens reads the streams from {first} to {last}, and “{name}” is not one of them.",
            name=unknown_names[0],
            first=all_names[0],
            last=all_names[-1],
        )
    names = [name for name in all_names if name in stage_names or not stage_names]
    return decode_lens_row(run, position, names)


def decode_lens_row(run: Run, position: int, names: Sequence[str], outputs: Iterable[OutputRow] = ()) -> LensRow:
    """Like `compute_lens_row`, with valid `names` in order. Its one product also caches the logits of `outputs`."""
    if run.config.get_output_head().labels:
        stages = zip(*decode_labels(run, names), strict=True)
        predictions = [get_top_label(run, position, logits[position], probs[position]) for logits, probs in stages]
    else:
        predictions = [get_top_token(run, position, row) for row in _compute_lens_logits(run, position, names, outputs)]
    return {"guesses": [{**prediction, "name": name} for name, prediction in zip(names, predictions, strict=True)]}


def decode_labels(run: Run, names: Sequence[str]) -> tuple[Array, Array]:
    """Return the logits and probabilities of a head with labels after each stage of `names`, [stages, rows, labels].

    Labels are few, so unlike the logits of a vocabulary, all rows are computed at once.
    """
    config, weights = run.config, run.model.weights
    streams = (run[f"{name}.stream"][: run.output_row_count] for name in names)
    outputs = (apply_final_norm(config, weights, run.output_stack, stream) for stream in streams)
    logits = np.stack([compute_logits(config, weights, output) for output in outputs])
    return logits, config.get_output_head().compute_probabilities(logits)


def lens_track(run: Run, question: Question) -> LensTrack:
    """Return the probability and rank of `question.token` after each stage. Rank 0 is the most probable token.

    Where the softmax is over the positions, so is the rank.
    """
    question.check_indices(run)
    names, token_id = run.config.list_stream_stages(run.output_stack), question.token
    head, position = run.config.get_output_head(), question.position
    if head.labels:
        all_logits, all_probs = decode_labels(run, names)
        logits, probs = all_logits[:, position], all_probs[:, position]
        competing_logits = logits if head.is_rowwise else all_logits[:, :, token_id]
    else:
        logits = competing_logits = np.stack(_compute_lens_logits(run, position, names))
        probs = ops.compute_softmax(logits)
    return {
        "token": label_output(run.model, token_id),
        "names": names,
        "ranks": (competing_logits > logits[:, token_id, None]).sum(axis=-1),
        "probabilities": probs[:, token_id],
    }


def _compute_lens_logits(
    run: Run, position: int, names: Sequence[str], outputs: Iterable[OutputRow] = ()
) -> list[Array]:
    """Return the logits, [V], of each stream of `names` at `position`. Those of the last stream are the run's own."""
    config, stack = run.config, run.output_stack
    streams = np.stack([run[f"{name}.stream"][position] for name in names])
    lens_rows = list(apply_final_norm(config, run.model.weights, stack, streams))
    is_output_replaced = any(item.name == f"{stack}.out" for item in run.plan.interventions)
    ends_with_output = names[-1] == config.list_stream_stages(stack)[-1] and not is_output_replaced
    if ends_with_output:
        lens_rows.pop()
        outputs = [*outputs, (run, position)]
    missing_outputs = [(item, row) for item, row in dict.fromkeys(outputs) if not item.has_logit_row(row)]
    rows = [*lens_rows, *(item.output[row] for item, row in missing_outputs)]
    logits = list(np.ascontiguousarray(compute_logits(config, run.model.weights, np.stack(rows)))) if rows else []
    for (item, row), row_logits in zip(missing_outputs, logits[len(lens_rows) :], strict=True):
        item.cache_logit_row(row, row_logits.copy())  # a view would retain every row
    lens_logits = logits[: len(lens_rows)]
    return [*lens_logits, run.tensor("logits", rows=position)] if ends_with_output else lens_logits
