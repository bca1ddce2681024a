"""Decoding an audio file in memory to mono samples, with FFmpeg through PyAV.

The file's signature selects the demuxer, so FFmpeg never probes for a playlist or another format that refers to files.
"""

import io
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from ..errors import LimitExceededError, Refusal
from ..kernels.arrays import Array
from .audio_truncation import is_truncated
from .libraries import import_media_library

if TYPE_CHECKING:
    from av import AudioFrame, AudioStream
    from av.container import InputContainer

MAX_SECONDS = 30
PADDING_TOLERANCE_SECONDS = 0.2  # a header's duration may include the encoder's delay and padding
MAX_PADDING_POWER_RATIO = 0.01  # of the mean power of the whole signal
MAX_CHANNEL_COUNT = 8
MAX_SAMPLE_RATE = 768_000  # the resampling filter grows with the ratio of the rates

# By FFmpeg's name of the demuxer. MP4 has the same first box as HEIC and AVIF, so its brand is matched too.
CONTAINER_SIGNATURES = {
    "wav": re.compile(rb"(RIFF|RF64)....WAVE", re.DOTALL),
    "mp3": re.compile(rb"ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]"),
    "mp4": re.compile(rb"....ftyp(M4[AB] |mp4[12]|iso[m2-9]|dash|3gp[4-9])", re.DOTALL),
    "webm": re.compile(rb"\x1a\x45\xdf\xa3"),
    "ogg": re.compile(rb"OggS"),
}
CONTAINER_NAMES = {"wav": "WAV", "mp3": "MP3", "mp4": "MP4", "webm": "WebM", "ogg": "Ogg"}
PCM_FORMATS = ("u8", "s16le", "s24le", "s32le", "f32le", "f64le", "alaw", "mulaw")
DECODER_NAMES = (
    *(f"pcm_{name}" for name in PCM_FORMATS),
    *("adpcm_ima_wav", "adpcm_ms", "mp3", "mp3float", "aac", "alac", "opus", "libopus", "vorbis"),
)
# No protocol is allowed, and no video is decoded while FFmpeg reads the stream parameters.
OPEN_OPTIONS = {"protocol_whitelist": "none", "codec_whitelist": ",".join(DECODER_NAMES)}


def detect_container(data: bytes) -> str | None:
    """Return the key of `CONTAINER_SIGNATURES` that `data` starts with, or None."""
    return next((name for name, signature in CONTAINER_SIGNATURES.items() if signature.match(data)), None)


def check_audio_header(data: bytes) -> None:
    """Raise if the header of `data` is unreadable, or declares an unsupported codec or more than `MAX_SECONDS`."""
    with _open_audio(data):
        pass


def decode_audio(data: bytes, sample_rate: int, max_seconds: int = MAX_SECONDS) -> Array:
    """Return the mean of the channels at `sample_rate`, as float32. Decoding stops with an error past `max_seconds`."""
    av = import_media_library("av")
    chunks = [np.zeros(0, np.float32)]
    with _open_audio(data, max_seconds) as (container, stream):
        frames = _limit_frames(container.decode(stream), max_seconds)
        # A resampler accepts one input format, and concatenated MP3 files can change theirs.
        for _, group in groupby(frames, lambda frame: (frame.format.name, frame.layout.name, frame.sample_rate)):
            resampler = av.AudioResampler("flt", rate=sample_rate)
            for frame in (*group, None):  # None flushes the resampler
                chunks += [_average_channels(resampled) for resampled in resampler.resample(frame)]
    samples = np.concatenate(chunks)
    if not samples.size or not np.isfinite(samples).all():
        raise _build_damaged_error(data)
    if samples.size > max_seconds * sample_rate and detect_container(data) != "wav":
        samples = _remove_codec_padding(samples, max_seconds * sample_rate)
    if samples.size > max_seconds * sample_rate:
        raise _build_duration_error(samples.size / sample_rate, max_seconds)
    return samples


