"""A speech model over HTTP, against the Python interface that test_whisper.py compares with transformers."""

import numpy as np
import pytest

from streamglass.model import load
from tests.app.helpers import LESSON_EXPERIMENT, parse_error
from tests.support.speech import create_chirp, encode_audio, save_random_whisper

ABLATIONS = [{"station": "encoder.1.self_attn", "head": 0}, {"station": "decoder.0.cross_attn", "head": 1}]


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return save_random_whisper(tmp_path_factory.mktemp("models") / "whisper", max_target_positions=16)


@pytest.fixture(scope="module")
def client(create_client, directory):
    return create_client(models=directory.parent)


@pytest.mark.parametrize(
    "fields", [{}, {"language": "fr", "ablations": ABLATIONS}, {"ablations": ABLATIONS[1:]}], ids=str
)
def test_stepping_through_an_upload_gives_the_transcript_of_python(client, directory, fields):
    data = encode_audio([create_chirp(1, 48000)], 48000, "ogg", "libopus")
    media = client.post("/api/media", files={"file": ("voice.ogg", data)}).json()["id"]
    experiment, model, ids = {"model": "whisper", "media": media, **fields}, load(directory), []
    expected = model.generate(media=data, **fields)
    assert client.query_experiment("alignment", experiment)["text"] == expected["text"]
    for token in expected["tokens"][:5]:
        report = client.query_experiment("sampling", experiment | {"continuation": ids})
        assert report["pick"]["id"] == token["id"]
        ids = [*ids, token["id"]]
    probs = client.query_experiment("tensor", experiment | {"continuation": ids}, name="probs")["values"]
    np.testing.assert_allclose(probs, model.run(media=data, continuation=ids, **fields)["probs"], atol=1e-4)


def test_sampling_excludes_suppressed_tokens(client, directory):
    tokens = load(directory).vocabulary.transcription
    suppressed_ids = {*tokens.suppressed_ids, *tokens.first_suppressed_ids}
    report = client.query_experiment("sampling", {"model": "whisper", "media": "name"}, temperature=5.0)
    assert suppressed_ids.isdisjoint(candidate["id"] for candidate in report["candidates"])
    assert report["kept"] == len(set(range(load(directory).config.vocabulary)) - suppressed_ids)


@pytest.mark.parametrize(
    ("body", "expected_code"),
    [
        ({"experiment": LESSON_EXPERIMENT}, "needs_speech_model"),
        ({"experiment": {"model": "whisper", "media": "name"}, "head": [2, 0]}, "out_of_range"),
        ({"experiment": {"model": "whisper", "media": "name"}, "head": [0, -1]}, "out_of_range"),
        ({"experiment": {"model": "whisper", "media": "name", "language": "Spanish"}}, "unknown_spoken_language"),
    ],
)
def test_alignment_rejects_an_invalid_request(client, body, expected_code):
    assert parse_error(client.post("/api/alignment", json=body), 422)["code"] == expected_code
