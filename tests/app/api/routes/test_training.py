"""/api/train, and the lifecycle of a trained model."""

import io
import json
import os
import re
import shutil
import zipfile
from contextlib import ExitStack
from urllib.parse import quote

import httpx2
import pytest

from streamglass.app.services.trainings import MAX_CONCURRENT_TRAININGS
from streamglass.model.training.corpus import MAX_CORPUS_BYTES
from streamglass.model.training.samples import generate_sample_text
from tests.app.helpers import SHORT_TRAINING_OPTIONS, TRAINING_TEXT, parse_error, parse_json_lines, wait_until
from tests.support.sample_texts import CZECH
from tests.support.servers import OPERATOR_HEADERS, run_server_thread

SHORT_TRAINING = {"text": TRAINING_TEXT, **SHORT_TRAINING_OPTIONS}
LONG_TRAINING = {"text": generate_sample_text("en").text, "size": "small", "seconds": 600}
SHARED_SERVER_SETTINGS = {"host": "0.0.0.0", "training": True}


@pytest.fixture
def live_client():
    with run_server_thread() as url, httpx2.Client(base_url=url, timeout=120, trust_env=False) as client:
        yield client


def train_model(client):
    return parse_json_lines(client.post("/api/train", json=SHORT_TRAINING))[-1]["result"]


def train_on_upload(client, filename, content):
    response = client.post("/api/train", files={"file": (filename, content)}, data=SHORT_TRAINING_OPTIONS)
    return parse_json_lines(response)[-1]["result"]


def list_trained_ids(client):
    """Return the ids of the session's trained models, and assert that both endpoints list the same ones."""
    model_ids = [model["id"] for model in client.get("/api/models").json() if model["origin"] == "trained"]
    assert [model["id"] for model in client.get("/api/train").json()["models"]] == model_ids
    return model_ids


def fetch_predictions(client, model_id):
    return client.fetch_json("run", {"model": model_id, "text": "el gat 猫"})["next"]


def test_training_reports_ids_plan_evaluations_and_result(client):
    response = client.post("/api/train", json=SHORT_TRAINING | {"title": "<b>"})
    ids, plan_line, *progress_lines, last_line = parse_json_lines(response)
    plan, result = plan_line["plan"], last_line["result"]
    evaluations = [line for line in progress_lines if "sample" in line]
    assert ids == {"model": result["model"], "untrained": result["untrained"]}
    assert (plan["characters"], plan["held_out"]) == (1500, 150)
    assert [evaluation["step"] for evaluation in evaluations] == [0, 3]
    assert result["validation_loss"] < evaluations[0]["validation_loss"]
    assert 0 < result["count_model_loss"] < plan["even_guess"]
    assert client.get(f"/api/models/{result['model']}").json()["title"] == "<b>"
    untrained_loss, trained_loss = (
        client.query_experiment("loss", {"model": ids[key], "text": TRAINING_TEXT[:60]})["mean"]
        for key in ("untrained", "model")
    )
    assert trained_loss < untrained_loss


def test_uploaded_file_trains_same_model_as_its_text(client):
    result = train_on_upload(client, "contes.txt", TRAINING_TEXT.replace("\n", "\r\n").encode("cp1252"))
    assert result["encoding"] == "cp1252"
    assert fetch_predictions(client, result["model"]) == fetch_predictions(client, train_model(client)["model"])
    assert client.get(f"/api/models/{result['model']}").json()["title"] == "contes.txt"


