"""Uploads and their privacy, and every endpoint on models that read a picture or sound."""

import hashlib
import logging
import sys
from contextlib import contextmanager

import numpy as np
import pytest

from streamglass.app.api.dispatch import dispatch_request
from streamglass.app.core.sessions import SESSION_COOKIE_NAME
from streamglass.app.http.dependencies import get_app_state
from streamglass.model.media.files import get_max_media_bytes, resolve_media
from tests.app.api.test_openapi import validate_response
from tests.app.helpers import EXAMPLE_REQUESTS, EXPERIMENT_FIELDS, MEDIA_REQUESTS, parse_error
from tests.support.pictures import create_random_image, encode_image, save_random_vit
from tests.support.speech import create_chirp, encode_audio, save_random_whisper

FILES = {"vit": encode_image(create_random_image()), "whisper": encode_audio([create_chirp(1, 16000)], 16000)}
SAMPLES = {"vit": "cat", "whisper": "train"}
TEXT_ONLY_ERRORS = dict.fromkeys(("heads", "edit"), "needs_text_model")
EXPECTED_ERRORS = {
    "whisper": TEXT_ONLY_ERRORS,
    "vit": TEXT_ONLY_ERRORS
    | dict.fromkeys(("leak", "sampling", "generate"), "needs_decoder")
    | {"loss": "needs_language_model", "spellings": "unknown_label"},
}


@pytest.fixture(scope="module")
def models_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("models")
    save_random_vit(directory / "vit")
    save_random_whisper(directory / "whisper")
    return directory


@pytest.fixture(scope="module")
def client(create_client, models_directory):
    """`max_tokens` is below the number of positions of both encoders."""
    return create_client(models=models_directory, max_tokens=20)


def upload_file(client, data):
    response = client.post("/api/media", files={"file": ("my-face.png", data)})
    assert response.status_code == 200, response.text
    return response.json()["id"]


@contextmanager
def use_session(client, cookie):
    """With `cookie` None, the client has no session."""
    cookies, client.cookies = client.cookies, {SESSION_COOKIE_NAME: cookie} if cookie else {}
    try:
        yield
    finally:
        client.cookies = cookies


def adapt_fields(model, name):
    """Return the example fields of the endpoint `name`, with names and indices that `model` has."""
    fields = EXPERIMENT_FIELDS[name] | (
        {"source": {"media": SAMPLES[model]}} if "source" in EXPERIMENT_FIELDS[name] else {}
    )
    if model == "vit":
        replacements = {"position": 0, "token": 1, "versus": 0, "index": [0, 1]}
        for key in {"station", "name"} & set(fields):
            replacements[key] = fields[key].replace("decoder", "encoder").replace("cross", "self")
        fields = {key: replacements.get(key, value) for key, value in fields.items()}
    return fields | ({"method": "occlusion"} if name == "saliency" else {})


@pytest.mark.parametrize("name", sorted(set(EXPERIMENT_FIELDS) - {"lesson-file/step"}))
@pytest.mark.parametrize("model", FILES)
def test_endpoint_succeeds_or_names_what_model_lacks(client, model, name):
    experiment = {"model": model, "media": upload_file(client, FILES[model])}
    if model == "whisper":
        experiment["target"] = " a b"
    response = client.post(f"/api/{name}", json={"experiment": experiment, **adapt_fields(model, name)})
    if code := EXPECTED_ERRORS[model].get(name):
        assert parse_error(response, 422)["code"] == code
    else:
        validate_response(response, "post", f"/api/{name}")
        assert b'{"error"' not in response.content


@pytest.mark.parametrize("model", FILES)
def test_endpoint_that_takes_model_does_not_crash(client, model):
    for path, body in EXAMPLE_REQUESTS.items():
        if isinstance(body, dict) and "model" in body and path != "/api/run":
            assert client.post(path, json=body | {"model": model}).status_code in (200, 422), path
    assert client.post("/api/cost", json={"model": model, "width": 64}).status_code == 200
    for path in ("/api/passages", "/api/merges", "/api/prompt-set"):
        error = parse_error(client.post(path, json=EXAMPLE_REQUESTS[path] | {"model": model}), 422)
        assert error["code"] == "needs_text_model"


