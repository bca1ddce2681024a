import json
import os
import shutil
import sys

import pytest

from streamglass.app.api.dispatch import dispatch_request
from streamglass.app.core.settings import Settings
from streamglass.app.http.dependencies import get_app_state
from streamglass.app.services import model_cache
from streamglass.app.services.container import Services
from streamglass.model.checkpoints.native import save_checkpoint
from streamglass.model.registry.catalog import CatalogEntry
from tests.app.helpers import parse_error
from tests.support.random_models import build_random_model, build_small_config

MODEL = build_random_model(build_small_config())


@pytest.fixture
def models_directory(tmp_path):
    for name in ("first", "second", "gpt2", "broken", ".hidden"):
        (tmp_path / name).mkdir()
        save_checkpoint(MODEL, tmp_path / name)
    (tmp_path / "broken" / "config.json").write_text("{")
    (tmp_path / "notes.txt").write_text("not a model")
    return tmp_path


def list_revisions(client):
    return {model["id"]: model["revision"] for model in client.get("/api/models").json()}


def test_registry_lists_invalid_checkpoint_with_its_error_and_serves_the_others(create_client, models_directory):
    client = create_client(models=models_directory, default_model="second")
    models = {model["id"]: model for model in client.get("/api/models").json() if model["origin"] == "folder"}
    assert {model_id: model["ready"] for model_id, model in models.items()} == {
        "broken": False,
        "first": True,
        "gpt2 (folder)": False,
        "second": True,
    }
    assert "config.json" in models["broken"]["problem"]["detail"]
    assert client.post("/api/run", json={"model": "broken", "text": "a"}).json() == models["broken"]["problem"]
    assert client.fetch_json("run", {"model": "first", "text": "a"})["parameters"] == models["first"]["parameters"]
    assert client.get("/api/server").json()["default_model"] == "second"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems require filenames to be valid Unicode")
def test_registry_serves_directory_whose_name_is_not_utf8(create_client, models_directory):
    (models_directory / "first").rename(models_directory / os.fsdecode(b"caf\xe9"))
    client = create_client(models=models_directory)
    assert "caf\ufffd" in [model["id"] for model in client.get("/api/models").json()]
    assert client.fetch_json("run", {"model": "caf\ufffd", "text": "a"})["next"]


def test_added_directory_is_served_and_removed_directory_is_evicted(create_client, models_directory):
    client = create_client(models=models_directory)
    shutil.copytree(models_directory / "first", models_directory / "third")
    assert client.fetch_json("run", {"model": "third", "text": "a"})["next"]
    assert "third" in list_revisions(client)
    shutil.rmtree(models_directory / "third")
    assert "third" not in list_revisions(client)
    assert get_app_state(client.app).services.model_cache.reserved_bytes == 0
    assert client.post("/api/run", json={"model": "third", "text": "a"}).status_code == 404


@pytest.mark.parametrize("model_id", ["first", "distilgpt2"])
def test_overwritten_checkpoint_is_reloaded_without_its_cached_responses(
    create_client, models_directory, monkeypatch, model_id
):
    monkeypatch.setattr(CatalogEntry, "find_cached_directory", lambda entry: models_directory / "first")
    save_checkpoint(build_random_model(MODEL.config, seed=1), models_directory / "second")
    client, experiment = create_client(models=models_directory), {"model": model_id, "text": "a b"}
    old_run, old_revisions = client.fetch_json("run", experiment), list_revisions(client)
    assert old_run["revision"] == old_revisions[model_id]

    weights_path = models_directory / "first" / "model.safetensors"
    old_status = weights_path.stat()
    shutil.copyfile(models_directory / "second" / "model.safetensors", weights_path)
    os.utime(weights_path, ns=(old_status.st_atime_ns, old_status.st_mtime_ns))  # as `cp -p` can
    new_run, new_revisions = client.fetch_json("run", experiment), list_revisions(client)
    assert len(get_app_state(client.app).services.run_cache._entries) == 2  # one run and its response
    assert new_run["next"] == client.fetch_json("run", experiment | {"model": "second"})["next"] != old_run["next"]
    assert new_run["revision"] == new_revisions[model_id] != old_run["revision"]
    assert new_revisions["second"] == old_revisions["second"]
    assert list_revisions(create_client(models=models_directory)) == new_revisions  # a replica


def test_truncated_checkpoint_is_rejected_until_it_is_restored(create_client, models_directory):
    client, experiment = create_client(models=models_directory), {"model": "first", "text": "a"}
    weights_path = models_directory / "first" / "model.safetensors"
    content, expected_tokens = weights_path.read_bytes(), client.fetch_json("run", experiment)["next"]
    weights_path.write_bytes(content[:-4])
    assert parse_error(client.post("/api/run", json=experiment), 422)["code"] == "broken_file"
    weights_path.write_bytes(content)
    assert client.fetch_json("run", experiment)["next"] == expected_tokens


def test_checkpoint_that_changes_during_its_load_is_rejected(models_directory, monkeypatch):
    monkeypatch.setattr(model_cache, "LOAD_STEP_BYTES", 100)
    services = Services(Settings(models=models_directory, data=models_directory / ".hidden"))
    lines = iter(dispatch_request("api/models/first/load", {}, services=services).content)
    next(lines)
    save_checkpoint(build_random_model(MODEL.config, seed=1), models_directory / "first")
    assert json.loads(list(lines)[-1])["error"]["code"] == "model_changed"
    assert dispatch_request("api/run", {"model": "first", "text": "a"}, services=services).status_code == 200


def test_unrelated_file_does_not_change_revision(create_client, models_directory):
    client = create_client(models=models_directory)
    expected_revisions = list_revisions(client)
    (models_directory / "first" / "training.log").write_text("step 1")
    assert list_revisions(client) == expected_revisions


def test_model_above_memory_limit_is_rejected_with_both_sizes(create_client):
    response = create_client(memory=0.5).post("/api/run", json={"model": "gpt2", "text": "a"})
    assert (response.status_code, response.json()["params"]) == (413, {"model": "gpt2", "needed": 0.5, "room": 0.28})
