"""Detecting that the files of a checkpoint directory have changed, without reading them."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from ..tokenization.vocabulary_files import VOCABULARY_FILENAMES
from .stored_tensors import PICKLE_SUFFIXES

CHECKPOINT_SUFFIXES = (".json", ".jinja", ".safetensors", *VOCABULARY_FILENAMES, *PICKLE_SUFFIXES)


def compute_revision(directory: Path) -> str | None:
    """Return a hash of the names, sizes and timestamps of the checkpoint's files, or None if `directory` is gone.

    It includes the ctime, because `cp -p` preserves the mtime, and excludes the device, which differs between hosts.
    """
    records = []
    try:
        with os.scandir(directory) as entries:
            for entry in entries:
                if entry.name.endswith(CHECKPOINT_SUFFIXES):
                    with suppress(OSError):  # a dangling link, or deleted concurrently
                        status = entry.stat()
                        records.append((entry.name, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    except FileNotFoundError, NotADirectoryError:
        return None
    except OSError:  # loading the checkpoint reports the cause
        records = []
    return hashlib.sha256(repr(sorted(records)).encode()).hexdigest()[:16]
