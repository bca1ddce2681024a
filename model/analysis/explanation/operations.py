"""The terms of each arithmetic operation, from inputs that the caller names."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, cast

import numpy as np

from ...interventions.rome import RankOneUpdate
from ...kernels import ops
from ...kernels.arrays import Array, find_top_indices
from . import schemas
from .element import Element, get_values
from .schemas import InputRole, OperationInput

TOP_TERM_COUNT = 5


def explain_linear(element: Element, inputs: list[OperationInput]) -> schemas.LinearExplanation:
    """`inputs` are a row, a column and any bias."""
    row, column, *biases = map(get_values, inputs)
    products = row * column
    return {
        **element.describe_inputs(inputs, int(np.abs(products).argmax())),
        "operation": "linear",
        "products": products.astype(np.float32),
        "dot": float(products.sum()),
        "bias": float(sum(biases)),
    }


def explain_projection(
    element: Element, input_name: str, module_name: str, column: int, row: int | None = None
) -> schemas.LinearExplanation:
    """Explain `column` of `apply_projection(module_name)` on `row` of `input_name`, by default the element's row."""
    inputs = [
        element.read_tensor("row", input_name, [element.position if row is None else row, None]),
        element.read_weight("column", f"{module_name}.weight", [None, column]),
        *element.read_bias(f"{module_name}.bias", column),
    ]
    return explain_linear(element, inputs)


def add_edit_terms(
    linear: schemas.LinearExplanation, column: int, updates: Sequence[RankOneUpdate]
) -> schemas.EditedLinearExplanation:
    row, column_weights = map(get_values, linear["inputs"][:2])
    edits: list[schemas.EditTerm] = []
    for update in updates:
        key_dot, delta = float(row @ update.key), float(update.delta[column])
        edits.append({"key": update.key, "key_dot": key_dot, "delta": delta, "term": key_dot * delta})
        column_weights = column_weights + update.key * delta
    top_neuron = int(np.abs(row * column_weights).argmax())
    linear["inputs"][0]["top_index"][1] = linear["inputs"][1]["top_index"][0] = top_neuron
    return {**linear, "operation": "edited_linear", "edits": edits}


def add_steering_terms(
    explanation: schemas.Explanation, column: int, vectors: Sequence[Array]
) -> schemas.SteeredExplanation:
    """`explanation` is that of a stream without its steering `vectors`, but has the steered value."""
    unsteered = cast(schemas.ElementwiseExplanation | schemas.NormExplanation, dict(explanation))
    if unsteered["operation"] == "norm":
        unsteered["value"] = unsteered["normalized"] * unsteered["gain"] + unsteered["bias"]
    else:
        unsteered["value"] = float(sum(map(get_values, unsteered["inputs"])))
    return {
        "value": explanation["value"],
        "inputs": explanation["inputs"],
        "top_input": explanation["top_input"],
        "operation": "steered",
        "unsteered": unsteered,
        "terms": [float(vector[column]) for vector in vectors],
    }


def explain_sum(element: Element, names: Mapping[InputRole, str]) -> schemas.ElementwiseExplanation:
    """Explain the sum of the tensors `names`, which is a copy if there is only one."""
    inputs = [element.read_tensor(role, name) for role, name in names.items()]
    return {
        **element.describe_inputs(inputs),
        "operation": "add" if len(inputs) > 1 else "copy",
        "top_input": int(np.abs([get_values(item) for item in inputs]).argmax()),
    }


def explain_head_sum(element: Element, sublayer_name: str) -> schemas.HeadSumExplanation:
    inputs = [
        element.read_tensor("heads", f"{sublayer_name}.heads", [None, *element.index]),
        *element.read_bias(f"{sublayer_name}.out.bias", element.column),
    ]
    head_outputs, *biases = map(get_values, inputs)
    return {
        **element.describe_inputs(inputs, int(np.abs(head_outputs).argmax())),
        "operation": "head_sum",
        "total": float(head_outputs.sum()),
        "bias": float(sum(biases)),
    }


def explain_activation(
    element: Element, input_name: str, activation: ops.Activation | Literal["sigmoid"] | None = None
) -> schemas.ActivationExplanation:
    """`activation` defaults to that of the FFNs."""
    inputs = [element.read_tensor("input", input_name)]
    activation = activation or element.run.config.activation
    return {**element.describe_inputs(inputs), "operation": "activation", "activation": activation}


