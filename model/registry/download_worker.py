"""The subprocess that downloads files into the Hugging Face cache. `download.py` starts it.

A thread could not be canceled: hf_xet ignores an exception from its progress callback, and a stalled transfer never
calls it. This script imports nothing from Streamglass, so that it starts quickly and uses little memory.

Arguments: the repository id, the commit, and the filenames.
Each line of stdout is a JSON `WorkerReport`. Closing stdin cancels the download, and so does the parent's exit.
"""

import errno
import json
import os
import re
import signal
import ssl
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NotRequired, TypedDict

CANCEL_TIMEOUT_SECONDS = 2
STORAGE_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR)


class DownloadFailure(TypedDict):
    cause: Literal["offline", "status", "commit", "not_a_hub", "certificate", "storage", "connection"]
    detail: NotRequired[int | str]  # the HTTP status, the commit that was served, or the description of the errno


class WorkerReport(TypedDict, total=False):
    filename: str
    received_bytes: int
    failure: DownloadFailure


def download_files(repo_id: str, commit: str, *filenames: str) -> DownloadFailure | None:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    for filename in filenames:
        # `hf_hub_download` accepts any commit, and waits for minutes after status 429. This request does not retry.
        served_commit = get_hf_file_metadata(hf_hub_url(repo_id, filename, revision=commit)).commit_hash
        if served_commit == commit:
            path = hf_hub_download(repo_id, filename, revision=commit, tqdm_class=create_counter_class(filename))
            served_commit = Path(path).parent.name
        if served_commit != commit:
            return {"cause": "commit", "detail": served_commit} if served_commit else {"cause": "not_a_hub"}
    return None


def create_counter_class(filename: str) -> Any:
    """Return a `tqdm` subclass that displays nothing, and reports the bytes received of `filename`."""
    from tqdm import tqdm

    class ByteCounter(tqdm):  # type: ignore[type-arg]
        def __init__(self, *args: Any, **options: Any) -> None:
            options["disable"] = True
            super().__init__(*args, **options)

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            write_report({"filename": filename, "received_bytes": int(self.n)})

    return ByteCounter


def classify_error(error: BaseException) -> DownloadFailure:
    from huggingface_hub.errors import FileMetadataError, HfHubHTTPError, OfflineModeIsEnabled

    for cause in iterate_causes(error):
        if isinstance(cause, OfflineModeIsEnabled):
            return {"cause": "offline"}
        if isinstance(cause, HfHubHTTPError):
            return {"cause": "status", "detail": cause.response.status_code}
        if isinstance(cause, FileMetadataError):
            return {"cause": "not_a_hub"}
        if isinstance(cause, ssl.SSLCertVerificationError):
            return {"cause": "certificate"}
    # hf_xet gives the errno and the HTTP status only in its message.
    errno_match = re.search(r"os error (\d+)", str(error))
    error_number = int(errno_match[1]) if errno_match else getattr(error, "errno", None)
    if error_number in STORAGE_ERRNOS:
        return {"cause": "storage", "detail": os.strerror(error_number)}
    if status_match := re.search(r"HTTP status \w+ error \((\d{3})", str(error)):
        return {"cause": "status", "detail": int(status_match[1])}
    return {"cause": "connection"}


def iterate_causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def write_report(report: WorkerReport) -> None:
    with suppress(OSError):  # the parent has exited
        os.write(sys.stdout.fileno(), f"{json.dumps(report)}\n".encode())


def cancel_when_stdin_closes() -> None:
    """On `KeyboardInterrupt`, `huggingface_hub` aborts the Xet transfer and removes the partial file."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(CANCEL_TIMEOUT_SECONDS)
    os._exit(1)


def main() -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background process inherits SIG_IGN
    threading.Thread(target=cancel_when_stdin_closes, daemon=True).start()
    try:
        failure = download_files(*sys.argv[1:])
    except Exception as error:
        failure = classify_error(error)
    if failure:
        write_report({"failure": failure})


if __name__ == "__main__":
    main()
