"""Writing a site into its directory. Only the files that an earlier build wrote are replaced or removed."""

import json
import tempfile
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Literal

from pydantic import BaseModel, ValidationError

from .errors import BuildError

MANIFEST_NAME = "streamglass-site.json"


class SiteManifest(BaseModel):
    generator: Literal["streamglass"]
    files: list[str]


def list_owned_files(directory: Path) -> set[str]:
    """Return the paths that earlier builds wrote. Raise unless `directory` is absent, empty or such a build."""
    if not directory.exists(follow_symlinks=False) or (directory.is_dir() and not any(directory.iterdir())):
        return set()
    try:
        return set(SiteManifest.model_validate_json((directory / MANIFEST_NAME).read_bytes()).files)
    except FileNotFoundError, NotADirectoryError, IsADirectoryError, ValidationError:
        raise BuildError(
            f"“{directory}” exists, and `streamglass build` did not make it. Choose a new or empty directory."
        ) from None


def install_site(source_directory: Path, directory: Path) -> None:
    """Copy the files of `source_directory` into `directory`. A failure to write them leaves an earlier build intact."""
    owned_paths = {path for path in list_owned_files(directory) if _is_inside(directory, path)}
    source_files = filter(Path.is_file, source_directory.rglob("*"))
    paths = [path.relative_to(source_directory).as_posix() for path in source_files]
    # A page moves after the files that it refers to, so the site works at every moment.
    paths.sort(key=lambda path: (path.endswith(".html"), "/" not in path, path))
    _check_conflicts(directory, paths, owned_paths)
    directory.mkdir(parents=True, exist_ok=True)
    if not (directory / MANIFEST_NAME).exists():  # so that a retry accepts the directory after an interruption
        _write_manifest(directory, [], directory)
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=directory) as staging_name:
        staging_directory = Path(staging_name)
        for index, path in enumerate(paths):
            (staging_directory / str(index)).write_bytes((source_directory / path).read_bytes())
        _write_manifest(directory, {*owned_paths, *paths}, staging_directory)
        for index, path in enumerate(paths):
            (directory / path).parent.mkdir(parents=True, exist_ok=True)
            (staging_directory / str(index)).replace(directory / path)
        for path in owned_paths.difference(paths):
            _remove_file(directory, path)
        _write_manifest(directory, paths, staging_directory)


def _is_inside(directory: Path, path: str) -> bool:
    """Return False if `path` is absolute, or passes through `..` or a symbolic link."""
    parent = PurePosixPath(path).parent
    return not parent.is_absolute() and (directory / parent).resolve() == directory.resolve() / parent


def _check_conflicts(directory: Path, paths: Iterable[str], owned_paths: Collection[str]) -> None:
    for path in paths:
        target = directory / path
        is_taken = target.is_dir() or (path not in owned_paths and target.exists(follow_symlinks=False))
        is_blocked = any((directory / parent).is_file() for parent in PurePosixPath(path).parents)
        if is_taken or is_blocked or not _is_inside(directory, path):
            raise BuildError(
                f"The site needs the path “{target}”, where there is a file or link that `streamglass build` "
                "did not make. Move it away, or choose another directory."
            )


def _write_manifest(directory: Path, paths: Iterable[str], staging_directory: Path) -> None:
    staging_path = staging_directory / MANIFEST_NAME
    staging_path.write_text(json.dumps({"generator": "streamglass", "files": sorted(paths)}, indent=1), "utf-8")
    staging_path.replace(directory / MANIFEST_NAME)


def _remove_file(directory: Path, path: str) -> None:
    """Also remove the directories that become empty."""
    if not (directory / path).is_dir():
        (directory / path).unlink(missing_ok=True)
    with suppress(OSError):
        for parent in PurePosixPath(path).parents[:-1]:
            (directory / parent).rmdir()
