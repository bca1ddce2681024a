"""Whisper against transformers, from the same sound file."""

import dataclasses
import shutil

import numpy as np
import pytest
import transformers

from streamglass.model import Experiment, Refusal, analysis, load
from streamglass.model.analysis.speech_alignment import find_attended_interval
from streamglass.model.checkpoints.architectures.whisper import WhisperArchitecture
from streamglass.model.generation.decoding import generate
from streamglass.model.kernels import ops
from streamglass.model.kernels.gradients import value_and_grad
from streamglass.model.media.audio_decoding import decode_audio
from streamglass.model.media.files import list_samples, resolve_media
from streamglass.model.registry.catalog import CATALOG
from streamglass.model.runs.execution import execute_runs
from tests.support.explanation_formulas import compute_expected_fields
from tests.support.parity import INTERVENTION_BUILDERS, compute_max_errors
from tests.support.random_checkpoints import update_json_file
from tests.support.speech import ALIGNMENT_HEADS, encode_audio, save_random_whisper
from tests.support.speech_parity import SpeechReference

TARGET = " the cat sat on the mat"
CROSS_ABLATION = {"station": "decoder.1.cross_attn", "head": 2}


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return save_random_whisper(tmp_path_factory.mktemp("whisper"))


@pytest.fixture(scope="module")
def model(directory):
    return load(directory)


@pytest.fixture(scope="module")
def reference(directory):
    return SpeechReference(directory)


def transcribe(run, max_tokens):
    return run.token_ids["decoder"] + [token["id"] for token in generate(run, max_tokens)]


@pytest.mark.parametrize("case", INTERVENTION_BUILDERS)
def test_every_sublayer_matches_transformers(model, reference, case):
    run = model.run(media="train", target=TARGET, **INTERVENTION_BUILDERS[case](model.config))
    errors = compute_max_errors(run, reference.compute_tensors(run))
    assert errors.keys() == {"stream", "write", "pattern", "act", "probs"}
    assert max(errors.values()) < 1e-3, errors


@pytest.mark.parametrize("language", [None, "ca"])
def test_greedy_transcript_matches_transformers(model, reference, language):
    run = model.run(media="casa", language=language)
    ids = transcribe(run, 20)
    assert ids == reference.transcribe(run, 20, language)
    assert ids[1] != model.vocabulary.find_token_id("<|en|>"), "the placeholder would pass without detection"
    unsuppressed_ids = model.run(media="casa", language=language, continuation=ids[4:-1])["logits"][3:].argmax(-1)
    assert list(unsuppressed_ids) != ids[4:], "the test needs a suppressed token that would win"


def test_ablated_transcript_matches_transformers(model, reference):
    run = model.run(media="casa", language="es", ablations=[CROSS_ABLATION])
    assert transcribe(run, 20) == reference.transcribe(run, 20, "es")


def test_english_only_model_has_no_language_token(tmp_path):
    model = load(save_random_whisper(tmp_path, is_multilingual=False))
    run = model.run(media="name")
    assert transcribe(run, 8) == SpeechReference(tmp_path).transcribe(run, 8)
    with pytest.raises(Refusal, match="language"):
        model.run(media="name", language="en")


def test_language_field_is_validated(model):
    with pytest.raises(Refusal, match="ca, en, es, fr, zh"):
        model.run(media="name", language="xx")
    with pytest.raises(Refusal, match="language"):
        load("lesson").run("me gusta", language="es")


def test_target_with_a_start_token_replaces_the_forced_tokens(model):
    tokens = ["<|startoftranscript|>", "<|zh|>", "<|translate|>"]
    assert [token["text"] for token in model.run(media="name", target="".join(tokens)).tokens["decoder"]] == tokens


def test_interventions_keep_the_language_that_the_baseline_detects(model):
    baseline = model.run(media="casa", target=TARGET)
    assert model.run(media="casa", target=TARGET, positions=False).token_ids == baseline.token_ids
    name, source = "decoder.1.ffn.stream", {"media": "casa", "target": TARGET}
    patched = model.run(media="name", target=TARGET, patches=[{"source": source, "name": name}])
    np.testing.assert_allclose(patched[name], baseline[name], atol=1e-4)


