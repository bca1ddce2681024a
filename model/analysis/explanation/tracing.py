"""The forward pass in reverse: for each tensor, its operation and its inputs. The functions mirror `forward.py`."""

import math
from collections.abc import Sequence
from typing import cast

from ...errors import Refusal
from ...interventions.ablation import ConstantReplacement, NeuronScaling
from ...interventions.base import Intervention, TapIntervention
from ...interventions.covering import PatchCover
from ...interventions.patching import RowPatch
from ...interventions.rome import RankOneUpdate
from ...runs.predictions import label_next_token
from ...runs.run import Run
from ...transformer.inputs import get_mask_type, get_window
from ...transformer.names import get_part, get_stage_name
from ...transformer.stages import ENCODER_OUTPUT, Embedding, StackOutput, Sublayer
from ...transformer.tensor_shapes import list_embedding_parts
from ..weights import HEAD_WEIGHT_SUFFIX, find_head_columns
from . import image_patches, operations, positions
from .audio import AUDIO_PARTS, trace_audio_embedding
from .element import Element
from .schemas import Explanation, InputRole, InterventionCause, InterventionExplanation


def explain(run: Run, name: str, index: Sequence[int]) -> Explanation:
    """Return the `value` of the tensor `name` at `index`, the `operation` that computed it, and that one's `inputs`."""
    shape = run.get_shape(name)
    if len(index) != len(shape) or not all(0 <= item < size for item, size in zip(index, shape, strict=True)):
        raise Refusal(
            "no_element",
            "{name} has the shape [{shape}], and no element [{index}]. Give one index per axis, counted from 0.",
            name=name,
            shape=list(shape),
            index=list(index),
        )
    element = Element(run, name, tuple(map(int, index)))
    if replacement := _trace_replacement(element):
        return replacement
    explanation, vectors = _trace_stage(element), run.plan.list_steering_vectors(name)
    return operations.add_steering_terms(explanation, element.column, vectors) if vectors else explanation


def _trace_stage(element: Element) -> Explanation:
    match stage := element.run.config.stages.get(get_stage_name(element.name)):
        case Embedding():
            return _trace_embedding(element, stage)
        case Sublayer():
            return _trace_sublayer(element, stage)
        case StackOutput():
            return operations.explain_norm(element, stage.input_name, stage.output_norm)
    return _trace_output(element)


def _list_interventions(element: Element) -> list[Intervention]:
    return [item for item in element.run.plan.interventions if item.name == element.name]


def _trace_replacement(element: Element) -> InterventionExplanation | None:
    """Return the last intervention that replaced the element, if any. The plan applies these after all others."""
    for item in reversed(_list_interventions(element)):
        match item:
            case TapIntervention():
                return _describe_replacement(element, "tap")
            case ConstantReplacement() if item.head in (None, element.index[0]):
                return _describe_replacement(element, "ablation")
            case RowPatch() if item.head in (None, element.index[0]) and item.affects_position(element.position):
                return _describe_replacement(element, "patch", item.source_positions[element.position])
            case PatchCover() if element.position in item.patches:
                return _describe_replacement(element, "cover")
            case NeuronScaling() if item.factors[element.column] == 0:
                return _describe_replacement(element, "neuron")
    return None


def _describe_replacement(
    element: Element, cause: InterventionCause, source_position: int | None = None
) -> InterventionExplanation:
    base = element.describe_inputs([])
    return {**base, "operation": "intervention", "cause": cause, "source_position": source_position}


def _trace_embedding(element: Element, embedding: Embedding) -> Explanation:
    run, name, stack = element.run, embedding.name, embedding.stack
    if run.config.get_input_kind(stack) == "audio" and get_part(element.name) in AUDIO_PARTS:
        return trace_audio_embedding(element)
    match get_part(element.name):
        case "pixels":
            return image_patches.explain_pixel(element)
        case "token" if run.config.get_input_kind(stack) == "image":
            return image_patches.explain_patch_embedding(element)
        case "token":
            scale = math.sqrt(run.config.width) if run.config.scale_embedding else 1.0
            token = run.tokens[stack][element.position]
            return {
                **operations.explain_lookup(element, "embed.token", token["id"], element.column, scale),
                "token": token,
            }
        case "position":
            return positions.explain_position_embedding(element, stack)
        case "type":
            type_id = int(run.inputs[stack].type_ids[0, element.position])
            return operations.explain_lookup(element, f"{name}.type", type_id, element.column)
        case "stream" if embedding.output_norm:
            return operations.explain_norm(element, f"{name}.sum", embedding.output_norm)
    parts = list_embedding_parts(run.config)
    return operations.explain_sum(element, {cast(InputRole, part): f"{name}.{part}" for part in parts})


def _trace_sublayer(element: Element, sublayer: Sublayer) -> Explanation:
    match get_part(element.name):
        case "read":
            return operations.explain_norm(element, sublayer.input_name, sublayer.input_norm)
        case "stream" if sublayer.output_norm:
            return operations.explain_norm(element, f"{sublayer.name}.sum", sublayer.output_norm)
        case "stream" | "sum":
            return operations.explain_sum(
                element, {"residual": sublayer.residual_name, "write": f"{sublayer.name}.write"}
            )
    return _trace_attention(element, sublayer) if sublayer.is_attention else _trace_ffn(element, sublayer)


