"""Creating an output directory atomically, without overwriting any existing file."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError

from ..errors import Refusal

STAGING_PREFIX = ".unfinished-"


def check_output_directory(directory: Path, required_bytes: int = 0) -> None:
    """Raise unless `directory` is absent or empty, and `required_bytes` can be written. Call this before training."""
    with convert_write_errors(directory):
        if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
            raise Refusal(
                "folder_taken",
                "“{folder}” exists and is not an empty directory. Choose another path.",
                folder=str(directory),
            )
        staging_directory = _create_staging_directory(directory)
        try:
            write_placeholder_file(staging_directory, required_bytes)
        finally:
            shutil.rmtree(staging_directory)


def write_placeholder_file(directory: Path, byte_count: int) -> None:
    """Occupy `byte_count` bytes on disk. They are random, because a file system may compress zeros."""
    with (directory / "placeholder").open("wb") as file:
        file.write(os.urandom(byte_count))
        file.flush()
        os.fsync(file.fileno())


def replace_file_atomically(path: Path, text: str) -> None:
    staging_path = path.with_name(f"{STAGING_PREFIX}{path.name}")
    try:
        with staging_path.open("w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        staging_path.replace(path)
    finally:
        staging_path.unlink(missing_ok=True)


@contextmanager
def create_directory_atomically(directory: Path) -> Iterator[Path]:
    """Yield a hidden staging directory. If the `with` block succeeds, sync its files and move them to `directory`."""
    check_output_directory(directory)
    with convert_write_errors(directory):
        staging_directory = _create_staging_directory(directory)
        try:
            yield staging_directory
            for path in filter(Path.is_file, staging_directory.rglob("*")):
                with path.open("r+b") as file:
                    os.fsync(file.fileno())
            if staging_directory.parent == directory:
                # `directory` may be a mount point, which cannot be replaced.
                # It is not a checkpoint until it has config.json, so that file moves last.
                for path in sorted(staging_directory.iterdir(), key=lambda path: path.name == "config.json"):
                    path.rename(directory / path.name)
            else:
                staging_directory.rename(directory)
        finally:
            shutil.rmtree(staging_directory, ignore_errors=True)


def _create_staging_directory(directory: Path) -> Path:
    parent = directory if directory.is_dir() else directory.parent
    staging_directory = parent / f"{STAGING_PREFIX}{secrets.token_hex(8)}"
    staging_directory.mkdir(parents=True)
    return staging_directory


def build_write_error(directory_label: str, reason: str) -> Refusal:
    return Refusal(
        "cannot_write",
        "The model cannot be saved in “{folder}”: {reason}. Free disk space, or choose another directory.",
        folder=directory_label,
        reason=reason,
    )


@contextmanager
def convert_write_errors(directory: Path) -> Iterator[None]:
    """The error's `reason` never contains a path, as the text of the original exception may."""
    try:
        yield
    except (OSError, SafetensorError) as error:
        match = re.search(r"os error (\d+)", str(error))  # safetensors has no `errno`
        reason = getattr(error, "strerror", None) or (os.strerror(int(match[1])) if match else type(error).__name__)
        raise build_write_error(str(directory), reason) from None