def _remove_codec_padding(samples: Array, sample_count: int) -> Array:
    """Return the window of `sample_count` samples that omits the least energy, or `samples` if it would omit sound."""
    excess_count = samples.size - sample_count
    energies = np.concatenate([[0], np.cumsum(np.square(samples, dtype=np.float64))])
    omitted_energies = energies[: excess_count + 1] + energies[-1] - energies[sample_count:]
    start = int(omitted_energies.argmin())
    is_silent = omitted_energies[start] / excess_count <= MAX_PADDING_POWER_RATIO * energies[-1] / samples.size
    return samples[start : start + sample_count] if is_silent else samples


@contextmanager
def _open_audio(data: bytes, max_seconds: int = MAX_SECONDS) -> Iterator[tuple[InputContainer, AudioStream]]:
    """Yield the container and its first audio stream, and convert FFmpeg's errors within the block to a `Refusal`."""
    av, demuxer = import_media_library("av"), detect_container(data)
    assert demuxer is not None
    if is_truncated(data, demuxer):
        raise _build_damaged_error(data)
    try:
        with av.open(io.BytesIO(data), format=demuxer, options=OPEN_OPTIONS) as container:
            if not container.streams.audio:
                raise Refusal("no_audio_track", "This {format} file has no sound.", format=CONTAINER_NAMES[demuxer])
            stream = container.streams.audio[0]
            _check_codec(stream, demuxer)
            # Without a Xing header, FFmpeg extrapolates an MP3's duration from its first frames' bit rate.
            seconds = 0 if demuxer == "mp3" else (container.duration or 0) / av.time_base
            if seconds > max_seconds + PADDING_TOLERANCE_SECONDS:
                raise _build_duration_error(seconds, max_seconds)
            yield container, stream
    except av.FFmpegError, OSError, OverflowError:  # the last two are raised by a seek to a corrupt offset
        raise _build_damaged_error(data) from None


def _check_codec(stream: AudioStream, demuxer: str) -> None:
    codec_name = stream.codec_context.name if stream.codec_context else "?"
    if codec_name not in DECODER_NAMES:
        raise Refusal(
            "unsupported_audio_codec",
            "This {format} file has the codec {codec}, which is not supported. Convert it to WAV, MP3 or M4A.",
            format=CONTAINER_NAMES[demuxer],
            codec=codec_name,
        )


def _limit_frames(frames: Iterator[AudioFrame], max_seconds: int) -> Iterator[AudioFrame]:
    """Yield `frames`. Raise at the first one that exceeds a limit, before it is resampled."""
    seconds = 0.0
    for frame in frames:
        if not (0 < frame.sample_rate <= MAX_SAMPLE_RATE and frame.layout.nb_channels <= MAX_CHANNEL_COUNT):
            raise LimitExceededError(
                "audio_layout_too_large",
                "The audio has {channels} channels at {rate} Hz, and the limits are {max_channels} and {max_rate} Hz.",
                channels=frame.layout.nb_channels,
                rate=frame.sample_rate,
                max_channels=MAX_CHANNEL_COUNT,
                max_rate=MAX_SAMPLE_RATE,
            )
        seconds += frame.samples / frame.sample_rate
        if seconds > max_seconds + PADDING_TOLERANCE_SECONDS:
            raise _build_duration_error(seconds, max_seconds)
        yield frame


def _average_channels(frame: AudioFrame) -> Array:
    """FFmpeg's own downmix scales each of two channels by 0.707, and not by 0.5."""
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(frame.to_ndarray().reshape(frame.samples, -1).mean(axis=1), np.float32)


def _build_duration_error(seconds: float, max_seconds: int) -> Refusal:
    return LimitExceededError(
        "audio_too_long",
        "The audio lasts at least {seconds} seconds, and the limit is {limit}. Trim it.",
        seconds=math.ceil(round(100 * seconds, 6)) / 100,
        limit=max_seconds,
    )


def _build_damaged_error(data: bytes) -> Refusal:
    return Refusal(
        "damaged_audio",
        "This {format} file is empty or damaged. Save or record it again.",
        format=CONTAINER_NAMES[detect_container(data) or ""],
    )
