"""The disk space that trainings in progress reserve under `--data`, which several servers may share.

A reservation is a directory with a placeholder file of the model's size, so it counts toward the quota of every
server, and a full disk is found before the training. Its server holds a lock in it, which a crash releases.
"""

import shutil
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from streamglass.model.training.atomic_directory import write_placeholder_file

RESERVATION_PREFIX = ".reserved-"
LOCK_FILENAME, STOP_FILENAME = "lock", "stop"


class Reservation:
    """Except for a stop request, every method requires the lock of the store."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._lock = FileLock(directory / LOCK_FILENAME, blocking=False, thread_local=False)

    @property
    def is_held(self) -> bool:
        """Whether a running server holds the reservation through another instance."""
        try:
            if self._directory.is_dir():
                with self._lock:
                    pass
        except Timeout:
            return True
        return False

    @property
    def is_stop_requested(self) -> bool:
        return (self._directory / STOP_FILENAME).exists()

    def request_stop(self) -> None:
        with suppress(FileNotFoundError):  # the training has ended
            (self._directory / STOP_FILENAME).touch()

    def acquire_space(self, byte_count: int) -> None:
        try:
            self._directory.mkdir(parents=True)
            self._lock.acquire()
            write_placeholder_file(self._directory, byte_count)
        except BaseException:
            self.release_space()
            raise

    def release_space(self) -> None:
        self._lock.release()
        shutil.rmtree(self._directory, ignore_errors=True)
