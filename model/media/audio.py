"""Reading an audio file as the input of a speech model."""

import io
import math
import wave

import numpy as np

from ..transformer.media_settings.audio import AudioSettings
from .audio_decoding import MAX_SECONDS, check_audio_header, decode_audio, detect_container
from .base import MediaFeatures, MediaPreview, MediaReader
from .log_mel import compute_log_mel

MAX_AUDIO_BYTES = 20_000_000  # 30 seconds of 24-bit stereo WAV at 96 kHz are 17.3 MB
MAX_INT16 = 2**15 - 1


def read_audio_features(data: bytes, settings: AudioSettings) -> MediaFeatures:
    samples = _decode_samples(data, settings)
    return MediaFeatures(compute_log_mel(samples, settings), math.ceil(len(samples) / settings.position_length))


def build_audio_preview(data: bytes, settings: AudioSettings) -> MediaPreview:
    """Return the samples that the model reads as WAV, or `data` if it is a smaller MP3. Every browser decodes both."""
    samples = _decode_samples(data, settings)
    may_be_trimmed = len(samples) == settings.max_seconds * settings.sample_rate  # of its codec's padding
    if detect_container(data) == "mp3" and len(data) < 2 * len(samples) and not may_be_trimmed:
        return MediaPreview("audio/mpeg", data)
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as writer:
        writer.setparams((1, 2, settings.sample_rate, len(samples), "NONE", ""))
        writer.writeframes(np.rint(samples.clip(-1, 1) * MAX_INT16).astype(np.int16).tobytes())
    return MediaPreview("audio/wav", buffer.getvalue())


def _decode_samples(data: bytes, settings: AudioSettings) -> np.ndarray:
    return decode_audio(data, settings.sample_rate, min(settings.max_seconds, MAX_SECONDS))


AUDIO_READER = MediaReader(
    max_bytes=MAX_AUDIO_BYTES,
    matches=lambda data: detect_container(data) is not None,
    check_header=check_audio_header,
    read_features=read_audio_features,
    build_preview=build_audio_preview,
)