@pytest.mark.parametrize("fields", [{"target": TARGET}, {"language": "zh"}, {"ablations": [CROSS_ABLATION]}], ids=str)
def test_unchanged_clip_shares_its_encoder(model, fields):
    options = {"compact": True, "extendable": True}
    earlier_runs = execute_runs(model, [Experiment(model="", media=name) for name in ("casa", "name")], **options)
    [run] = execute_runs(model, [Experiment(model="", media="casa", **fields)], earlier_runs=earlier_runs, **options)
    assert run.tensors["encoder.out"] is earlier_runs[0].tensors["encoder.out"]
    np.testing.assert_allclose(run["probs"], model.run(media="casa", **fields)["probs"], atol=1e-5)


@pytest.mark.parametrize(
    ("head", "ablations", "expected_heads"),
    [(None, [], ALIGNMENT_HEADS), (None, [CROSS_ABLATION], ALIGNMENT_HEADS[:1]), ((1, 3), [], [[1, 3]])],
)
def test_alignment_has_the_cross_attention_of_transformers(model, reference, head, ablations, expected_heads):
    fields = {"media": "name", "target": TARGET, "ablations": ablations}
    [run] = execute_runs(model, [Experiment(model="", **fields)], compact=True, extendable=True)
    result = analysis.complete(analysis.align_transcript(run, head))
    assert [word["text"] for word in result["words"][:5]] == [" the", " cat", " sat", " on", " the"]
    tensors = reference.compute_tensors(model.run(continuation=result["ids"][run.token_counts["decoder"] :], **fields))
    pattern = np.mean([tensors[f"decoder.{block}.cross_attn.pattern"][index] for block, index in expected_heads], 0)
    sound_count = 99  # 1.96 seconds
    assert result["attention"]["shape"] == [len(result["words"]), sound_count]
    for word in result["words"]:
        weights = pattern[word["start"] - 1 : word["stop"] - 1].mean(0)
        expected = weights[:sound_count].max(), weights[sound_count:].sum()
        assert (word["peak"], word["padding_weight"]) == pytest.approx(expected, abs=1e-4)


def test_attended_interval_matches_exhaustive_search():
    for weights in np.random.default_rng(0).dirichlet(np.full(12, 0.3), 50):
        intervals = [range(start, stop) for stop in range(1, 13) for start in range(stop)]
        assert find_attended_interval(weights) == max(intervals, key=lambda item: (weights[item] - 1 / 12).sum())


def test_attended_interval_does_not_grow_with_the_length_of_the_sound():
    weights = np.concatenate([np.full(10, 0.05), np.full(140, 0.002), np.zeros(1350)])
    assert find_attended_interval(weights) == find_attended_interval(weights[:150]) == range(10)


def test_convolution_tensors_are_explained_by_their_inputs(model):
    run = model.run(media="name")
    for part in ("conv1_windows", "conv1", "conv1_act", "conv2_windows", "conv2", "token"):
        name = f"encoder.embed.{part}"
        for index in ([0, 0], [7, 11], [len(run[name]) - 1, 29]):
            step = analysis.explain(run, name, index)
            assert run[name][*index] == pytest.approx(
                compute_expected_fields(step, index, run.config)["value"], abs=1e-4
            )
    step = analysis.explain(run, "encoder.embed.mel", [50, 3])
    frequencies = transformers.audio_utils.mel_to_hertz(np.linspace(0, 45.2456, 22), "slaney")
    assert (step["seconds"], step["frequency"]) == pytest.approx((0.5, frequencies[4]), rel=1e-4)


@pytest.mark.parametrize(("row_count", "stride"), [(5, 1), (6, 2), (7, 2)])
def test_gather_windows_gradient_is_its_adjoint(row_count, stride):
    generator = np.random.default_rng(0)
    x, direction = generator.normal(size=(2, 2, row_count, 4))
    cotangent = generator.normal(size=ops.gather_windows(x, 3, stride).shape)
    _, gradient = value_and_grad(lambda x: (ops.gather_windows(x, 3, stride) * cotangent).sum())(x)
    assert (gradient * direction).sum() == pytest.approx((ops.gather_windows(direction, 3, stride) * cotangent).sum())


