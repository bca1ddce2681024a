"""Whisper's input encoder: two convolutions over the frames of a log-mel spectrogram."""

from ...kernels import ops
from ...kernels.arrays import Array, Weights
from ..config import Config, Shapes
from ..inputs import StackInput
from ..media_settings.audio import FRAMES_PER_POSITION, KERNEL_SIZE, AudioSettings
from .base import Hook, InputEncoder

CONVOLUTION_STRIDES = {"conv1": 1, "conv2": FRAMES_PER_POSITION}


def embed_audio(config: Config, weights: Weights, stack_input: StackInput, hook: Hook) -> Array:
    """gelu(conv2(gelu(conv1(mel)))): [B, 2T, mel bins] → [B, T, d]

    A convolution is a linear layer on windows of consecutive rows.
    """

    def apply_convolution(name: str, x: Array) -> Array:
        windows = hook(f"{name}_windows", ops.gather_windows(x, KERNEL_SIZE, CONVOLUTION_STRIDES[name]))
        weight, bias = weights[f"encoder.embed.{name}.weight"], weights[f"encoder.embed.{name}.bias"]
        return ops.apply_activation(hook(name, ops.apply_linear(windows, weight, bias)), "gelu")

    assert stack_input.features is not None
    hidden = hook("conv1_act", apply_convolution("conv1", hook("mel", stack_input.features)))
    return apply_convolution("conv2", hidden)


def get_audio_settings(config: Config) -> AudioSettings:
    assert isinstance(config.media, AudioSettings)
    return config.media


def compute_audio_weight_shapes(config: Config) -> Shapes:
    shapes: Shapes = {}
    for name, input_width in (("conv1", get_audio_settings(config).mel_bins), ("conv2", config.width)):
        shapes[f"encoder.embed.{name}.weight"] = (input_width * KERNEL_SIZE, config.width)
        shapes[f"encoder.embed.{name}.bias"] = (config.width,)
    return shapes


def compute_audio_tensor_shapes(config: Config) -> Shapes:
    settings = get_audio_settings(config)
    return {
        "mel": (settings.frame_count, settings.mel_bins),
        "conv1_windows": (settings.frame_count, settings.mel_bins * KERNEL_SIZE),
        "conv1": (settings.frame_count, config.width),
        "conv1_act": (settings.frame_count, config.width),
        "conv2_windows": (settings.position_count, config.width * KERNEL_SIZE),
        "conv2": (settings.position_count, config.width),
    }


def check_audio_constraints(config: Config) -> dict[str, bool]:
    settings = get_audio_settings(config)
    sizes = (settings.position_count, settings.mel_bins, settings.sample_rate, settings.hop_length)
    return {
        "a speech model must have an encoder and a decoder": bool(config.encoder_blocks and config.decoder_blocks),
        "the audio sizes must be positive, and the input must last at least one second": (
            min(sizes) > 0 and settings.max_seconds >= 1
        ),
        "the window length must be even, and at most one second": (
            settings.window_length in range(2, settings.sample_rate + 1, 2)
        ),
        "each alignment head must be a head of the decoder": all(
            0 <= block < config.decoder_blocks and 0 <= head < config.heads for block, head in settings.alignment_heads
        ),
    }


AUDIO_ENCODER = InputEncoder(
    embed=embed_audio,
    compute_weight_shapes=compute_audio_weight_shapes,
    compute_tensor_shapes=compute_audio_tensor_shapes,
    check_constraints=check_audio_constraints,
)