@pytest.mark.parametrize("path", MEDIA_REQUESTS)
def test_media_response_conforms_to_schema(client, path):
    body = MEDIA_REQUESTS[path]
    validate_response(
        client.post(path, **{"files": {"file": FILES["vit"]}} if body is None else {"json": body}), "post", path
    )


def test_id_is_sha256_and_upload_runs_like_its_sample(client):

    data = resolve_media("cat", "image").data
    assert upload_file(client, data) == hashlib.sha256(data).hexdigest()
    uploaded, sample = (
        client.fetch_json("run", {"model": "vit", "media": name}) for name in (upload_file(client, data), "cat")
    )
    assert uploaded == sample
    assert uploaded["next"] != client.fetch_json("run", {"model": "vit", "media": "coffee"})["next"]


@pytest.mark.parametrize("other_cookie", ["b" * 32, None])
def test_other_session_gets_409_for_id_even_if_response_is_cached(client, other_cookie):
    with use_session(client, "a" * 32):
        media_id = upload_file(client, FILES["vit"])
        patch = {"source": {"media": media_id}, "name": "encoder.0.ffn.stream"}
        sample_experiment = {"model": "vit", "media": "cat"}
        requests = [
            ("run", {"model": "vit", "media": media_id}),
            ("run", sample_experiment | {"patches": [patch]}),
            ("compare", {"experiment": sample_experiment, "source": {"media": media_id}}),
            ("lens/grid", {"experiment": {"model": "vit", "media": media_id}}),
            ("preview", {"model": "vit", "media": media_id}),
        ]
        for endpoint, body in requests:
            client.fetch_json(endpoint, body)
    with use_session(client, other_cookie):
        for endpoint, body in requests:
            error = parse_error(client.post(f"/api/{endpoint}", json=body), 409)
            assert (error["code"], error["params"]) == ("media_missing", {"id": media_id})


def test_upload_gives_new_client_its_session(client):
    with use_session(client, None):
        client.fetch_json("run", {"model": "vit", "media": upload_file(client, FILES["vit"])})


def test_large_upload_opens_no_file_for_writing_and_is_not_logged(client, caplog):
    data = encode_image(create_random_image(size=(800, 700)), compress_level=0)
    assert len(data) > 1 << 20  # from this size, Starlette's parser spools to a temporary file
    client.fetch_json("run", {"model": "vit", "media": "cat"})  # imports write bytecode
    events, is_recording = [], True

    def record_event(event, arguments):
        if is_recording and (event.startswith("tempfile.") or (event == "open" and arguments[2] & 0b11)):
            events.append((event, arguments))

    sys.addaudithook(record_event)
    try:
        with caplog.at_level(logging.DEBUG):
            media_id = upload_file(client, data)
            client.fetch_json("run", {"model": "vit", "media": media_id})
            client.fetch_json("preview", {"model": "vit", "media": media_id})
    finally:
        is_recording = False
    assert events == []
    assert media_id not in caplog.text and "my-face" not in caplog.text


def test_oldest_upload_is_evicted_and_uploads_count_against_run_cache(create_client, models_directory):
    client = create_client(models=models_directory, memory=0.2)
    services = get_app_state(client.app).services
    ids = [upload_file(client, encode_image(create_random_image(seed=seed))) for seed in range(8)]
    assert client.post("/api/run", json={"model": "vit", "media": ids[0]}).status_code == 409
    for media_id in ids[-4:]:
        client.fetch_json("run", {"model": "vit", "media": media_id})
        client.fetch_json("run", {"model": "vit", "media": media_id, "positions": False})
    assert 0 < services.media.nbytes <= 10e6
    assert services.media.nbytes + services.run_cache._entries.currsize <= 20e6
    assert services.job_memory.reserved_bytes == 0


def test_declared_size_over_limit_is_rejected_before_body_is_read(client):
    def fail_on_read():
        raise AssertionError("The body was read.")
        yield

    headers = {"content-length": str(get_max_media_bytes() + 10**5), "content-type": "multipart/form-data; boundary=a"}
    response = client.post("/api/media", content=fail_on_read(), headers=headers)
    assert parse_error(response, 413)["code"] == "media_too_large"


