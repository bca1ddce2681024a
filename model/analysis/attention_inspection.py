"""One query's attention weights, and the terms of one attention weight."""

from typing import TypedDict

import numpy as np

from ..errors import check_index
from ..kernels.arrays import JsonMask, JsonMatrix, JsonVector
from ..runs.run import Run
from .explanation.element import Element
from .explanation.operations import explain_score, explain_softmax


class AttentionRow(TypedDict):
    heads: JsonMatrix
    mean: JsonVector
    mask: JsonMask


class AttentionCell(TypedDict):
    q: JsonVector
    k: JsonVector
    products: JsonVector
    dot: float
    scale: float
    bias: float
    score: float
    allowed: bool
    largest: float
    exponential: float
    total: float
    weight: float


def get_attention_row(run: Run, sublayer_name: str, position: int) -> AttentionRow:
    """Return the attention weights of the query at `position`, per head and averaged over heads."""
    sublayer = run.config.get_attention_sublayer(sublayer_name)
    weights = run.tensor(f"{sublayer.name}.pattern", rows=position)
    mask = run.inputs[sublayer.stack].masks[sublayer.name][0, position]
    return {"heads": weights, "mean": weights.mean(axis=0), "mask": mask}


def explain_attention_cell(run: Run, sublayer_name: str, head: int, query: int, key: int) -> AttentionCell:
    """Return each term of the attention weight from position `query` to position `key`."""
    sublayer = run.config.get_attention_sublayer(sublayer_name)
    check_index("head", head, run.config.heads)
    check_index("query", query, run.token_counts[sublayer.stack])
    check_index("key", key, run.token_counts[sublayer.key_stack])
    name, index = sublayer.name, (head, query, key)
    score = explain_score(Element(run, f"{name}.scores", index), name)
    weight = explain_softmax(Element(run, f"{name}.pattern", index), f"{name}.scores", f"{name}.mask")
    q, k = (np.asarray(item["values"]) for item in score["inputs"][:2])
    return {
        "q": q,
        "k": k,
        "products": score["products"],
        "dot": score["dot"],
        "scale": score["scale"],
        "bias": score["bias"],
        "score": weight["score"],
        "allowed": weight["allowed"],
        "largest": weight["largest"],
        "exponential": weight["exponential"],
        "total": weight["total"],
        "weight": float(weight["value"]),
    }