@pytest.mark.parametrize(
    ("request_options", "status", "code"),
    [
        ({"json": {"text": ""}}, 422, "empty_training_text"),
        ({"json": {"text": "too short"}}, 422, "training_text_too_short"),
        ({"json": {"text": "é" * (MAX_CORPUS_BYTES // 2 + 1)}}, 413, "training_text_too_long"),
        ({"json": {"text": TRAINING_TEXT, "seconds": 601}}, 422, "invalid_request"),
        ({"json": {"text": TRAINING_TEXT, "seconds": True}}, 422, "invalid_request"),
        ({"json": {"text": TRAINING_TEXT, "size": "huge"}}, 422, "invalid_request"),
        ({"json": {"text": TRAINING_TEXT, "epochs": 3}}, 422, "unknown_field"),
        ({"json": {"text": TRAINING_TEXT, "encoding": "cp1252"}}, 422, "encoding_needs_file"),
        ({"files": {"file": ("a.txt", TRAINING_TEXT)}, "data": {"encoding": "zlib"}}, 422, "unknown_encoding"),
        ({"json": {}}, 422, "invalid_request"),
        ({"content": b'{"text": "\\ud800"}'}, 422, "not_json"),
        ({"content": b"\xff"}, 422, "not_json"),
        ({"files": {"file": ("a.pdf", b"%PDF-1.4 " * 99)}}, 422, "document_file"),
        ({"files": {"file": ("a.txt", b"")}}, 422, "empty_training_text"),
        ({"files": {"file": ("a.txt", TRAINING_TEXT)}, "data": {"text": TRAINING_TEXT}}, 422, "text_or_file"),
        ({"files": {"file": ("a.txt", TRAINING_TEXT)}, "data": {"seconds": "nan"}}, 422, "invalid_request"),
        ({"files": {"text": ("a.txt", TRAINING_TEXT)}}, 422, "invalid_request"),
        ({"content": b"x", "headers": {"content-type": "multipart/form-data"}}, 422, "bad_form"),
        ({"content": b"broken", "headers": {"content-type": "multipart/form-data; boundary=b"}}, 422, "bad_form"),
        ({"json": {"text": TRAINING_TEXT}, "headers": {"x-forwarded-for": "192.0.2.1"}}, 403, "training_off"),
        ({"json": {"text": TRAINING_TEXT}, "headers": {"origin": "https://other.example"}}, 403, "other_site"),
    ],
)
def test_invalid_training_request_gets_error_status(client, request_options, status, code):
    assert parse_error(client.post("/api/train", **request_options), status)["code"] == code


@pytest.mark.parametrize("settings", [{"host": "0.0.0.0"}, {"public_url": "https://a.example"}, {"training": False}])
def test_training_is_disabled_on_shared_server_or_by_setting(create_client, settings):
    client = create_client(**settings)
    assert client.get("/api/train").json()["allowed"] is False
    assert client.post("/api/train", json={"text": TRAINING_TEXT}).status_code == 403


def test_model_survives_restart_and_its_archive_is_valid_for_models_option(create_client, tmp_path):
    client = create_client(data=tmp_path / "data")
    model_id = train_model(client)["model"]
    restarted_client = create_client(data=tmp_path / "data")
    restarted_client.headers.update(OPERATOR_HEADERS)  # it has no cookie, but the operator owns every model
    assert list_trained_ids(restarted_client) == [model_id]
    with zipfile.ZipFile(io.BytesIO(restarted_client.get(f"/api/models/{model_id}/archive").content)) as archive:
        filenames = {name.rpartition("/")[2] for name in archive.namelist()}
        assert filenames == {"config.json", "model.safetensors", "tokenizer.json"}
        archive.extractall(tmp_path / "models")
    expected = fetch_predictions(client, model_id)
    assert fetch_predictions(restarted_client, model_id) == expected
    assert fetch_predictions(create_client(models=tmp_path / "models"), model_id) == expected


def test_shared_server_lets_any_session_run_model_but_only_owner_list_or_delete_it(create_client, tmp_path):
    owner, other = (create_client(data=tmp_path, **SHARED_SERVER_SETTINGS) for _ in range(2))
    result, other_model_id = train_model(owner), train_model(other)["model"]
    model_id = result["model"]
    assert re.fullmatch("trained-[0-9a-f]{32}", model_id)
    assert (list_trained_ids(owner), list_trained_ids(other)) == ([model_id], [other_model_id])
    assert model_id not in other.get("/api/models/unknown").text
    assert fetch_predictions(other, model_id) == fetch_predictions(owner, model_id)
    for requested_id in (model_id, result["untrained"]):
        assert other.delete(f"/api/models/{requested_id}").json()["code"] == "not_yours"
    other.cookies.clear()
    assert (list_trained_ids(other), other.delete(f"/api/models/{model_id}").status_code) == ([], 403)

    assert owner.delete(f"/api/models/{model_id}").status_code == 204
    for requested_id in (model_id, result["untrained"]):
        assert other.post("/api/run", json={"model": requested_id, "text": "a"}).status_code == 404
    assert [path.name for path in (tmp_path / "trained").iterdir()] == [other_model_id]


def test_delete_archive_and_stop_require_trained_model(client):
    assert client.delete("/api/models/lesson").json()["code"] == "not_trained"
    assert client.get("/api/models/lesson/archive").json()["code"] == "not_trained"
    assert client.post("/api/train/unknown/stop").status_code == 404


def test_exhausted_quota_rejects_training_and_deletes_nothing(create_client, tmp_path):
    client = create_client(data=tmp_path, quota=0.0006)
    model_id = train_model(client)["model"]
    assert parse_error(client.post("/api/train", json=SHORT_TRAINING), 413)["code"] == "quota_full"
    assert list_trained_ids(client) == [model_id]
    assert 300_000 < sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file()) < 600_000
    client.delete(f"/api/models/{model_id}")
    assert [train_model(client)["model"]] == list_trained_ids(client)


def test_session_quota_rejects_only_that_session(create_client, tmp_path):
    client, other = (create_client(data=tmp_path, quota=0.003, **SHARED_SERVER_SETTINGS) for _ in range(2))
    model_id = train_model(client)["model"]  # more than a tenth of the 3 MB
    error = parse_error(client.post("/api/train", json=SHORT_TRAINING), 413)
    assert (error["code"], error["params"]) == ("share_full", {"share": 0.3})
    assert [train_model(other)["model"]] == list_trained_ids(other)
    client.delete(f"/api/models/{model_id}")
    assert [train_model(client)["model"]] == list_trained_ids(client)


def test_model_ids_and_upload_filenames_cannot_escape_data_directory(create_client, tmp_path):
    client = create_client(data=tmp_path / "data")
    model_id = train_on_upload(client, "../../../escaped.txt", TRAINING_TEXT)["model"]
    assert [path.name for path in tmp_path.iterdir()] == ["data"]
    assert not list(tmp_path.rglob("*escaped*"))

    outside = shutil.copytree(tmp_path / "data" / "trained" / model_id, tmp_path / "outside")
    for requested_id in (str(outside), "../../outside", f"{model_id}/../../../outside", f"{model_id}/untrained", ".."):
        path = "/api/models/" + quote(requested_id, safe="").replace(".", "%2E")
        assert client.post("/api/run", json={"model": requested_id, "text": "a"}).status_code == 404
        assert client.get(f"{path}/archive").status_code == client.delete(path).status_code == 404
    assert (outside / "config.json").is_file()


def test_unwritable_data_directory_is_rejected_before_training(create_client, tmp_path):
    (tmp_path / "file").touch()
    response = create_client(data=tmp_path / "file").post("/api/train", json={"text": TRAINING_TEXT})
    assert response.json()["code"] == "cannot_write"


def test_stale_staging_directories_are_removed_and_damaged_model_is_deletable(create_client, tmp_path):
    root = tmp_path / "trained"
    stale, recent, damaged = (root / name for name in (".unfinished-1", ".unfinished-2", f"trained-{0:032}"))
    for directory in (stale, recent, damaged):
        directory.mkdir(parents=True)
    os.utime(stale, (0, 0))
    client = create_client(data=tmp_path)
    client.headers.update(OPERATOR_HEADERS)  # the damaged model has no owner file
    assert list_trained_ids(client) == [damaged.name]
    assert client.post("/api/run", json={"model": damaged.name, "text": "a"}).status_code == 422
    client.delete(f"/api/models/{damaged.name}")
    assert list(root.iterdir()) == [recent]
    os.utime(recent, (0, 0))  # after an immediate restart, it becomes stale only while the server runs
    assert [train_model(client)["model"]] == [path.name for path in root.iterdir()]


def test_sample_text_has_title_and_rejects_unknown_language(client):
    assert client.get("/api/train/samples/zh").json() == {"title": "小故事", "text": generate_sample_text("zh").text}
    assert client.get("/api/train/samples/xx").status_code == 422


def test_training_yields_to_requests_and_returns_result_when_stopped(live_client):
    with live_client.stream("POST", "/api/train", json=LONG_TRAINING) as response:
        lines = map(json.loads, response.iter_lines())
        model_id = next(lines)["model"]
        next(line for line in lines if line.get("step"))
        assert live_client.post("/api/run", json={"model": "lesson", "text": "la casa"}).status_code == 200
        assert live_client.post(f"/api/train/{model_id}/stop").status_code == 204
        *_, last_line = lines
    assert last_line["result"]["ending"] == "stopped"
    assert last_line["result"]["best_step"] > 0
    assert list_trained_ids(live_client) == [model_id]
    assert live_client.post(f"/api/train/{model_id}/stop").status_code == 204


def test_concurrent_trainings_are_limited_and_saved_when_clients_disconnect(live_client):
    live_client.headers.update(OPERATOR_HEADERS)  # any other session trains one model at a time
    with ExitStack() as streams:
        responses = [
            streams.enter_context(live_client.stream("POST", "/api/train", json=LONG_TRAINING))
            for _ in range(MAX_CONCURRENT_TRAININGS)
        ]
        line_iterators = [map(json.loads, response.iter_lines()) for response in responses]
        model_ids = {next(lines)["model"] for lines in line_iterators}
        rejection = live_client.post("/api/train", json={"text": TRAINING_TEXT})
        assert (rejection.status_code, rejection.headers["retry-after"]) == (503, "1")
        for lines in line_iterators:
            next(line for line in lines if "sample" in line)
    wait_until(lambda: {model["id"] for model in live_client.get("/api/train").json()["models"]} == model_ids)
    assert set(list_trained_ids(live_client)) == model_ids
    assert train_model(live_client)["ending"] == "finished"


def test_encoding_field_applies_to_preview_and_training(client):
    files = {"file": ("a.txt", CZECH.encode("cp1250") * 4000)}  # exceeds the body limit of other endpoints
    assert client.post("/api/train/preview", files=files).json()["decoded"]["excerpt"].startswith(CZECH)
    files, fields = {"file": ("a.txt", CZECH.encode("cp1250"))}, {"encoding": "windows-1251"}
    assert client.post("/api/train/preview", files=files, data=fields).json()["decoded"]["excerpt"][:7] == "Babiиka"
    response = client.post("/api/train", files=files, data=fields | SHORT_TRAINING_OPTIONS)
    assert parse_json_lines(response)[-1]["result"]["encoding"] == "cp1251"
    assert parse_error(client.post("/api/train/preview", json={}), 422)["code"] == "bad_form"


def test_owner_renames_model_which_keeps_its_order_numbers_and_title_under_models_option(create_client, tmp_path):
    client, other = (create_client(data=tmp_path, **SHARED_SERVER_SETTINGS) for _ in range(2))
    result, newer_id = train_model(client), train_model(client)["model"]
    model_id, path = result["model"], f"/api/models/{result['model']}/rename"
    expected = fetch_predictions(client, model_id)
    assert other.post(path, json={"title": "Mine"}).json()["code"] == "not_yours"
    for title in (" ", "a" * 81, 3):
        assert parse_error(client.post(path, json={"title": title}), 422)["params"]["field"] == "title"
    assert client.post_ascii_json(path, {"title": "\ud800"}).status_code == 422
    assert client.post(path, json={"title": " Contes <b> "}).status_code == 204
    assert client.get(f"/api/models/{result['untrained']}").json()["title"] == "Contes <b> (untrained)"
    assert list_trained_ids(client) == [newer_id, model_id]
    for reader in (client, create_client(models=tmp_path / "trained")):
        assert reader.get(f"/api/models/{model_id}").json()["title"] == "Contes <b>"
        assert fetch_predictions(reader, model_id) == expected
