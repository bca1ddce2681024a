"""Audio files made in memory, a small random Whisper checkpoint, and transformers' results for a sound file."""

import io
import json
from pathlib import Path

import av
import numpy as np

from tests.support.random_checkpoints import TOKENIZER_BUILDERS

LANGUAGES = ("en", "es", "zh", "ca", "fr")
FORCED_TOKENS = ["startoftranscript", *LANGUAGES, "translate", "transcribe", "notimestamps"]
RANDOM_MODEL_SECONDS = 4  # more than any bundled clip
ALIGNMENT_HEADS = [[0, 1], [1, 2]]


class UnseekableBuffer(io.BytesIO):
    """A muxer cannot go back to write the duration, as in a browser's recording."""

    def seekable(self):
        return False


def create_chirp(seconds, sample_rate):
    times = np.arange(round(seconds * sample_rate)) / sample_rate
    return (0.5 * np.sin(2 * np.pi * (200 * times + 300 * times**2))).astype(np.float32)


def encode_audio(channels, sample_rate, container="wav", codec="pcm_s16le", *, is_streamed=False, options=None):
    """Return a file of `channels`, a list of one or two arrays of samples."""
    buffer, layout = UnseekableBuffer() if is_streamed else io.BytesIO(), ("mono", "stereo")[len(channels) - 1]
    with av.open(buffer, "w", format=container, options=options or {}) as output:
        stream = output.add_stream(codec, rate=sample_rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(np.stack(channels), format="fltp", layout=layout)
        frame.sample_rate, frame.pts = sample_rate, 0
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return buffer.getvalue()


def decode_reference_samples(data):
    """Decode a mono file at 16 kHz by FFmpeg's defaults, as transformers' pipeline does."""
    resampler = av.AudioResampler("flt", "mono", 16000)
    with av.open(io.BytesIO(data)) as container:
        frames = [*container.decode(audio=0), None]
    return np.concatenate([item.to_ndarray()[0] for frame in frames for item in resampler.resample(frame)])


def save_random_whisper(directory, *, is_multilingual=True, **config_overrides):
    """Save two blocks of four heads per stack, which read `RANDOM_MODEL_SECONDS` of sound. Return `directory`."""
    import torch  # slow to import
    import transformers

    tokenizer = TOKENIZER_BUILDERS["gpt2"]()
    tokenizer.add_special_tokens([f"<|{name}|>" for name in FORCED_TOKENS])
    ids = {name: tokenizer.token_to_id(f"<|{name}|>") for name in FORCED_TOKENS}
    token_settings = dict.fromkeys(("pad_token_id", "bos_token_id", "eos_token_id"), 0)
    token_settings["decoder_start_token_id"] = ids["startoftranscript"]
    sizes = {"layers": 2, "attention_heads": 4, "ffn_dim": 48}
    settings = {f"{stack}_{key}": size for stack in ("encoder", "decoder") for key, size in sizes.items()}
    settings |= {"vocab_size": tokenizer.get_vocab_size(), "d_model": 32, "num_mel_bins": 20}
    settings |= {"max_source_positions": 50 * RANDOM_MODEL_SECONDS, "max_target_positions": 48}
    config = transformers.WhisperConfig(**settings | token_settings | config_overrides)
    model, generator = transformers.WhisperForConditionalGeneration(config), torch.Generator().manual_seed(0)
    for name, weight in model.named_parameters():
        is_gain = weight.ndim == 1 and name.endswith("weight")
        weight.data = is_gain + 0.25 * torch.randn(weight.shape, generator=generator)
    transformers.logging.disable_progress_bar()
    model.save_pretrained(directory)
    transformers.WhisperFeatureExtractor(20, chunk_length=RANDOM_MODEL_SECONDS).save_pretrained(directory)
    tokenizer.save(str(Path(directory, "tokenizer.json")))

    generation = token_settings | {
        "no_timestamps_token_id": ids["notimestamps"],
        "suppress_tokens": [*range(1, 200, 2), *ids.values()],
        "begin_suppress_tokens": list(range(0, 300, 2)),
        "alignment_heads": ALIGNMENT_HEADS,
        "is_multilingual": is_multilingual,
    }
    if is_multilingual:
        generation["lang_to_id"] = {f"<|{code}|>": ids[code] for code in LANGUAGES}
        generation["task_to_id"] = {task: ids[task] for task in ("transcribe", "translate")}
    Path(directory, "generation_config.json").write_text(json.dumps(generation))
    return directory
