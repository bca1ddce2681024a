"""The formula of each operation of `/api/explain`, from the papers. None of it calls the engine."""

import math

import numpy as np
import pytest

ACTIVATIONS = {
    "relu": lambda x: max(x, 0),
    "tanh": math.tanh,
    "sigmoid": lambda x: 1 / (1 + math.exp(-x)),
    "silu": lambda x: x * (1 + math.tanh(x / 2)) / 2,
    "gelu": lambda x: x * (1 + math.erf(x / math.sqrt(2))) / 2,
    "gelu_tanh": lambda x: x * (1 + math.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
}


def compute_expected_fields(step, index, config):
    """Return the expected `value` and further fields of `step`, the explanation of the element at `index`."""
    inputs = {item["role"]: np.float64(item["values"]) for item in step["inputs"]}
    bias, (*_, position, column) = inputs.get("bias", 0), index
    match step["operation"]:
        case "linear" | "scaled_dot" | "edited_linear" as operation:
            row, products = inputs["row"], inputs["row"] * inputs["column"]
            scale = config.head_width**-0.5 if operation == "scaled_dot" and config.scale_scores else 1
            edit_terms = [row @ edit["key"] * edit["delta"] for edit in step.get("edits", [])]
            assert [edit["term"] for edit in step.get("edits", [])] == pytest.approx(edit_terms, abs=1e-4)
            fields = {"products": products, "dot": products.sum(), "bias": bias}
            return fields | {"value": products.sum() * scale + bias + sum(edit_terms)}
        case "add" | "copy" | "window":
            return {"value": sum(inputs.values())}
        case "steered":
            unsteered = compute_expected_fields(step["unsteered"], index, config)["value"]
            assert step["unsteered"]["value"] == pytest.approx(unsteered, abs=1e-4)
            return {"value": unsteered + sum(step["terms"])}
        case "head_sum":
            return {"value": inputs["heads"].sum() + bias, "total": inputs["heads"].sum(), "bias": bias}
        case "activation" | "gate" | "scaled_neuron" as operation:
            is_gated = "gate" in inputs
            input_name = step["inputs"][0]["name"]
            activations = {"output.dense": config.output_activation, "logits": "sigmoid"}
            activations |= dict.fromkeys(("encoder.embed.conv1", "encoder.embed.conv2"), "gelu")
            activation = activations.get(input_name) or config.activation
            assert is_gated or step["activation"] == activation
            value = inputs["gate"] * inputs["up"] if is_gated else ACTIVATIONS[activation](inputs["input"])
            return (
                {"value": value * step["scale"], "unscaled": value}
                if operation == "scaled_neuron"
                else {"value": value}
            )
        case "scale":
            return {"value": inputs["input"] / math.sqrt(config.width), "scale": config.width**-0.5}
        case "norm":
            row = inputs["input"]
            mean, variance = (row.mean(), row.var()) if config.norm == "layer" else (0, np.mean(row**2))
            std = math.sqrt(variance + config.norm_eps)
            normalized = (row[column] - mean) / std
            fields = {"element": row[column], "mean": mean, "variance": variance, "std": std, "normalized": normalized}
            return fields | {"value": normalized * inputs["gain"] + bias, "gain": inputs["gain"], "bias": bias}
        case "softmax":
            if step["inputs"][0]["name"] == "logits" and config.task == "question_answering":
                column = position
            scores, mask = inputs["scores"], inputs.get("mask", np.ones_like(inputs["scores"])) == 1
            exponentials = np.exp(np.where(mask, scores - scores[mask].max(), -np.inf))
            fields = {"score": scores[column], "allowed": mask[column], "largest": scores[mask].max()}
            fields |= {"exponential": exponentials[column], "total": exponentials.sum()}
            assert step["top_terms"][0]["probability"] == pytest.approx(1 / exponentials.sum(), abs=1e-4)
            return fields | {"value": exponentials[column] / exponentials.sum()}
        case "rope":
            half_width, scaling = (config.rope_width or config.head_width) // 2, config.rope_scaling
            frequency = config.rope_base ** -(column % half_width / half_width)
            assert step["unscaled_frequency"] == pytest.approx(frequency)
            if scaling:  # test_parity.py compares the scaled frequencies with transformers
                assert frequency / scaling.factor - 1e-9 <= step["frequency"] <= frequency + 1e-9
                frequency = step["frequency"]
            angle, amplitude = position * frequency, scaling.amplitude if scaling else 1
            pair = inputs["input"], inputs["partner"]
            rotated = complex(*(pair if column < half_width else pair[::-1])) * amplitude * np.exp(1j * angle)
            assert sum(step["products"]) == pytest.approx(step["value"], abs=1e-4)
            return {"value": rotated.real if column < half_width else rotated.imag, "angle": angle}
        case "lookup":
            scale = math.sqrt(config.width) if "token" in step and config.scale_embedding else 1
            return {"value": inputs["entry"] * scale, "scale": scale}
        case "pixel":
            image, channel = config.media, step["channel"]
            return {"value": (step["byte"] * image.scale - image.mean[channel]) / image.std[channel]}
        case "sinusoid":
            angle = position / 10000 ** (2 * (column // 2) / config.width)
            assert getattr(math, step["function"])(angle) == pytest.approx(step["value"], abs=1e-6)
            return {"value": math.cos(angle) if column % 2 else math.sin(angle), "angle": angle}
        case "alibi":
            slope, distance = 2 ** (-8 * (index[0] + 1) / config.heads), abs(position - column)
            return {"value": -slope * distance, "slope": slope, "distance": distance}
        case "mask":
            return {"value": 0 <= position - column < (step["window"] or math.inf) or not step["causal"]}
    assert (step["operation"], step["inputs"]) == ("intervention", [])
    return {}
