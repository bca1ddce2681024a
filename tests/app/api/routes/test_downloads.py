import httpx2

from tests.app.helpers import parse_json_lines
from tests.support.servers import STREAMGLASS_COMMAND, run_server_process


def test_catalog_model_returns_409_until_download_succeeds(hub):
    with (
        run_server_process([STREAMGLASS_COMMAND, "serve", "--port", "0"]) as (_, url),
        httpx2.Client(base_url=url, timeout=120) as client,
    ):

        def download_model():
            return parse_json_lines(client.post("/api/models/gpt2/download"))

        def fetch_model_state():
            is_ready = {model["id"]: model["ready"] for model in client.get("/api/models").json()}["gpt2"]
            return is_ready, client.post("/api/run", json={"model": "gpt2", "text": "Hi"}).status_code

        hub.missing_filename = "model.safetensors"
        assert download_model()[-1]["error"]["code"] == "download_not_found"
        assert fetch_model_state() == (False, 409)
        hub.missing_filename = None
        *progress_lines, last_line = download_model()
        assert last_line == {"result": {"model": "gpt2"}}
        assert progress_lines[-1]["done"] == progress_lines[-1]["total"]
        assert fetch_model_state() == (True, 200)