def _trace_attention(element: Element, sublayer: Sublayer) -> Explanation:
    run, name, head = element.run, sublayer.name, element.index[0]
    match part := get_part(element.name):
        case "q" | "k" if f"{element.name}_unrotated" in run.shapes:
            return positions.explain_rotation(element, f"{element.name}_unrotated")
        case "q" | "k" | "q_unrotated" | "k_unrotated" if sublayer.has_qk_norm:
            return operations.explain_norm(element, f"{name}.{part[0]}_unnormalized", sublayer.get_head_norm(part[0]))
        case "q" | "k" | "v" | "q_unrotated" | "k_unrotated" | "q_unnormalized" | "k_unnormalized":
            return _trace_head_projection(element, sublayer, part[0])
        case "position_bias":
            return positions.explain_position_bias(element, sublayer.stack)
        case "scores":
            return operations.explain_score(element, name)
        case "mask":
            is_causal = sublayer.kind == "self_attn" and get_mask_type(sublayer, run.experiment.masks) == "causal"
            window = get_window(sublayer, run.experiment.masks)
            return {**element.describe_inputs([]), "operation": "mask", "causal": is_causal, "window": window}
        case "pattern":
            return operations.explain_softmax(element, f"{name}.scores", f"{name}.mask")
        case "z":
            row = element.read_tensor("row", f"{name}.pattern", element.row_index)
            column = element.read_tensor("column", f"{name}.v", [head, None, element.column])
            return {**operations.explain_linear(element, [row, column]), "top_input": 1}
        case "heads":
            row = element.read_tensor("row", f"{name}.z", element.row_index)
            column = element.read_weight("column", f"{name}{HEAD_WEIGHT_SUFFIX}", [head, None, element.column])
            column["head_view"] = {"name": f"{name}.out.weight", "head": head, "index": [None, element.column]}
            return operations.explain_linear(element, [row, column])
    return operations.explain_head_sum(element, name)


def _trace_head_projection(element: Element, sublayer: Sublayer, projection: str) -> Explanation:
    head = element.index[0]
    input_name = ENCODER_OUTPUT if sublayer.kind == "cross_attn" and projection != "q" else f"{sublayer.name}.read"
    column = find_head_columns(element.run.config, projection, head).start + element.column
    explanation = operations.explain_projection(element, input_name, f"{sublayer.name}.{projection}", column)
    for item in explanation["inputs"][1:]:
        item["head_view"] = {"name": item["name"], "head": head, "index": [*item["index"][:-1], element.column]}
    return explanation


def _trace_ffn(element: Element, sublayer: Sublayer) -> Explanation:
    name, column, interventions = sublayer.name, element.column, _list_interventions(element)
    match get_part(element.name):
        case "pre" if element.run.config.gated:
            return operations.explain_projection(element, f"{name}.read", f"{name}.gate", column)
        case "pre" | "up":
            return operations.explain_projection(element, f"{name}.read", f"{name}.up", column)
        case "gate_act":
            return operations.explain_activation(element, f"{name}.pre")
        case "act":
            scale = math.prod(float(item.factors[column]) for item in interventions if isinstance(item, NeuronScaling))
            return operations.explain_neuron(element, name, scale)
    linear = operations.explain_projection(element, f"{name}.act", f"{name}.down", column)
    updates = [item for item in interventions if isinstance(item, RankOneUpdate)]
    return operations.add_edit_terms(linear, column, updates) if updates else linear


def _trace_output(element: Element) -> Explanation:
    run, config, position, column = element.run, element.run.config, element.position, element.column
    head = config.get_output_head()
    names = [config.get_stack_output(run.output_stack).name, *head.steps, "logits", "probs"]
    input_name = names[names.index(element.name) - 1]
    match element.name:
        case "output.dense":
            return operations.explain_projection(element, input_name, "output.dense", column)
        case "output.act":
            return operations.explain_activation(element, input_name, head.activation)
        case "output.norm":
            return operations.explain_norm(element, input_name, "output.norm")
        case "output.scaled":
            inputs = [element.read_tensor("input", input_name)]
            return {**element.describe_inputs(inputs), "operation": "scale", "scale": 1 / math.sqrt(config.width)}
        case "logits":
            inputs = [
                element.read_tensor("row", input_name, element.row_index),
                element.read_weight("column", head.matrix_name, [column, None]),
                *element.read_bias("output.bias", column),
            ]
            return {**operations.explain_linear(element, inputs), "token": label_next_token(run, position, column)}
    token = label_next_token(run, position, column)
    if head.normalization == "sigmoid":
        return {**operations.explain_activation(element, input_name, "sigmoid"), "token": token}
    softmax = operations.explain_softmax(element, input_name, is_rowwise=head.is_rowwise)
    for term in softmax["top_terms"]:
        index = term["index"]
        term["token"] = label_next_token(run, position, index) if head.is_rowwise else run.tokens["encoder"][index]
    return {**softmax, "token": token}
