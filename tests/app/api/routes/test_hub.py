"""Hub models on a server, for its operator and for visitors."""

from urllib.parse import quote

import pytest

from streamglass.app.api.dispatch import dispatch_request
from streamglass.app.cli.pull import download_models, remove_models
from streamglass.app.core.settings import Settings
from streamglass.app.http.dependencies import get_app_state
from streamglass.model import load
from streamglass.model.registry import download
from tests.app.helpers import parse_error, parse_json_lines
from tests.support.mock_hub import MAIN_COMMIT, download_in_process
from tests.support.servers import OPERATOR_HEADERS

NAME = "acme/tiny"
MODEL_ID = f"{NAME}@{MAIN_COMMIT}"


@pytest.fixture
def hub(hub, monkeypatch):
    monkeypatch.setattr(download, "download_model", download_in_process)
    return hub


def list_hub_summaries(client, headers=None):
    return [model for model in client.get("/api/models", headers=headers).json() if model["origin"] == "hub"]


def request_run(client, model_id, headers=None):
    return client.post("/api/run", json={"model": model_id, "text": "The cat"}, headers=headers)


def look_up_model(client, name, headers=OPERATOR_HEADERS):
    return client.post("/api/hub/lookup", json={"name": name}, headers=headers)


def test_operator_adds_model_that_visitors_use_until_it_is_removed(client, hub, tmp_path):
    hub.model_info = {"cardData": {"license": "mit", "language": ["ca", "<b>"]}}
    lookup = look_up_model(client, f" {hub.url}/{NAME}/tree/main ").json()
    assert (lookup["id"], lookup["parameters"]) == (MODEL_ID, load(hub.directory).parameters)
    assert list_hub_summaries(client, OPERATOR_HEADERS) == []
    lines = parse_json_lines(client.post(f"/api/models/{MODEL_ID}/download", headers=OPERATOR_HEADERS))
    assert lines == [dict.fromkeys(("done", "total"), lookup["download_bytes"]), {"result": {"model": MODEL_ID}}]

    hub.request_paths.clear()
    [summary] = list_hub_summaries(client)
    assert summary == summary | lookup | {"ready": True, "licence": "mit", "languages": ["ca"]}
    services = get_app_state(client.app).services
    for model_id in (NAME, MODEL_ID, quote(MODEL_ID, safe="")):
        assert client.get(f"/api/models/{model_id}").json()["id"] == MODEL_ID
        assert parse_json_lines(client.post(f"/api/models/{model_id}/load"))[-1] == {"result": {"model": MODEL_ID}}
        assert parse_error(client.get(f"/api/models/{model_id}/archive"), 422)["code"] == "not_trained"
        assert dispatch_request(f"api/models/{model_id}", services=services).status_code == 200
    assert request_run(client, NAME).json()["model"] == MODEL_ID
    assert MODEL_ID in [design["id"] for design in client.fetch_json("cost", {"model": MODEL_ID})["designs"]]
    assert parse_error(request_run(client, f"{NAME}@{'b' * 40}"), 404)["code"] == "hub_model_not_added"
    assert hub.request_paths == []

    assert parse_error(client.delete(f"/api/models/{MODEL_ID}"), 403)["code"] == "operator_only"
    assert client.delete(f"/api/models/{MODEL_ID}", headers=OPERATOR_HEADERS).status_code == 204
    assert (list_hub_summaries(client), list(tmp_path.glob("cache/*/blobs/*"))) == ([], [])
    assert request_run(client, MODEL_ID).status_code == 404


def test_visitor_cannot_cause_request_to_hub(client, hub):
    assert client.get("/api/server").json()["downloads"]
    assert parse_error(look_up_model(client, NAME, headers={}), 403)["code"] == "operator_only"
    assert parse_error(client.post(f"/api/models/{NAME}/download"), 403)["code"] == "operator_only"
    cross_site_headers = OPERATOR_HEADERS | {"sec-fetch-site": "cross-site"}
    assert parse_error(look_up_model(client, NAME, cross_site_headers), 403)["code"] == "other_site"
    for headers in ({}, OPERATOR_HEADERS):
        assert request_run(client, NAME, headers).status_code == 404
        assert client.post(f"/api/models/{NAME}/load", headers=headers).status_code == 404
    assert hub.request_paths == []


def test_visitor_cannot_distinguish_cached_or_private_model_from_absent_one(client, hub):
    def fetch_responses():
        responses = [
            request_run(client, MODEL_ID),
            client.post("/api/cost", json={"model": NAME}),
            client.get("/api/models"),
            *(client.get(f"/api/models/{NAME}{suffix}") for suffix in ("", "/archive")),
        ]
        return [(response.status_code, response.text) for response in responses]

    expected_responses = fetch_responses()
    load(NAME)
    assert fetch_responses() == expected_responses
    assert request_run(client, MODEL_ID, OPERATOR_HEADERS).status_code == 404
    hub.model_info = {"private": True}
    download_models([NAME], Settings())
    assert request_run(client, MODEL_ID, OPERATOR_HEADERS).status_code == 200
    assert len(list_hub_summaries(client, OPERATOR_HEADERS)) == 1
    assert fetch_responses() == expected_responses
    remove_models([NAME])
    assert list_hub_summaries(client, OPERATOR_HEADERS) == []


def test_memory_option_rejects_model_before_its_weights_are_requested(client, hub, monkeypatch):
    monkeypatch.setattr(get_app_state(client.app).services.model_cache, "max_bytes", 1000)
    assert parse_error(look_up_model(client, NAME), 413)["code"] == "model_too_large"
    assert client.post(f"/api/models/{NAME}/download", headers=OPERATOR_HEADERS).status_code == 413
    with pytest.raises(SystemExit, match="--memory"):
        download_models(["gpt2", NAME], Settings(memory=1e-5))
    assert not any("safetensors" in path for path in hub.request_paths)
    assert parse_error(look_up_model(client, "two words"), 422)["code"] == "invalid_hub_name"
