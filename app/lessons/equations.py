"""The LaTeX equations of each source topic, specialized to a model's config."""

from typing import Literal

from streamglass.model import Config
from streamglass.model.transformer.position_encodings import POSITION_ENCODINGS

from .file_format import SourceTopic

ACTIVATION_NAMES = {"relu": "ReLU", "silu": "SiLU", "tanh": "tanh"}
MEDIA_TERMS = {
    "image": r"\text{patch}_t \, W + b",
    "audio": r"\text{GELU}(\text{conv}_2(\text{GELU}(\text{conv}_1(\text{mel}))))_t",
}
SOFTMAX_EQUATION = r"\text{softmax}(s)_j = \frac{e^{s_j}}{\sum_k e^{s_k}}"
PARALLEL_EQUATION = r"r = \text{norm}(x_\text{block input}) \qquad x \leftarrow x + f(r)"


def build_equations(topic: SourceTopic, config: Config) -> list[str]:
    residual_equation = _build_residual_equation(config)
    ffn_residual_equation = PARALLEL_EQUATION if config.parallel_blocks else residual_equation
    equations: dict[SourceTopic, list[str]] = {
        "embed": [_build_embedding_equation(config)],
        "station": [residual_equation, _build_norm_equation(config)],
        "self_attn": [residual_equation, *_build_attention_equations(config, key_input="r")],
        "cross_attn": [residual_equation, *_build_attention_equations(config, key_input="m")],
        "ffn": [ffn_residual_equation, *_build_ffn_equations(config)],
        "softmax": [SOFTMAX_EQUATION, r"e^{-\infty} = 0"],
        "output": _build_output_equations(config),
        "sampling": [r"p = \text{softmax}(\text{logits} / T)"],
        "loss": [r"\text{loss} = -\ln p_\text{true}", r"-\ln \frac{1}{V} = \ln V"],
        "sinusoids": [
            r"\theta_i = 10000^{-2i/d}",
            r"P_{t,2i} = \sin(t \theta_i) \quad P_{t,2i+1} = \cos(t \theta_i)",
        ],
        "alibi": [r"s_{ij} = \frac{q_i \cdot k_j}{\sqrt{d_h}} - m \, |i - j|"],
        "rope": [r"(R_i \, q) \cdot (R_j \, k) = q \cdot (R_{j-i} \, k)"],
        "parameters": [r"\text{block} \approx 4 d^2 + 2 d \, d_\text{ff}"],
        "cost": [r"\text{weights} = 2 n N \quad \text{grid} = 4 n^2 d", r"\text{training} \approx 6 N D"],
    }
    return equations[topic]


def _build_embedding_equation(config: Config) -> str:
    terms = (r"\sqrt{d} \, " if config.scale_embedding else "") + r"E_\text{token}"
    terms = MEDIA_TERMS.get(config.get_input_kind(config.stacks[0]), terms)
    if POSITION_ENCODINGS[config.positions].compute_embeddings:
        terms += " + P_t"
    if config.token_types:
        terms += r" + S_\text{type}"
    return rf"x = \text{{norm}}({terms})" if config.embed_norm else f"x = {terms}"


def _build_output_equations(config: Config) -> list[str]:
    head, stream = config.output_head, r"\text{norm}(x)" if config.pre_norm else "x"
    if head is None:
        return [rf"\text{{output}} = {stream}"]
    if not head.labels:
        return [r"p = \text{softmax}(\text{norm}(x) \, E^\top)", SOFTMAX_EQUATION]
    rows = f"{stream}_0" if head.rows == "first" else stream
    if "output.dense" in head.steps:
        rows = rf"\text{{{ACTIVATION_NAMES.get(head.activation, 'GELU')}}}({rows} \, W_\text{{dense}} + b)"
    if head.normalization == "sigmoid":
        return [rf"s = {rows} \, W_\text{{labels}} + c", r"p_j = \frac{1}{1 + e^{-s_j}}"]
    return [rf"s = {rows} \, W_\text{{labels}} + c", SOFTMAX_EQUATION]


def _build_residual_equation(config: Config) -> str:
    if config.pre_norm:
        return r"r = \text{norm}(x) \qquad x \leftarrow x + f(r)"
    return r"r = x \qquad x \leftarrow \text{norm}(x + f(r))"


def _build_norm_equation(config: Config) -> str:
    if config.norm == "layer":
        return r"\text{norm}(x) = \frac{x - \mu}{\sigma} \cdot g + b"
    return r"\text{norm}(x) = \frac{x}{\text{rms}(x)} \cdot g"


def _build_attention_equations(config: Config, key_input: Literal["r", "m"]) -> list[str]:
    """`key_input` is the input of the keys and values: the sublayer's input r, or the encoder's output m."""
    is_self_attention, encoding = key_input == "r", POSITION_ENCODINGS[config.positions]
    scores = r"R(Q) \, R(K)^\top" if is_self_attention and encoding.compute_rotation else r"Q K^\top"
    if config.scale_scores:
        scores = rf"\frac{{{scores}}}{{\sqrt{{d_h}}}}"
    if is_self_attention:
        scores += " + B + M" if encoding.compute_bias else " + M"
    projections = rf"Q = r W^Q \quad K = {key_input} W^K"
    if is_self_attention and config.qk_norm:
        projections = r"Q = \text{norm}(r W^Q) \quad K = \text{norm}(r W^K)"
    return [
        rf"{projections} \quad V = {key_input} W^V",
        rf"z_h = \text{{softmax}}({scores}) \, V",
        r"f = z_0 W^O_0 + z_1 W^O_1 + \dots" + (" + b" if config.out_bias else ""),
    ]


def _build_ffn_equations(config: Config) -> list[str]:
    activation = ACTIVATION_NAMES.get(config.activation, "GELU")
    up_bias, down_bias = (" + b", " + c") if config.ffn_bias else ("", "")
    operands = r"(r W_\text{gate}) \odot r W_\text{up}" if config.gated else rf"(r W_\text{{up}}{up_bias})"
    return [rf"a = \text{{{activation}}}{operands}", rf"f = a W_\text{{down}}{down_bias}"]
