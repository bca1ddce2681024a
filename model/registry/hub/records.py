"""The record of each hub model that Streamglass has looked up. A cached model that has no record is never served.

A record is stored beside its files, as `models--OWNER--NAME/streamglass/COMMIT.json` in the Hugging Face cache, so an
image or a volume that has the files has the record too.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from huggingface_hub import constants
from pydantic import BaseModel, Field, ValidationError

from ...transformer.config import Family
from ..catalog import CATALOG, CatalogEntry
from ..download_errors import build_storage_error
from .names import COMMIT_PATTERN, HubName

RECORD_DIRECTORY_NAME = "streamglass"
LOCK_TIMEOUT_SECONDS = 60


class HubModel(BaseModel):
    """One commit of a repository."""

    repo_id: str
    commit: str = Field(pattern=COMMIT_PATTERN.pattern)
    file_sizes: dict[str, int]  # of the files that Streamglass reads
    family: Family
    parameter_count: int  # according to config.json
    license: str
    languages: tuple[str, ...]
    is_private: bool  # the repository is private, so only the operator may use the model
    is_listed: bool = False  # the operator added it to the server. `load` does not
    lookup_times: dict[str, float] = {}  # when each `HubName.key` last resolved to `commit`, in Unix time
    owned_filenames: set[str] = set()  # the files that Streamglass downloaded, as opposed to found in the cache

    @property
    def id(self) -> str:
        return f"{self.repo_id}@{self.commit}"

    @property
    def catalog_entry(self) -> CatalogEntry:
        return CatalogEntry(
            id=self.id,
            title=self.repo_id,
            repo_id=self.repo_id,
            revision=self.commit,
            family=self.family,
            parameter_count=self.parameter_count,
            download_bytes=sum(self.file_sizes.values()),
            description="",
            languages=self.languages,
            license=self.license,
            filenames=tuple(self.file_sizes),
        )

    @property
    def repo_directory(self) -> Path:
        return Path(constants.HF_HUB_CACHE, f"models--{self.repo_id.replace('/', '--')}")

    @property
    def record_path(self) -> Path:
        return self.repo_directory / RECORD_DIRECTORY_NAME / f"{self.commit}.json"

    @property
    def snapshot_directory(self) -> Path:
        return self.repo_directory / "snapshots" / self.commit

    def list_missing_filenames(self) -> list[str]:
        return [filename for filename in self.file_sizes if not (self.snapshot_directory / filename).is_file()]

    def has_name(self, name: HubName) -> bool:
        is_same_repository = name.repo_id.lower() == self.repo_id.lower()
        return name.key in self.lookup_times or (is_same_repository and name.is_commit(self.commit))


def list_records() -> list[HubModel]:
    """Return the records in alphabetical order, including those of incomplete downloads."""
    paths = Path(constants.HF_HUB_CACHE).glob(f"models--*/{RECORD_DIRECTORY_NAME}/*.json")
    return sorted(filter(None, map(_read_record, paths)), key=lambda model: model.id.lower())


def list_downloaded_models(*, must_be_listed: bool) -> list[HubModel]:
    models = [model for model in list_records() if model.is_listed or not must_be_listed]
    return [model for model in models if not model.list_missing_filenames()]


def find_downloaded_model(name: HubName, *, must_be_listed: bool) -> HubModel | None:
    """Return the downloaded commit that `name` resolved to most recently. No request is sent."""
    models = [model for model in list_downloaded_models(must_be_listed=must_be_listed) if model.has_name(name)]
    return max(models, key=lambda model: model.lookup_times.get(name.key, 0), default=None)


@contextmanager
def update_record(model: HubModel) -> Iterator[HubModel]:
    """Yield the stored record of `model`, or else a copy of `model`, and save the changes to it atomically."""
    path = model.record_path
    with _lock_record(model):
        record = _read_record(path) or model.model_copy(deep=True)
        yield record
        staging_path = path.with_suffix(".unfinished")
        staging_path.write_text(record.model_dump_json(indent=1), "utf-8")
        staging_path.replace(path)


def remove_model(model: HubModel) -> int:
    """Delete the record of `model` and the files that were downloaded for it. Return the number of bytes freed."""
    from huggingface_hub import scan_cache_dir  # slow to import

    with _lock_record(model):
        filenames = set((_read_record(model.record_path) or model).owned_filenames)
        for entry in CATALOG.values():
            if (entry.repo_id, entry.revision) == (model.repo_id, model.commit):
                filenames -= set(entry.filenames)
        paths = {model.snapshot_directory.resolve() / filename for filename in filenames}
        cache = scan_cache_dir(constants.HF_HUB_CACHE)
        files = (file for repo in cache.repos for revision in repo.revisions for file in revision.files)
        deletion = cache.delete_files(*(file for file in files if file.file_path in paths))
        deletion.execute()
        model.record_path.unlink(missing_ok=True)
    return deletion.expected_freed_size


@contextmanager
def _lock_record(model: HubModel) -> Iterator[None]:
    try:
        # `huggingface_hub` reports a repository's directory as corrupt if it has no `snapshots`.
        for directory in (model.snapshot_directory.parent, model.record_path.parent):
            directory.mkdir(parents=True, exist_ok=True)
        with FileLock(model.record_path.with_suffix(".lock"), timeout=LOCK_TIMEOUT_SECONDS):
            yield
    except OSError as error:
        raise build_storage_error(model.repo_id, error.strerror or type(error).__name__) from None


def _read_record(path: Path) -> HubModel | None:
    with suppress(OSError, ValidationError):  # removed concurrently, or damaged. The next lookup replaces it
        return HubModel.model_validate_json(path.read_bytes())
    return None
