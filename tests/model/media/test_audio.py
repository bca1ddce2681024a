import io
import struct
import wave

import numpy as np
import pytest
import transformers

from streamglass.model import Refusal
from streamglass.model.media.audio_decoding import decode_audio
from streamglass.model.media.files import create_media, list_samples, resolve_media
from streamglass.model.media.log_mel import compute_log_mel
from streamglass.model.transformer.media_settings.audio import AudioSettings
from tests.support.speech import create_chirp, encode_audio

FRAGMENTED = {"movflags": "frag_keyframe+empty_moov"}
# The sample rate, the container, the codec and the options of `encode_audio`
FORMATS = {
    "WAV": (44100, "wav", "pcm_s16le", {}),
    "24-bit WAV": (96000, "wav", "pcm_s24le", {}),
    "streamed float WAV": (11025, "wav", "pcm_f32le", {"is_streamed": True}),
    "telephone WAV": (8000, "wav", "pcm_mulaw", {}),
    "MP3": (44100, "mp3", "libmp3lame", {}),
    "MP3 with no tag": (22050, "mp3", "libmp3lame", {"options": {"id3v2_version": "0"}}),
    "M4A": (48000, "ipod", "aac", {}),
    "lossless M4A": (48000, "ipod", "alac", {}),
    "Safari": (48000, "mp4", "aac", {"is_streamed": True, "options": FRAGMENTED}),
    "Chromium": (48000, "webm", "libopus", {"is_streamed": True}),
    "Firefox": (48000, "ogg", "libopus", {"is_streamed": True}),
}


def encode_chirp(format_name, seconds=1.0):
    """Return a stereo file whose channels average to 0.75 times the chirp."""
    sample_rate, container, codec, options = FORMATS[format_name]
    chirp = create_chirp(seconds, sample_rate)
    return encode_audio([chirp, chirp / 2], sample_rate, container, codec, **options)


def encode_silence(seconds, container="wav", codec="pcm_u8", **options):
    return encode_audio([np.zeros(round(8000 * seconds), np.float32)], 8000, container, codec, **options)


def get_error(data):
    with pytest.raises(Refusal) as caught:
        create_media(data).read_features(AudioSettings())
    return caught.value


@pytest.mark.parametrize("format_name", FORMATS)
def test_decode_audio_returns_the_mean_of_the_channels_at_16_khz(format_name):
    data, expected = encode_chirp(format_name), 0.75 * create_chirp(1, 16000)
    assert create_media(data).kind == "audio"
    samples = decode_audio(data, 16000)
    assert 16000 <= len(samples) < 17000  # a streamed file keeps its encoder's delay and padding
    delay = np.correlate(samples, expected).argmax()
    assert np.linalg.norm(samples[delay : delay + 16000] - expected) < 0.12 * np.linalg.norm(expected)


def test_decode_audio_reads_concatenated_files_of_two_sample_rates():
    options = {"id3v2_version": "0", "write_xing": "0"}
    parts = [
        encode_audio([create_chirp(1, rate)], rate, "mp3", "libmp3lame", options=options) for rate in (44100, 32000)
    ]
    assert len(decode_audio(b"".join(parts), 16000)) / 16000 == pytest.approx(2, abs=0.2)


def test_decode_audio_ignores_a_tag_that_is_not_utf_8():
    data = encode_silence(0.1)
    assert b"Lavf" in data
    assert len(decode_audio(data.replace(b"Lavf", b"caf\xe9"), 16000)) == 1600


def test_duration_limit_is_exact_and_uses_the_header():
    assert create_media(encode_silence(30)).read_features(AudioSettings()).content_count == 1500
    assert get_error(encode_silence(30 + 1 / 8000)).params == {"seconds": 30.01, "limit": 30}
    with pytest.raises(Refusal, match=r"at least 95\.0 seconds, and the limit is 30"):
        create_media(encode_silence(95))


@pytest.mark.parametrize("format_name", ["MP3", "MP3 with no tag", "Safari", "Chromium"])
@pytest.mark.parametrize("is_streamed", [False, True])
def test_codec_padding_does_not_count_toward_the_duration_limit(format_name, is_streamed):
    _, container, codec, options = FORMATS[format_name]
    sample_rate, options = 16000 if format_name == "MP3" else 48000, {"is_streamed": is_streamed} | options
    exact, too_long = (
        encode_audio([create_chirp(seconds, sample_rate)], sample_rate, container, codec, **options)
        for seconds in (2, 2.02)
    )
    samples = decode_audio(exact, 16000, max_seconds=2)
    assert len(samples) == 32000
    assert np.linalg.norm(samples) == pytest.approx(np.linalg.norm(decode_audio(exact, 16000)), rel=1e-3)
    with pytest.raises(Refusal, match="the limit is 2"):
        decode_audio(too_long, 16000, max_seconds=2)


