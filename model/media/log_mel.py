"""Whisper's log-mel spectrogram: the energy of short overlapping windows in bands that follow perceived pitch."""

import numpy as np

from ..kernels.arrays import Array
from ..transformer.media_settings.audio import AudioSettings

MAX_FREQUENCY_HZ = 8000
MIN_ENERGY = 1e-10
DYNAMIC_RANGE = 8  # in powers of ten below the loudest value, which is 80 dB

# Slaney's mel scale is linear up to 1 kHz, and logarithmic above.
BREAK_HZ, BREAK_MEL, LOG_STEP = 1000, 15, np.log(6.4) / 27


def compute_log_mel(samples: Array, settings: AudioSettings) -> Array:
    """Return the spectrogram of `samples`, which are padded with silence to the model's length, [frames, mel bins]."""
    window_length, hop_length = settings.window_length, settings.hop_length
    padded = np.pad(samples.astype(np.float64), (0, settings.frame_count * hop_length - len(samples)))
    centered = np.pad(padded, window_length // 2, mode="reflect")
    windows = np.lib.stride_tricks.sliding_window_view(centered, window_length)[::hop_length]
    audible_count = min(settings.frame_count, (len(samples) + window_length) // hop_length + 1)  # the others are all 0

    hann_window = np.hanning(window_length + 1)[:-1]
    power = np.abs(np.fft.rfft(windows[:audible_count] * hann_window)) ** 2
    energies = np.zeros((settings.frame_count, settings.mel_bins))
    energies[:audible_count] = power @ build_mel_filters(settings.mel_bins, window_length, settings.sample_rate)

    log_energies = np.log10(np.maximum(energies, MIN_ENERGY))
    return np.asarray((np.maximum(log_energies, log_energies.max() - DYNAMIC_RANGE) + 4) / 4, np.float32)


def compute_band_edges(bin_count: int) -> Array:
    """Return `bin_count` + 2 frequencies in Hz. Band i starts at edge i, peaks at i + 1 and ends at i + 2."""
    mels = np.linspace(0, BREAK_MEL + np.log(MAX_FREQUENCY_HZ / BREAK_HZ) / LOG_STEP, bin_count + 2)
    return BREAK_HZ * np.where(mels < BREAK_MEL, mels / BREAK_MEL, np.exp(LOG_STEP * (mels - BREAK_MEL)))


def build_mel_filters(bin_count: int, window_length: int, sample_rate: int) -> Array:
    """Return triangular filters of equal area, evenly spaced in mels, [frequencies, `bin_count`]."""
    edges = compute_band_edges(bin_count)
    lower, center, upper = edges[:-2], edges[1:-1], edges[2:]
    frequencies = np.linspace(0, sample_rate // 2, window_length // 2 + 1)[:, None]
    triangles = np.minimum((frequencies - lower) / (center - lower), (upper - frequencies) / (upper - center))
    return np.asarray(np.maximum(triangles, 0) * 2 / (upper - lower))
