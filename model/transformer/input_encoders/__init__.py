"""The input encoders, by the kind of input that they read."""

from ..config import Config
from ..input_layout import InputKind
from ..stages import Stack
from .audio import AUDIO_ENCODER
from .base import InputEncoder
from .image import IMAGE_ENCODER
from .tokens import TOKEN_ENCODER

INPUT_ENCODERS: dict[InputKind, InputEncoder] = {
    "tokens": TOKEN_ENCODER,
    "audio": AUDIO_ENCODER,
    "image": IMAGE_ENCODER,
}


def get_input_encoder(config: Config, stack: Stack) -> InputEncoder:
    return INPUT_ENCODERS[config.get_input_kind(stack)]
