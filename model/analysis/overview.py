"""The summary of a run that the first screen draws: the norm of every addition, and a thumbnail of every head."""

import base64
from typing import TypedDict

import numpy as np

from ..kernels.arrays import Array, JsonVector, compute_l2_norms
from ..runs.predictions import LogitToken, find_prediction_position, get_top_tokens
from ..runs.run import Run
from ..runs.thumbnails import MASKED_BYTE, compute_thumbnails, pool_maxima
from ..tokenization.vocabulary import Token
from ..transformer.config import Family, MaskType
from ..transformer.input_layout import PooledLayout
from ..transformer.inputs import get_mask_type
from ..transformer.stages import Stack, Sublayer, SublayerKind
from .label_predictions import AnswerSpan, find_optional_answer, predict_labels


class EncodedThumbnails(TypedDict):
    heads: int
    rows: int
    columns: int
    data: str  # base64, one byte per cell


class SublayerOverview(TypedDict):
    name: str
    block: int
    kind: SublayerKind
    input_name: str  # the stream that it reads, which in a parallel block's FFN is the block's input
    window: int | None  # the number of last tokens that its mask allows while that is causal
    write: JsonVector
    stream: JsonVector
    write_change: JsonVector | None
    stream_change: JsonVector | None
    thumbnails: EncodedThumbnails | None


class StackOverview(TypedDict):
    masks: list[MaskType]
    start: JsonVector
    start_change: JsonVector | None
    stations: list[SublayerOverview]


class RunOverview(TypedDict):
    model: str
    family: Family
    parameters: int
    tokens: dict[Stack, list[Token]]
    layouts: dict[Stack, PooledLayout]  # of a stack that reads an image or audio
    position: int | None
    next: list[LogitToken]
    token_labels: list[LogitToken] | None  # a token classifier's top label at each position
    answer: AnswerSpan | None  # of a question-answering head, if the text has a passage
    changed: bool
    stacks: dict[Stack, StackOverview]


def build_overview(run: Run, baseline: Run) -> RunOverview:
    # The position may depend on the predictions. The baseline's keeps an intervention from moving the selection.
    position, head = find_prediction_position(baseline), run.config.output_head
    has_token_labels = head and head.labels and head.rows == "all" and head.is_rowwise

    def compute_baseline_distances(name: str) -> Array | None:
        return compute_l2_norms(run[name] - baseline[name]) if run.has_interventions else None

    def summarize_sublayer(sublayer: Sublayer) -> SublayerOverview:
        return {
            "name": sublayer.name,
            "block": sublayer.block,
            "kind": sublayer.kind,
            "input_name": sublayer.input_name,
            "window": sublayer.window,
            "write": compute_l2_norms(run[f"{sublayer.name}.write"]),
            "stream": compute_l2_norms(run[sublayer.output_name]),
            "write_change": compute_baseline_distances(f"{sublayer.name}.write"),
            "stream_change": compute_baseline_distances(sublayer.output_name),
            "thumbnails": encode_thumbnails(run, sublayer) if sublayer.is_attention else None,
        }

    def summarize_stack(stack: Stack) -> StackOverview:
        sublayers, embedding_name = run.config.list_sublayers(stack), run.config.get_embedding(stack).output_name
        self_attentions = [sublayer for sublayer in sublayers if sublayer.kind == "self_attn"]
        return {
            "masks": [get_mask_type(sublayer, run.experiment.masks) for sublayer in self_attentions],
            "start": compute_l2_norms(run[embedding_name]),
            "start_change": compute_baseline_distances(embedding_name),
            "stations": [summarize_sublayer(sublayer) for sublayer in sublayers],
        }

    return {
        "model": run.model.id,
        "family": run.config.family,
        "parameters": run.model.parameters,
        "tokens": run.tokens,
        "layouts": run.layouts,
        "position": position,
        "next": get_top_tokens(run, position),
        "token_labels": predict_labels(run)["labels"] if has_token_labels else None,
        "answer": find_optional_answer(run) if head and not head.is_rowwise else None,
        "changed": run.has_interventions,
        "stacks": {stack: summarize_stack(stack) for stack in run.config.stacks},
    }


def encode_thumbnails(run: Run, sublayer: Sublayer) -> EncodedThumbnails:
    """Return the thumbnails of an attention sublayer, with `MASKED_BYTE` in each cell that is entirely masked."""
    thumbnails = run.thumbnails.get(sublayer.name)
    if thumbnails is None:
        thumbnails = compute_thumbnails(run[f"{sublayer.name}.pattern"])
    cells = np.where(pool_maxima(run.inputs[sublayer.stack].masks[sublayer.name]), thumbnails, np.uint8(MASKED_BYTE))
    head_count, row_count, column_count = cells.shape
    data = base64.b64encode(cells.tobytes()).decode()
    return {"heads": head_count, "rows": row_count, "columns": column_count, "data": data}
