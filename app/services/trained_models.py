"""The trained models on disk. Their directories under `--data` are the only record, so a restart loses nothing."""

import io
import logging
import os
import re
import secrets
import shutil
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from streamglass.model import Refusal
from streamglass.model.checkpoints.stored_tensors import WEIGHTS_FILENAME
from streamglass.model.training.atomic_directory import (
    STAGING_PREFIX,
    build_write_error,
    convert_write_errors,
    create_directory_atomically,
)
from streamglass.model.training.storage import (
    UNTRAINED_DIRECTORY_NAME,
    TrainedModelNotes,
    read_trained_model_notes,
    rename_trained_model,
    save_trained_model,
)
from streamglass.model.training.trainer import Trainer

from ..core.sessions import Session
from .reservations import RESERVATION_PREFIX, Reservation

MAX_TITLE_CHARACTERS = 80
LOCK_TIMEOUT_SECONDS = 60
OWNER_FILENAME = "owner"  # contains the cookie hash of the session that trained the model
STALE_STAGING_SECONDS = 3600  # an older staging directory was left by a crash, and is not in use by another replica
UNTRAINED_SUFFIX = f"-{UNTRAINED_DIRECTORY_NAME}"  # appended to a model's id, it names the model before training
MODEL_ID_PATTERN = re.compile(rf"(?P<trained_id>trained-[0-9a-f]{{32}})(?P<suffix>{UNTRAINED_SUFFIX})?")

logger = logging.getLogger("uvicorn.error")


class TrainedModelStore:
    def __init__(self, data_directory: Path) -> None:
        self._root = data_directory / "trained"
        self.remove_stale_staging_directories()

    @contextmanager
    def lock_for_writing(self) -> Iterator[None]:
        """Exclude every other thread and server. A write error is logged, and raised without the server's path."""
        try:
            with convert_write_errors(self._root):
                self._root.mkdir(parents=True, exist_ok=True)
                with FileLock(self._root.with_suffix(".lock"), timeout=LOCK_TIMEOUT_SECONDS):
                    yield
        except Refusal as error:
            if error.code != "cannot_write":
                raise
            logger.error("%s", error)
            raise build_write_error("--data", error.params["reason"]) from None

    def get_reservation(self, model_id: str) -> Reservation:
        return Reservation(self._root / f"{RESERVATION_PREFIX}{model_id}")

    def is_reserved(self, model_id: str) -> bool:
        """Return whether a server is training `model_id`. This waits for a save that is in progress."""
        if not (MODEL_ID_PATTERN.fullmatch(model_id) and self._root.is_dir()) or self.find_directory(model_id):
            return False
        with self.lock_for_writing():
            return self.get_reservation(model_id).is_held

    def remove_abandoned_reservations(self) -> None:
        """Remove the reservations of servers that have crashed. The caller holds the lock."""
        for reservation in map(Reservation, self._root.glob(f"{RESERVATION_PREFIX}*")):
            if not reservation.is_held:
                reservation.release_space()

    def find_directory(self, model_id: str) -> Path | None:
        if not (match := MODEL_ID_PATTERN.fullmatch(model_id)):
            return None
        directory = self._root / match["trained_id"] / (UNTRAINED_DIRECTORY_NAME if match["suffix"] else "")
        return directory if directory.is_dir() else None

    def list_owned_ids(self, session: Session) -> list[str]:
        """Return the ids of the models that `session` owns, newest first."""
        directories = filter(None, (self.find_directory(path.name) for path in self._root.glob("trained-*")))
        owned_ids = [directory.name for directory in directories if is_owner(session, directory)]
        return sorted(owned_ids, key=self.get_creation_time, reverse=True)

    def get_creation_time(self, model_id: str) -> float:
        """Return the Unix time at which the weights were saved, which a rename does not change, or else 0."""
        with suppress(OSError):  # damaged, or deleted concurrently
            return (self._root / model_id / WEIGHTS_FILENAME).stat().st_mtime
        return 0

    def read_notes(self, model_id: str) -> TrainedModelNotes:
        """Return the title, options and outcome of a model, or nothing if its directory is damaged."""
        with suppress(OSError, Refusal):
            if directory := self.find_directory(model_id):
                return read_trained_model_notes(directory)
        return {}

    def count_stored_bytes(self, model_id: str = "") -> int:
        """Return the size of the files of `model_id`, by default of all models."""
        paths = (Path(parent, name) for parent, _, names in os.walk(self._root / model_id) for name in names)
        return sum(map(_get_file_size, paths))

    def generate_model_id(self) -> str:
        return f"trained-{secrets.token_hex(16)}"

    def save_model(self, model_id: str, trainer: Trainer, title: str, owner: Session) -> None:
        """The caller holds the lock."""
        with create_directory_atomically(self._root / model_id) as staging_directory:
            save_trained_model(trainer, staging_directory, title)
            (staging_directory / OWNER_FILENAME).write_text(owner.cookie_hash)

    def rename_model(self, directory: Path, title: str) -> None:
        with self.lock_for_writing():
            rename_trained_model(directory, title)

    def delete_directory(self, directory: Path) -> None:
        """`directory` is renamed first, so that no request finds a partly deleted model."""
        with suppress(FileNotFoundError):
            shutil.rmtree(directory.rename(self._root / f"{STAGING_PREFIX}{directory.name}"))

    def remove_stale_staging_directories(self) -> None:
        """They would otherwise count against the quota indefinitely."""
        for directory in self._root.glob(f"{STAGING_PREFIX}*"):
            with suppress(OSError):
                if time.time() - directory.stat().st_mtime > STALE_STAGING_SECONDS:
                    shutil.rmtree(directory)


def is_owner(session: Session, directory: Path) -> bool:
    with suppress(OSError):
        return session.is_operator or (directory / OWNER_FILENAME).read_bytes() == session.cookie_hash.encode()
    return False


def create_archive(directory: Path, root_name: str) -> bytes:
    """Return a ZIP archive of `directory`, without the owner file, that unpacks into the directory `root_name`."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path in sorted(directory.rglob("*")):
            if path.is_file() and path.name != OWNER_FILENAME:
                archive.write(path, Path(root_name, path.relative_to(directory)))
    return buffer.getvalue()


def _get_file_size(path: Path) -> int:
    with suppress(OSError):  # deleted concurrently
        return path.stat().st_size
    return 0
