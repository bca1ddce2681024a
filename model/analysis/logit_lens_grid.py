"""The logit lens at every sublayer and position."""

from typing import NotRequired, TypedDict

import numpy as np

from ..kernels import ops
from ..kernels.arrays import Array
from ..runs.predictions import LogitToken, label_prediction
from ..runs.run import Run
from ..transformer.forward import apply_final_norm, compute_logits
from .jobs import Job, JobProgress
from .label_predictions import get_top_label
from .logit_lens import decode_labels

MAX_BATCH_ROWS = 512
VOCABULARY_CHUNK_SIZE = 2048  # tokens whose logits are reduced together, while they are in the CPU cache


class LensGrid(TypedDict):
    names: list[str]
    guesses: list[list[LogitToken]]


class LensColumn(TypedDict):
    position: int
    guesses: list[LogitToken]  # by stage


class LensGridProgress(JobProgress):
    columns: NotRequired[list[LensColumn]]


def lens_grid(run: Run, position: int | None = None) -> Job[LensGrid, LensGridProgress]:
    """Return the top token after the embedding and after each sublayer, at every position that has logits.

    With `position`, the nearest positions are computed first, and each progress report has the new `columns`.
    """
    names, token_count = run.config.list_stream_stages(run.output_stack), run.output_row_count
    if position is not None:
        run.check_output_position(position)
    order = sorted(range(token_count), key=lambda other: abs(other - (position or 0)))
    has_labels = bool(run.config.get_output_head().labels)
    compute_columns = _compute_label_columns if has_labels else _compute_token_columns
    batch_size = token_count if has_labels else max(1, MAX_BATCH_ROWS // len(names))

    def run_job() -> Job[LensGrid, LensGridProgress]:
        guesses: dict[int, list[LogitToken]] = {}
        for start in range(0, token_count, batch_size):
            columns = compute_columns(run, names, order[start : start + batch_size])
            guesses |= {column["position"]: column["guesses"] for column in columns}
            progress: LensGridProgress = {"done": len(guesses) * len(names), "total": token_count * len(names)}
            yield progress if position is None else {**progress, "columns": columns}
        rows = [[guesses[column][row] for column in range(token_count)] for row in range(len(names))]
        return {"names": names, "guesses": rows}

    return run_job()


def _compute_label_columns(run: Run, names: list[str], positions: list[int]) -> list[LensColumn]:
    stages = list(zip(*decode_labels(run, names), strict=True))
    return [
        {"position": row, "guesses": [get_top_label(run, row, logits[row], probs[row]) for logits, probs in stages]}
        for row in positions
    ]


def _compute_token_columns(run: Run, names: list[str], positions: list[int]) -> list[LensColumn]:
    streams = np.stack([run[f"{name}.stream"][positions] for name in names], axis=1)  # [positions, stages, d]
    outputs = apply_final_norm(run.config, run.model.weights, run.output_stack, streams)
    ids, logits, probabilities = (array.tolist() for array in _find_top_tokens(run, outputs))
    return [
        {
            "position": position,
            "guesses": [
                {**label_prediction(run, position, token_id, probability), "logit": logit}
                for token_id, logit, probability in zip(ids[index], logits[index], probabilities[index], strict=True)
            ],
        }
        for index, position in enumerate(positions)
    ]


def _find_top_tokens(run: Run, outputs: Array) -> tuple[Array, Array, Array]:
    """Return the id, logit and probability of the top token for each of `outputs`: [..., d] → three of [...].

    The softmax is accumulated over chunks of the vocabulary, so the [..., V] logits are never held together.
    """
    config, rows = run.config, outputs.reshape(-1, outputs.shape[-1])
    # A prediction head with a dense layer would be recomputed for each chunk, so it gets larger ones.
    chunk_size = VOCABULARY_CHUNK_SIZE * (4 if config.output_dense else 1)
    top_ids, top_logits, totals = np.zeros(len(rows), int), np.full(len(rows), -np.inf, rows.dtype), np.zeros(len(rows))
    for start in range(0, config.vocabulary, chunk_size):
        token_ids = np.arange(start, min(start + chunk_size, config.vocabulary))
        logits = compute_logits(config, run.model.weights, rows, token_ids)
        maxima = np.maximum(top_logits, ops.find_row_maxima(logits)[:, 0])
        has_new_top = maxima > top_logits
        top_ids[has_new_top] = start + logits[has_new_top].argmax(axis=-1)
        logits -= maxima[:, None]
        totals = totals * np.exp(top_logits - maxima) + np.exp(logits, out=logits).sum(axis=-1)
        top_logits = maxima
    shape = outputs.shape[:-1]
    return top_ids.reshape(shape), top_logits.reshape(shape), 1 / totals.reshape(shape)
