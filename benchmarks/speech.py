"""The Whisper workloads of the `media` benchmark. Both libraries start from the same M4A file."""

from collections.abc import Iterator
from typing import Any

import torch
import transformers

from streamglass.model.media.audio_decoding import decode_audio
from streamglass.model.media.files import find_sample, resolve_media
from streamglass.model.registry.catalog import CATALOG
from tests.support.speech import decode_reference_samples, encode_audio

from .client import BenchmarkClient
from .timing import measure_peer_row

MODEL_ID, SAMPLE_NAME = "whisper-tiny", "train"
FORCED_TOKENS = "<|startoftranscript|><|en|><|transcribe|><|notimestamps|>"
PHONE_SAMPLE_RATE = 48000
REPETITION_COUNT = 3


def measure_whisper(client: BenchmarkClient) -> Iterator[list[str]]:
    directory, sample = CATALOG[MODEL_ID].find_cached_directory(), find_sample(SAMPLE_NAME)
    assert directory and sample, f"{MODEL_ID} is not in the Hugging Face cache"
    processor = transformers.WhisperProcessor.from_pretrained(directory)
    peer = transformers.WhisperForConditionalGeneration.from_pretrained(directory, attn_implementation="eager")
    decoder_ids = torch.tensor(
        [processor.tokenizer.encode(f"{FORCED_TOKENS}{sample.transcript}", add_special_tokens=False)]
    )
    samples = decode_audio(resolve_media(SAMPLE_NAME, "audio").data, PHONE_SAMPLE_RATE)
    files = [encode_audio([samples[index:]], PHONE_SAMPLE_RATE, "ipod", "aac") for index in range(REPETITION_COUNT)]
    recording_options = {"output_attentions": True, "output_hidden_states": True}

    def extract_features(data: bytes) -> torch.Tensor:
        return processor(decode_reference_samples(data), sampling_rate=16000, return_tensors="pt").input_features

    @torch.inference_mode()
    def run_peer(**inputs: Any) -> object:
        """An intervention in transformers is a hook, which takes no measurable time."""
        return peer(decoder_input_ids=decoder_ids, **inputs, **recording_options).logits[0, -1].softmax(-1)

    def run_experiment(media: str, **fields: Any) -> object:
        return client.fetch_json("run", {"model": MODEL_ID, "media": media, "target": sample.transcript, **fields})

    yield measure_peer_row(
        f"`{MODEL_ID}`, upload and run",
        lambda data: run_experiment(client.upload_media(data)),
        lambda data: run_peer(input_features=extract_features(data)),
        files,
    )
    media, features = client.upload_media(files[-1]), extract_features(files[-1])
    with torch.inference_mode():
        encoder_outputs = peer.get_encoder()(features)
    workloads = (
        ("a head off in decoder block 0", "decoder.0.cross_attn", {"input_features": features}),
        (
            "the same, if transformers is given its encoder's output",
            "decoder.0.self_attn",
            {"encoder_outputs": encoder_outputs},
        ),
        ("a head off in encoder block 2", "encoder.2.self_attn", {"input_features": features}),
    )
    for label, sublayer, inputs in workloads:
        yield measure_peer_row(
            f"`{MODEL_ID}`, {label}",
            lambda ablation: run_experiment(media, ablations=[ablation]),
            lambda _, inputs=inputs: run_peer(**inputs),
            [{"station": sublayer, "head": head} for head in range(REPETITION_COUNT)],
        )
    yield measure_peer_row(
        f"`{MODEL_ID}`, the aligned transcript with a head off",
        lambda ablations: client.fetch_json(
            "alignment", {"experiment": {"model": MODEL_ID, "media": media, "ablations": ablations}}
        ),
        lambda _: peer.generate(features, language="en", return_dict_in_generate=True, **recording_options),
        [[{"station": "decoder.3.cross_attn", "head": head}] for head in range(REPETITION_COUNT)],
    )
