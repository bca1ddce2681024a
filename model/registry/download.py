"""Downloading the files of one commit into the Hugging Face cache, where a file appears only once it is complete."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass

from huggingface_hub import constants

from . import download_worker
from .catalog import CatalogEntry
from .download_errors import build_download_error, build_worker_exit_error
from .download_worker import DownloadFailure, WorkerReport
from .progress import DownloadProgress

PROGRESS_INTERVAL_SECONDS = 0.2


@dataclass
class _WorkerState:
    received_bytes: dict[str, int]
    failure: DownloadFailure | None = None

    def monitor_worker(self, worker: subprocess.Popen[bytes]) -> None:
        """Record the reports of `worker` until it has exited."""
        assert worker.stdout is not None
        with worker.stdout:
            for line in worker.stdout:
                if line.startswith(b"{"):  # a library may print other lines
                    self._record_report(json.loads(line))
        worker.wait()

    def _record_report(self, report: WorkerReport) -> None:
        if "failure" in report:
            self.failure = report["failure"]
        else:  # `huggingface_hub` may have two counters for one file
            filename = report["filename"]
            self.received_bytes[filename] = max(self.received_bytes[filename], report["received_bytes"])


def download_model(entry: CatalogEntry) -> Generator[DownloadProgress]:
    """Yield the progress until all files of `entry` are cached. Closing the generator cancels the download."""
    if entry.find_cached_directory():
        return
    state, start_time = _WorkerState(dict.fromkeys(entry.filenames, 0)), time.time()
    worker = _start_worker(entry)
    assert worker.stdin is not None
    monitor = threading.Thread(target=state.monitor_worker, args=[worker], daemon=True)
    with worker.stdin:  # closing it cancels the worker
        monitor.start()
        while monitor.is_alive():
            yield {"done": min(sum(state.received_bytes.values()), entry.download_bytes), "total": entry.download_bytes}
            monitor.join(PROGRESS_INTERVAL_SECONDS)
    if state.failure:
        raise build_download_error(entry.id, state.failure, entry.revision)
    if not entry.find_cached_directory():
        raise build_worker_exit_error(entry.id, worker.returncode)
    _remove_partial_files(entry, modified_before=start_time)
    yield {"done": entry.download_bytes, "total": entry.download_bytes}


def _start_worker(entry: CatalogEntry) -> subprocess.Popen[bytes]:
    # The endpoint may contain credentials, so it is not an argument, which other users could read.
    environment = os.environ | {"HF_ENDPOINT": constants.ENDPOINT, "HF_HUB_CACHE": str(constants.HF_HUB_CACHE)}
    # -P keeps this directory's modules from shadowing installed packages.
    command = [sys.executable, "-P", download_worker.__file__, entry.repo_id, entry.revision, *entry.filenames]
    return subprocess.Popen(
        command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )


def _remove_partial_files(entry: CatalogEntry, modified_before: float) -> None:
    """Each killed download leaves a uniquely named partial file, which `huggingface_hub` never removes."""
    if directory := entry.find_cached_directory():
        for path in directory.parents[1].glob("blobs/*.incomplete"):
            with suppress(OSError):
                if path.stat().st_mtime < modified_before:  # another process may still be writing a newer file
                    path.unlink()
