"""Downloads from a mock hub on loopback, over HTTP and over Xet."""

import errno
import os
import random
import ssl
import time

import psutil
import pytest
from huggingface_hub import constants

from streamglass.model import Refusal
from streamglass.model.registry.catalog import CATALOG, CHECKPOINT_FILENAMES
from streamglass.model.registry.download import download_model
from streamglass.model.registry.download_worker import classify_error
from tests.support.mock_hub import run_mock_hub

ENTRY = CATALOG["gpt2"]
FILE_BYTES = 300_000
TIMEOUT_SECONDS = 30

parametrize_transport = pytest.mark.parametrize("uses_xet", [False, True], ids=["http", "xet"])


@pytest.fixture
def hub(tmp_path, monkeypatch):
    (directory := tmp_path / "repository").mkdir()
    for filename in CHECKPOINT_FILENAMES:
        (directory / filename).write_bytes(random.Random(filename).randbytes(FILE_BYTES))
    for name in ("HF_HUB_DISABLE_XET", "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    with run_mock_hub(directory) as hub:
        monkeypatch.setattr(constants, "ENDPOINT", hub.url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        yield hub


def assert_download_fails(expected_code, *expected_substrings):
    with pytest.raises(Refusal) as error:
        list(download_model(ENTRY))
    assert error.value.code == expected_code
    assert all(substring in str(error.value) for substring in expected_substrings), error.value
    assert ENTRY.find_cached_directory() is None


def start_stalled_download(hub):
    """Return the progress generator, and the worker process, which has received half of the weights."""
    hub.stalled_filename, existing_children = "model.safetensors", psutil.Process().children()
    progress = download_model(ENTRY)
    next(progress)
    assert hub.stall_event.wait(TIMEOUT_SECONDS)
    [worker] = set(psutil.Process().children()) - set(existing_children)
    return progress, worker


@parametrize_transport
def test_download_stores_served_files(hub, uses_xet):
    hub.uses_xet = uses_xet
    *_, last_progress = download_model(ENTRY)
    assert last_progress == {"done": ENTRY.download_bytes, "total": ENTRY.download_bytes}
    assert ("/xet/xorb" in hub.request_paths) == uses_xet
    for filename in CHECKPOINT_FILENAMES:
        assert (ENTRY.find_cached_directory() / filename).read_bytes() == (hub.directory / filename).read_bytes()


@parametrize_transport
def test_cancellation_ends_transfer_without_output_or_partial_file(hub, tmp_path, capfd, uses_xet):
    hub.uses_xet = uses_xet
    progress, worker = start_stalled_download(hub)
    assert ("/xet/xorb" in hub.request_paths) == uses_xet
    assert next(progress)["done"] >= 2 * FILE_BYTES
    progress.close()
    assert hub.disconnect_event.wait(TIMEOUT_SECONDS)
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while worker.is_running():
        assert time.monotonic() < deadline
        time.sleep(0.02)
    assert ENTRY.find_cached_directory() is None
    assert not list(tmp_path.rglob("*.incomplete"))
    assert capfd.readouterr() == ("", "")


def test_download_reports_killed_worker(hub):
    progress, worker = start_stalled_download(hub)
    worker.kill()
    with pytest.raises(Refusal, match="the download process ended with exit code"):
        list(progress)


@pytest.mark.parametrize(
    ("status", "expected_code"),
    [
        (401, "download_unauthorized"),
        (403, "download_forbidden"),
        (404, "download_not_found"),
        (429, "download_rate_limited"),
        (503, "download_http_error"),
    ],
)
def test_download_names_http_status(hub, status, expected_code):
    hub.error_status = status
    assert_download_fails(expected_code, hub.url, f"status {status}")


def test_download_names_http_status_of_xet_storage(hub):
    hub.uses_xet, hub.xet_error_status = True, 403
    assert_download_fails("download_forbidden", "status 403")


def test_download_names_offline_mode(hub, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert_download_fails("download_offline", "HF_HUB_OFFLINE")
    assert hub.request_paths == []


def test_download_rejects_other_commit_before_any_transfer(hub, tmp_path):
    hub.served_commit = "a" * 40
    assert_download_fails("download_wrong_commit", hub.served_commit, ENTRY.revision)
    assert not list(tmp_path.glob("cache/*/blobs/*"))


def test_download_rejects_server_that_is_not_a_hub(hub):
    hub.served_commit = ""
    assert_download_fails("download_not_a_hub", hub.url)


def test_download_names_host_without_credentials_when_connection_fails(hub, monkeypatch):
    monkeypatch.setattr(constants, "ENDPOINT", hub.url.replace("//", "//user:secret@"))
    hub.drops_connections = True
    assert_download_fails("download_failed", f"from 127.0.0.1:{hub.server_port}.", "Check the connection")


def test_download_names_cache_path_that_is_not_a_directory(hub, tmp_path):
    (tmp_path / "cache").touch()
    assert_download_fails("cannot_save_download", os.strerror(errno.ENOTDIR))


@parametrize_transport
@pytest.mark.skipif(not psutil.LINUX, reason="only Linux sets the limits of another process")
def test_download_names_failed_write(hub, uses_xet):
    """A file size limit fails a write in the middle of the transfer, as a full disk does."""
    hub.uses_xet, existing_children = uses_xet, psutil.Process().children()
    (hub.directory / "model.safetensors").write_bytes(bytes(4 * FILE_BYTES))
    progress = download_model(ENTRY)
    next(progress)
    [worker] = set(psutil.Process().children()) - set(existing_children)
    worker.rlimit(psutil.RLIMIT_FSIZE, (2 * FILE_BYTES, 2 * FILE_BYTES))
    with pytest.raises(Refusal, match=f"could not be saved in the Hugging Face cache: {os.strerror(errno.EFBIG)}"):
        list(progress)


@pytest.mark.parametrize("error_number", [errno.ENOSPC, errno.EDQUOT])
def test_classify_error_names_full_disk(error_number):
    reason = os.strerror(error_number)
    assert classify_error(OSError(error_number, reason)) == {"cause": "storage", "detail": reason}


def test_classify_error_finds_certificate_error_among_causes():
    error = ConnectionError()
    error.__cause__ = ssl.SSLCertVerificationError()
    assert classify_error(error) == {"cause": "certificate"}
