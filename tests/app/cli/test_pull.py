import subprocess

from tests.app.helpers import run_command, run_failing_command
from tests.support.servers import STREAMGLASS_COMMAND


def test_pull_reports_failure_succeeds_on_retry_and_then_needs_no_network(hub):
    hub.missing_filename = "model.safetensors"
    assert f"gpt2 could not be downloaded from {hub.url}" in run_failing_command("pull", "gpt2")
    hub.missing_filename = None
    assert "gpt2 is ready" in run_command("pull", "gpt2").stdout
    hub.request_paths.clear()
    assert "gpt2 is ready" in run_command("pull", "gpt2").stdout
    assert hub.request_paths == []


def test_pull_validates_all_ids_before_downloading(hub):
    assert "No model has the id “gpt5”" in run_failing_command("pull", "gpt2", "gpt5")
    assert hub.request_paths == []


def test_pull_after_kill_downloads_again_and_removes_partial_files(hub, tmp_path):
    hub.stalled_filename = "model.safetensors"
    with subprocess.Popen([STREAMGLASS_COMMAND, "pull", "gpt2"]) as process:
        assert hub.stall_event.wait(120)
        process.kill()
    hub.stalled_filename = None
    hub.request_paths.clear()
    assert "gpt2 is ready" in run_command("pull", "gpt2").stdout
    assert any(path.endswith("model.safetensors") for path in hub.request_paths)
    assert not list(tmp_path.rglob("*.incomplete"))