@pytest.mark.parametrize(
    ("container", "codec", "options"),
    [
        ("wav", "pcm_s16le", {}),
        ("wav", "pcm_s16le", {"rf64": "always"}),
        ("mp3", "libmp3lame", {}),
        ("mp4", "aac", FRAGMENTED),
        ("webm", "libopus", {}),
        ("ogg", "libopus", {}),
    ],
)
def test_truncated_file_is_rejected(container, codec, options):
    data = encode_audio([create_chirp(3, 16000)], 16000, container, codec, options=options)
    assert len(decode_audio(data, 16000)) >= 48000
    for percent in (50, 90):
        assert get_error(data[: len(data) * percent // 100]).code == "damaged_audio"


@pytest.mark.parametrize(("container", "codec"), [("webm", "libopus"), ("mp3", "libmp3lame")])
def test_decoding_stops_at_the_limit_if_the_header_has_no_duration(container, codec):
    with pytest.raises(Refusal) as caught:
        decode_audio(encode_silence(6, container, codec, is_streamed=True), 16000, max_seconds=2)
    assert caught.value.code == "audio_too_long"
    assert caught.value.params["seconds"] < 2.5


@pytest.mark.parametrize(
    ("container", "codec", "expected_text"),
    [("flac", "flac", "FLAC"), ("aiff", "pcm_s16be", "AIFF"), ("adts", "aac", "AAC"), ("matroska", "flac", "flac")],
)
def test_error_names_an_unsupported_format(container, codec, expected_text):
    assert expected_text in str(get_error(encode_silence(0.2, container, codec)))


@pytest.mark.parametrize("prefix", [b"", b"ID3\x03\0\0\0\0\0\0", b"OggS"])
@pytest.mark.parametrize("template", ["ffconcat version 1.0\nfile '{}'\n", "#EXTM3U\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"])
def test_playlist_opens_no_other_file(tmp_path, monkeypatch, prefix, template):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.mp3").write_bytes(encode_chirp("MP3", 0.2))
    error = get_error(prefix + template.format("other.mp3").encode())
    assert error.code in ("unsupported_media_format", "damaged_audio")


def test_invalid_samples_are_rejected():
    not_finite = np.full(800, np.nan, np.float32)
    assert get_error(encode_audio([not_finite], 16000, codec="pcm_f32le")).code == "damaged_audio"
    data = encode_silence(0.1)
    assert get_error(data[: data.index(b"data") + 8]).code == "damaged_audio"
    assert get_error(data[:24] + struct.pack("<I", 2**31 - 1) + data[28:]).code == "audio_layout_too_large"


@pytest.mark.parametrize("format_name", ["WAV", "MP3", "M4A", "Chromium", "Firefox"])
def test_corrupted_file_decodes_or_raises_a_refusal(format_name):
    original, generator = np.frombuffer(encode_chirp(format_name, 0.2), np.uint8), np.random.default_rng(0)
    error_count = 0
    for trial in range(30):
        data = original[: generator.integers(16, len(original)) if trial % 2 else None].copy()
        data[generator.integers(12, min(len(data), 400), 6)] = generator.integers(0, 256, 6)
        try:
            assert np.isfinite(decode_audio(data.tobytes(), 16000)).all()
        except Refusal:
            error_count += 1
    assert error_count > 0


@pytest.mark.parametrize(("sample_count", "mel_bins"), [(1, 80), (16_321, 80), (31_999, 128), (32_000, 80)])
def test_log_mel_matches_transformers(sample_count, mel_bins):
    samples = np.random.default_rng(0).normal(0, 0.1, sample_count).astype(np.float32)
    extractor = transformers.WhisperFeatureExtractor(mel_bins, chunk_length=2)
    [expected] = extractor(samples, sampling_rate=16000).input_features
    actual = compute_log_mel(samples, AudioSettings(position_count=100, mel_bins=mel_bins))
    np.testing.assert_allclose(actual, expected.T, atol=1e-4)


def test_preview_is_the_mono_signal_that_the_model_reads():
    preview = create_media(encode_chirp("WAV")).build_preview(AudioSettings())
    with wave.open(io.BytesIO(preview.data)) as reader:
        assert (reader.getnchannels(), reader.getframerate()) == (1, 16000)
        samples = np.frombuffer(reader.readframes(20_000), np.int16) / 2**15
    np.testing.assert_allclose(samples[50:-50], 0.75 * create_chirp(1, 16000)[50:-50], atol=2e-3)


def test_bundled_clips_are_small_and_credited_as_synthetic():
    clips = list_samples("audio")
    assert sum(len(resolve_media(clip.name, "audio").data) for clip in clips) < 120_000
    assert all("synthetic" in clip.credit for clip in clips)
