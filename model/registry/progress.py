"""The progress report of a download. It is separate from `download.py`, which is slow to import."""

from typing import TypedDict


class DownloadProgress(TypedDict):
    done: int  # bytes received
    total: int
