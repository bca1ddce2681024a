import gc
import json
from contextlib import ExitStack

import pytest
from fastapi.testclient import TestClient

from streamglass.app.core.settings import Settings
from streamglass.app.http.dependencies import get_app_state
from streamglass.app.main import create_app
from tests.app.helpers import parse_json_lines
from tests.support.mock_hub import use_mock_hub
from tests.support.servers import OPERATOR_TOKEN, serve_app


class ApiClient(TestClient):
    def fetch_json(self, endpoint, body):
        """POST `body`, assert success, and return the JSON response, or the result of a job."""
        response = self.post(f"/api/{endpoint}", json=body)
        last_line = parse_json_lines(response)[-1]
        return last_line["result"] if "jsonl" in response.headers["content-type"] else last_line

    def query_experiment(self, endpoint, experiment, **fields):
        return self.fetch_json(endpoint, experiment if endpoint == "run" else {"experiment": experiment, **fields})

    def post_ascii_json(self, path, body):
        """Unlike `json=`, this can send an unpaired surrogate."""
        return self.post(path, content=json.dumps(body), headers={"content-type": "application/json"})


@pytest.fixture(scope="module")
def create_client(tmp_path_factory):
    """A function that returns the client of a new app with the given settings."""
    with ExitStack() as clients:

        def create_client(**settings):
            app = create_app(Settings(**{"data": tmp_path_factory.mktemp("data")} | settings), OPERATOR_TOKEN)
            return clients.enter_context(ApiClient(app, base_url="http://127.0.0.1"))

        yield create_client


@pytest.fixture(scope="module")
def client(create_client):
    return create_client()


@pytest.fixture
def start_live_server(tmp_path_factory, monkeypatch):
    """A function that returns the URL and the state of a new server with one worker and the given settings.

    The cycle collector is disabled, so it cannot release anything.
    """
    monkeypatch.setattr("streamglass.app.main.count_available_cores", lambda: 1)
    with ExitStack() as servers:

        def start_live_server(**settings):
            app = create_app(Settings(data=tmp_path_factory.mktemp("data"), **settings))
            return servers.enter_context(serve_app(app)), get_app_state(app)

        gc.disable()
        servers.callback(gc.enable)
        yield start_live_server


@pytest.fixture(scope="session")
def checkpoint_directory(tmp_path_factory):
    from tests.support.random_checkpoints import save_random_checkpoint  # imports torch

    directory = tmp_path_factory.mktemp("checkpoint")
    save_random_checkpoint("gpt2", directory)
    return directory


@pytest.fixture
def hub(checkpoint_directory, tmp_path, monkeypatch):
    """A mock hub. This process and its subprocesses use it, with an empty cache and an empty data directory."""
    with use_mock_hub(checkpoint_directory, tmp_path / "cache", monkeypatch) as hub:
        monkeypatch.setenv("STREAMGLASS_DATA", str(tmp_path / "data"))
        yield hub
