"""The equations of each topic and the functions that compute it, read from the running source."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any, TypedDict

from streamglass.model import Config
from streamglass.model.calculators import model_cost
from streamglass.model.generation import sampling
from streamglass.model.kernels import ops
from streamglass.model.transformer import forward, position_formulas, rope_scaling, weight_shapes
from streamglass.model.transformer.input_encoders import get_input_encoder

from .equations import build_equations
from .file_format import SourceTopic
from .highlighting import SyntaxToken, highlight_python
from .markup import MarkupElement, convert_latex

FUNCTIONS_BY_TOPIC: dict[SourceTopic, list[Any]] = {
    "embed": [forward.embed_tokens],
    "station": [forward.run_sublayer, ops.normalize_rows, ops.standardize_rows],
    "self_attn": [forward.compute_attention, forward.project_heads, forward.run_sublayer],
    "cross_attn": [forward.compute_attention, forward.compute_keys_or_values, forward.run_sublayer],
    "ffn": [forward.compute_ffn, forward.run_sublayer],
    "softmax": [ops.compute_softmax],
    "output": [forward.apply_final_norm, forward.compute_logits],
    "sampling": [sampling.filter_distribution, sampling.sample_token],
    "loss": [ops.compute_cross_entropy],
    "sinusoids": [position_formulas.compute_sinusoids, position_formulas.compute_angles],
    "alibi": [position_formulas.compute_alibi_penalties, position_formulas.compute_offsets],
    "rope": [ops.rotate_pairs, rope_scaling.compute_rope_angles, rope_scaling.compute_scaled_frequencies],
    "parameters": [weight_shapes.group_weight_shapes, weight_shapes.count_elements],
    "cost": [model_cost.estimate_forward_pass_cost, model_cost.compare_layer_types, model_cost.estimate_training_cost],
}


class FunctionSource(TypedDict):
    """`code` starts at `line` of `file`. The texts of `tokens` concatenate to it."""

    name: str
    file: str
    line: int
    code: str
    tokens: list[SyntaxToken]


class TopicSource(TypedDict):
    equations: list[MarkupElement]
    functions: list[FunctionSource]


def describe_topic(topic: SourceTopic, config: Config) -> TopicSource:
    functions = FUNCTIONS_BY_TOPIC[topic]
    if topic == "embed":
        functions = [*functions, get_input_encoder(config, config.stacks[0]).embed]
    return {
        "equations": [convert_latex(latex) for latex in build_equations(topic, config)],
        "functions": [_read_function_source(function) for function in functions],
    }


@cache
def _read_function_source(function: Callable[..., Any]) -> FunctionSource:
    function = getattr(function, "fun", function)  # the function that autograd's `primitive` wraps
    lines, first_line = inspect.getsourcelines(function)
    code = "".join(lines).rstrip()
    return {
        "name": function.__name__,
        "file": function.__module__.removeprefix("streamglass.").replace(".", "/") + ".py",
        "line": first_line,
        "code": code,
        "tokens": highlight_python(code),
    }