def explain_neuron(element: Element, sublayer_name: str, scale: float) -> schemas.Explanation:
    """Explain an element of `act`, which the experiment multiplies by `scale`."""
    config = element.run.config
    explanation: schemas.ActivationExplanation | schemas.ElementwiseExplanation
    if config.gated:
        gate = element.read_tensor("gate", f"{sublayer_name}.gate_act")
        up = element.read_tensor("up", f"{sublayer_name}.up")
        explanation = {**element.describe_inputs([gate, up]), "operation": "gate"}
        unscaled = get_values(gate) * get_values(up)
    else:
        explanation = explain_activation(element, f"{sublayer_name}.pre")
        [unscaled] = ops.apply_activation(get_values(explanation["inputs"][0])[None], config.activation)
    if scale == 1:
        return explanation
    return {
        **element.describe_inputs(explanation["inputs"]),
        "operation": "scaled_neuron",
        "activation": None if config.gated else config.activation,
        "unscaled": float(unscaled),
        "scale": scale,
    }


def explain_norm(element: Element, input_name: str, norm_name: str | None) -> schemas.Explanation:
    """Explain `apply_norm(norm_name)` on the tensor `input_name`. None is the identity."""
    if norm_name is None:
        return explain_sum(element, {"input": input_name})
    config, column = element.run.config, element.column
    inputs = [
        element.read_tensor("input", input_name, element.row_index),
        element.read_weight("gain", f"{norm_name}.gain", [column]),
        *element.read_bias(f"{norm_name}.bias", column),
    ]
    row, gain, *biases = map(get_values, inputs)
    mean = float(row.mean()) if config.norm == "layer" else 0.0
    variance = float(np.square(row - mean).mean())
    std = math.sqrt(variance + config.norm_eps)
    return {
        **element.describe_inputs(inputs, column),
        "operation": "norm",
        "norm": config.norm,
        "element": float(row[column]),
        "mean": mean,
        "variance": variance,
        "eps": config.norm_eps,
        "std": std,
        "normalized": float(row[column] - mean) / std,
        "gain": float(gain),
        "bias": float(sum(biases)),
    }


def explain_score(element: Element, sublayer_name: str) -> schemas.ScaledDotExplanation:
    head, query, key = element.index
    bias_name = f"{sublayer_name}.position_bias"
    inputs = [
        element.read_tensor("row", f"{sublayer_name}.q", [head, query, None]),
        element.read_tensor("column", f"{sublayer_name}.k", [head, key, None]),
        *([element.read_tensor("bias", bias_name)] if bias_name in element.run.shapes else []),
    ]
    return {**explain_linear(element, inputs), "operation": "scaled_dot", "scale": element.run.config.score_scale}


def explain_softmax(
    element: Element, scores_name: str, mask_name: str | None = None, *, is_rowwise: bool = True
) -> schemas.SoftmaxExplanation:
    """Explain an attention weight, or without `mask_name` an output probability: over its row, or else its column."""
    offset = element.column if is_rowwise else element.position
    inputs = [element.read_tensor("scores", scores_name, element.row_index if is_rowwise else [None, element.column])]
    scores = masked_scores = get_values(inputs[0])
    if mask_name:
        inputs.append(element.read_tensor("mask", mask_name, [element.position, None]))
        masked_scores = np.where(inputs[1]["values"], scores, -np.inf)
    largest = float(masked_scores.max())
    exponentials = np.exp(masked_scores - largest)
    total = float(exponentials.sum())
    top_terms: list[schemas.SoftmaxTerm] = [
        {
            "index": index,
            "score": float(scores[index]),
            "exponential": float(exponentials[index]),
            "probability": float(exponentials[index]) / total,
        }
        for index in find_top_indices(masked_scores, TOP_TERM_COUNT)
        if masked_scores[index] > -np.inf
    ]
    return {
        **element.describe_inputs(inputs, offset),
        "operation": "softmax",
        "score": float(scores[offset]),
        "allowed": bool(masked_scores[offset] > -np.inf),
        "largest": largest,
        "exponential": float(exponentials[offset]),
        "total": total,
        "exponentials": exponentials.astype(np.float32) if mask_name else None,
        "top_terms": top_terms,
    }


def explain_lookup(element: Element, name: str, row: int, column: int, scale: float = 1.0) -> schemas.LookupExplanation:
    inputs = [element.read_weight("entry", name, [row, column])]
    return {**element.describe_inputs(inputs), "operation": "lookup", "scale": scale, "offset": None}
