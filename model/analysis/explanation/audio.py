"""The explanations of the tensors of `embed_audio`."""

from ...media.log_mel import compute_band_edges
from ...transformer.input_encoders.audio import CONVOLUTION_STRIDES, get_audio_settings
from ...transformer.media_settings.audio import KERNEL_SIZE
from ...transformer.names import get_part, get_stage_name
from . import operations
from .element import Element
from .schemas import Explanation

# By part, the part that it is computed from
INPUT_PARTS = {
    "conv1_windows": "mel",
    "conv1": "conv1_windows",
    "conv1_act": "conv1",
    "conv2_windows": "conv1_act",
    "conv2": "conv2_windows",
    "token": "conv2",
}
AUDIO_PARTS = ("mel", *INPUT_PARTS)


def trace_audio_embedding(element: Element) -> Explanation:
    """`element` belongs to one of `AUDIO_PARTS`."""
    stage_name, part = get_stage_name(element.name), get_part(element.name)
    if part == "mel":
        settings = get_audio_settings(element.run.config)
        return {
            **element.describe_inputs([]),
            "operation": "log_mel",
            "seconds": element.position * settings.hop_length / settings.sample_rate,
            "frequency": float(compute_band_edges(settings.mel_bins)[element.column + 1]),
        }
    input_name = f"{stage_name}.{INPUT_PARTS[part]}"
    if part in CONVOLUTION_STRIDES:
        return operations.explain_projection(element, input_name, element.name, element.column)
    if part in ("conv1_act", "token"):
        return operations.explain_activation(element, input_name, "gelu")
    column, offset = divmod(element.column, KERNEL_SIZE)
    row = element.position * CONVOLUTION_STRIDES[part.removesuffix("_windows")] + offset - KERNEL_SIZE // 2
    is_inside = 0 <= row < element.run.shapes[input_name][0]
    inputs = [element.read_tensor("input", input_name, [row, column])] if is_inside else []
    return {**element.describe_inputs(inputs), "operation": "window"}
