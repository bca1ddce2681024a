"""The terms of each position encoding, from the formulas that the forward pass uses."""

import math

import numpy as np

from ...transformer import position_formulas as formulas
from ...transformer.position_encodings import compute_stack_buckets
from ...transformer.rope_scaling import compute_scaled_frequencies
from ...transformer.stages import Stack
from . import schemas
from .element import Element, get_values
from .operations import explain_lookup, explain_sum


def explain_position_embedding(element: Element, stack: Stack) -> schemas.Explanation:
    config, position, column = element.run.config, element.position, element.column
    if config.positions == "learned":
        position_id = int(element.run.inputs[stack].position_ids[0, position])
        return explain_lookup(element, f"{stack}.embed.position", position_id, column)
    frequency = float(formulas.compute_frequencies(config.width, formulas.SINUSOID_BASE)[column // 2])
    return {
        **element.describe_inputs([]),
        "operation": "sinusoid",
        "function": "cos" if column % 2 else "sin",
        "position": position,
        "frequency": frequency,
        "angle": position * frequency,
    }


def explain_position_bias(element: Element, stack: Stack) -> schemas.Explanation:
    config, (head, query, key) = element.run.config, element.index
    if config.positions == "alibi":
        slope = -float(formulas.compute_alibi_penalties(np.array([1]), config.heads)[head, 0, 0])  # at distance 1
        return {**element.describe_inputs([]), "operation": "alibi", "slope": slope, "distance": abs(key - query)}
    last_position = element.run.token_counts[stack] - 1  # the keys extend to the last of the given positions
    bucket = int(compute_stack_buckets(config, stack, np.array([query, last_position]))[0, key])
    return {**explain_lookup(element, f"{stack}.position_bias", bucket, head), "offset": key - query}


def explain_rotation(element: Element, unrotated_name: str) -> schemas.Explanation:
    """RoPE pairs column i with column i + `pair_count`. Partial RoPE copies the columns after the last pair."""
    config, (head, position, column) = element.run.config, element.index
    width, scaling = config.rotated_width, config.rope_scaling
    if column >= width:
        return explain_sum(element, {"input": unrotated_name})
    pair_count, amplitude = width // 2, scaling.amplitude if scaling else 1.0
    frequency = float(compute_scaled_frequencies(width, config.rope_base, scaling)[column % pair_count])
    angle, partner_sign = position * frequency, -1 if column < pair_count else 1
    inputs = [
        element.read_tensor("input", unrotated_name),
        element.read_tensor("partner", unrotated_name, [head, position, column - partner_sign * pair_count]),
    ]
    cos, sin = math.cos(angle), math.sin(angle)
    value, partner = (amplitude * float(get_values(item)) for item in inputs)
    products = [value * cos, partner_sign * partner * sin]
    return {
        **element.describe_inputs(inputs),
        "operation": "rope",
        "top_input": int(np.abs(products).argmax()),
        "position": position,
        "frequency": frequency,
        "unscaled_frequency": float(formulas.compute_frequencies(width, config.rope_base)[column % pair_count]),
        "amplitude": amplitude,
        "angle": angle,
        "cos": cos,
        "sin": sin,
        "partner_sign": partner_sign,
        "products": products,
    }