@pytest.mark.parametrize(
    ("filename", "updates", "expected_text"),
    [
        ("config.json", {"scale_embedding": True}, "scale_embedding"),
        ("config.json", {"encoder_ffn_dim": 64}, "FFN width"),
        ("config.json", {"architectures": ["WhisperForAudioClassification"]}, "architectures"),
        ("preprocessor_config.json", {"feature_size": 80}, "feature_size"),
        ("preprocessor_config.json", {"hop_length": 100}, "hop_length"),
        ("preprocessor_config.json", {"dither": 0.1}, "dither"),
        ("generation_config.json", {"alignment_heads": [[2, 0]]}, "alignment head"),
        ("generation_config.json", {"no_timestamps_token_id": 9999}, "no token 9999"),
        ("generation_config.json", {"no_timestamps_token_id": None}, "no_timestamps_token_id"),
    ],
)
def test_loader_rejects_an_unsupported_setting(directory, tmp_path, filename, updates, expected_text):
    copy = shutil.copytree(directory, tmp_path / "model")
    update_json_file(copy / filename, **updates)
    with pytest.raises(Refusal, match=expected_text):
        load(copy)


def test_every_config_key_is_honored_rejected_or_inert():
    base_keys = {field.name for field in dataclasses.fields(transformers.PreTrainedConfig)}
    keys = {field.name for field in dataclasses.fields(transformers.WhisperConfig)} - base_keys
    keys -= {*WhisperArchitecture.model_fields, *WhisperArchitecture.fixed_settings}
    training_keys = {key for key in keys if "drop" in key or key.startswith("mask_")} | {
        "init_std",
        "apply_spec_augment",
    }
    assert keys - training_keys == {
        "use_cache", "pad_token_id", "bos_token_id", "median_filter_width",
        "suppress_tokens", "begin_suppress_tokens",  # read from generation_config.json
        "use_weighted_layer_sum", "classifier_proj_size",  # of the classifier, which is rejected
    }  # fmt: skip
    defaults = WhisperArchitecture(**transformers.WhisperConfig().to_dict())
    assert WhisperArchitecture().model_dump() == defaults.model_dump()


@pytest.fixture(scope="module")
def whisper_tiny():
    model = load("whisper-tiny")
    return model, SpeechReference(CATALOG["whisper-tiny"].find_cached_directory())


@pytest.mark.parity
@pytest.mark.parametrize("clip", list_samples("audio"), ids=lambda clip: clip.name)
def test_whisper_tiny_matches_transformers(whisper_tiny, clip):
    model, reference = whisper_tiny
    run = model.run(media=clip.name)
    ids = transcribe(run, 40)
    assert ids == reference.transcribe(run, 40)
    assert model.vocabulary.decode(ids[4:-1]) == clip.transcript
    run = model.run(media=clip.name, continuation=ids[4:])
    errors = compute_max_errors(run, reference.compute_tensors(run))
    print(clip.name, errors)
    assert errors["probs"] < 1e-3


@pytest.mark.parity
def test_whisper_tiny_matches_transformers_on_a_long_recording_with_interventions(whisper_tiny):
    model, reference = whisper_tiny
    clips = [decode_audio(resolve_media(name, "audio").data, 48000) for name in ("train", "apples", "name", "casa") * 2]
    data = encode_audio([np.concatenate(clips)], 48000, "webm", "libopus", is_streamed=True)
    fields = {"media": data, "language": "en", "ablations": [{"station": "decoder.3.cross_attn", "head": 0}]}
    run = model.run(**fields)
    ids = transcribe(run, 100)
    assert ids == reference.transcribe(run, 100, "en")
    assert len(ids) > 25
    run = model.run(continuation=ids[4:], **fields)
    errors = compute_max_errors(run, reference.compute_tensors(run))
    print(len(ids), errors)
    assert errors["probs"] < 1e-3


@pytest.mark.parity
def test_whisper_tiny_does_what_its_examples_say(whisper_tiny):
    model, _ = whisper_tiny
    heads = [
        {"station": f"decoder.{block}.cross_attn", "head": head} for block, head in model.config.media.alignment_heads
    ]
    assert model.generate(media="apples", ablations=heads[:1])["text"] == " I 8 8 apples by the sea."
    assert model.generate(media="train", ablations=heads)["text"] == " The train will have to be on the train."
