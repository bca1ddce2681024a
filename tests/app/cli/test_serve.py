import json
import os
import socket
import subprocess

import httpx2
import pytest

from streamglass.app.cli.options import parse_settings
from streamglass.app.cli.serve import format_startup_messages
from streamglass.app.core.settings import Settings
from streamglass.app.services.container import Services
from streamglass.model import load
from streamglass.model.training.samples import generate_sample_text
from tests.app.helpers import run_failing_command
from tests.support.servers import STREAMGLASS_COMMAND, read_operator_token, run_server_process

pytestmark = pytest.mark.usefixtures("hub")


def test_shutdown_saves_training_and_log_has_no_texts_or_tracebacks(tmp_path):
    long_training = {"text": "my secret " + generate_sample_text("en").text[:5000], "size": "small", "seconds": 600}
    with run_server_process([STREAMGLASS_COMMAND, "serve", "--port", "0"], stderr=subprocess.STDOUT) as (process, url):
        token = read_operator_token(process)
        assert httpx2.get(f"{url}/?token={token}", timeout=120).status_code == 303
        for text in ("casa roja", "my secret"):
            httpx2.post(f"{url}/api/run", json={"model": "lesson", "text": text}, timeout=120)
        # This request never sends its body, so the shutdown has to cancel it.
        connection = socket.create_connection(("127.0.0.1", httpx2.URL(url).port))
        connection.sendall(b"POST /api/run HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n")
        with connection, httpx2.stream("POST", f"{url}/api/train", json=long_training, timeout=120) as response:
            lines = map(json.loads, response.iter_lines())
            model_id = next(lines)["model"]
            next(line for line in lines if "sample" in line)
            process.terminate()
            log = process.stdout.read()
        assert process.wait() == 0
    assert load(tmp_path / "data" / "trained" / model_id).run("my secret").tokens
    assert [text for text in ("/api/run", "casa", "secret", "Traceback", token) if text in log] == []


def test_default_command_serves_and_opens_browser(tmp_path, monkeypatch):
    fifo_path = tmp_path / "opened_url"
    os.mkfifo(fifo_path)
    monkeypatch.setenv("BROWSER", f"sh -c 'echo $0 > {fifo_path}' %s")
    monkeypatch.setenv("STREAMGLASS_PORT", "0")
    monkeypatch.setenv("STREAMGLASS_MAX_TOKENS", "99")
    with run_server_process([STREAMGLASS_COMMAND]) as (process, url):
        token = read_operator_token(process)
        assert fifo_path.read_text().strip() == f"{url}/?token={token}"
        assert (tmp_path / "data" / "operator-token").read_text() == f"{token}\n"
        assert httpx2.get(f"{url}/api/server", timeout=120).json()["max_tokens"] == 99


def test_unusable_data_directory_gives_temporary_operator_token(tmp_path):
    (tmp_path / "file").touch()  # root could write to a directory without write permission
    command = [STREAMGLASS_COMMAND, "serve", "--port", "0", "--data", tmp_path / "file" / "data"]
    with run_server_process(command) as (process, url):
        headers = {"authorization": f"Bearer {read_operator_token(process)}"}
        assert process.stdout.readline().startswith("That token expires when this server stops")
        assert httpx2.get(f"{url}/api/server", headers=headers, timeout=120).json()["operator"] is True


def test_port_in_use_exits_with_one_line():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        assert run_failing_command("serve", "--port", str(port)).startswith(f"Port {port} is in use.")


def test_malformed_host_exits_with_one_line():
    assert run_failing_command("serve", "--host", "127.0..1").startswith("Cannot listen on 127.0..1")


@pytest.mark.parametrize("url", ["http://[::1", "http://laptop:port/", "http://laptop/?token=1", "http://laptop/#v=1"])
def test_malformed_public_url_is_rejected(url):
    with pytest.raises(SystemExit, match=r"^--public-url cannot be"):
        parse_settings({"public_url": url})


def test_invalid_setting_error_names_its_option_or_variable(tmp_path):
    assert run_failing_command("serve", "--models", str(tmp_path / "missing")).startswith("--models cannot be")
    message = run_failing_command("serve", STREAMGLASS_MAX_TOKENS="many")
    assert message.startswith("STREAMGLASS_MAX_TOKENS cannot be “many”")
    assert "No model has the id “gpt5”" in run_failing_command("serve", "--port", "0", "--default-model", "gpt5")


def test_startup_messages_name_required_operator_actions(checkpoint_directory, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    settings = Settings(host="0.0.0.0", downloads=False, models=checkpoint_directory, default_model="t5-small")
    messages = format_startup_messages(Services(settings), "URL", "OPERATOR_URL", is_token_stored=True)
    first_line, _, training_message, models_message, default_model_message = messages
    assert first_line == "Streamglass is at URL (Ctrl-C stops it)"
    assert training_message.endswith("STREAMGLASS_TRAINING=1.")
    assert models_message.endswith(f"--models {checkpoint_directory.parent}")
    assert default_model_message.endswith("streamglass pull t5-small")