@pytest.mark.parametrize(
    ("options", "code", "params"),
    [
        (
            {"files": {"file": encode_image(create_random_image(), "GIF")}},
            "unsupported_media_format",
            {"format": "GIF"},
        ),
        ({"files": {"file": b"\0\0\0\x18ftypheic\0\0\0\0mif1heic"}}, "unsupported_media_format", {"format": "HEIC"}),
        ({"files": {"file": b"%PDF-1.7\n\x00"}}, "unsupported_media_format", {"format": "PDF"}),
        ({"files": {"file": b""}}, "unknown_media_format", {}),
        ({"files": {"photo": FILES["vit"]}}, "bad_form", None),
        ({"files": [("file", FILES["vit"])] * 2}, "bad_form", None),
        ({"json": {}}, "bad_form", None),
        (
            {
                "content": b"--a\r\nContent-Disposition: form-data; name=file\r\n\r\nabc",
                "headers": {"content-type": "multipart/form-data; boundary=a"},
            },
            "bad_form",
            None,
        ),
        ({"content": b"abc", "headers": {"content-type": "multipart/form-data; boundary=a"}}, "bad_form", None),
    ],
)
def test_invalid_upload_is_rejected_with_its_cause(client, options, code, params):
    error = parse_error(client.post("/api/media", **options), 422)
    assert error["code"] == code
    assert params in (None, error["params"])
    assert get_app_state(client.app).services.job_memory.reserved_bytes == 0


@pytest.mark.parametrize(
    ("experiment", "code"),
    [
        ({"model": "vit", "text": "a cat"}, "needs_media"),
        ({"model": "vit", "media": "cat", "text": "a cat"}, "no_use_for"),
        ({"model": "tiny-gpt", "media": "cat"}, "no_use_for"),
        ({"model": "vit", "media": "train"}, "needs_image"),
        ({"model": "whisper", "media": "cat"}, "needs_audio"),
        ({"model": "vit", "media": "model/media/samples/cat.jpg"}, "unknown_sample"),  # a request names no path
        (
            {
                "model": "vit",
                "media": "cat",
                "steering": [{"name": "encoder.0.ffn.stream", "positive": ["a"], "negative": ["b"]}],
            },
            "needs_text_model",
        ),
    ],
)
def test_input_that_model_cannot_read_is_rejected(client, experiment, code):
    assert parse_error(client.post("/api/run", json=experiment), 422)["code"] == code


def test_lesson_step_accepts_sample_but_not_upload(client):
    body = {"title": "A step", "experiment": {"model": "vit", "media": "cat"}}
    assert "media: cat" in client.fetch_json("lesson-file/step", body)["source"]
    body["experiment"]["media"] = upload_file(client, FILES["vit"])
    assert parse_error(client.post("/api/lesson-file/step", json=body), 422)["code"] == "upload_in_lesson"


def test_second_clip_does_not_reuse_encoder_of_first(client, create_client, models_directory):
    fresh_client = create_client(models=models_directory)
    client.fetch_json("run", {"model": "whisper", "media": "name", "language": "en"})
    second = {"model": "whisper", "media": "apples", "language": "en"}
    actual, expected = (
        item.query_experiment("tensor", second, name="logits")["values"] for item in (client, fresh_client)
    )
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_dispatcher_keeps_upload_between_calls(client):
    services = get_app_state(client.app).services
    media_id = hashlib.sha256(FILES["vit"]).hexdigest()
    assert dispatch_request("api/media", FILES["vit"], services=services).status_code == 200
    assert dispatch_request("api/run", {"model": "vit", "media": media_id}, services=services).status_code == 200


@pytest.mark.parametrize("command", ["pip install", "uv tool install"])
def test_missing_library_error_names_install_command(client, monkeypatch, tmp_path, command):
    if command.startswith("uv"):
        (tmp_path / "uv-receipt.toml").touch()
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setitem(sys.modules, "av", None)
    error = parse_error(client.post("/api/media", files={"file": FILES["whisper"]}), 422)
    assert f"run: {command} " in error["detail"] and "streamglass[media]" in error["detail"]
