"""Getting a hub model by name: the lookup, the size checks, the download, and the validation of the files."""

import shutil
import time
from collections.abc import Callable, Generator

from ...checkpoints.loader import inspect_checkpoint
from ...errors import LimitExceededError, Refusal
from .. import download
from ..memory import BYTES_PER_GB
from ..progress import DownloadProgress
from .lookup import look_up_model
from .names import HubName
from .records import HubModel, find_downloaded_model, remove_model, update_record

UNREACHABLE_HUB_CODES = ("download_offline", "download_failed")

type MemoryCheck = Callable[[str, int], None]  # takes a model's name and parameter count, and raises if it cannot fit


def resolve_model(name: HubName, check_memory: MemoryCheck, *, should_refresh: bool) -> HubModel:
    """Return the commit of `name`, which may not be downloaded yet. Raise if it is unsupported or too large.

    A downloaded model needs no request. With `should_refresh`, a branch is looked up again if the hub is reachable.
    """
    model = find_downloaded_model(name, must_be_listed=False)
    if model is None or (should_refresh and not name.is_commit(model.commit)):
        try:
            latest_model = look_up_model(name)
        except Refusal as error:
            if model is None or error.code not in UNREACHABLE_HUB_CODES:
                raise
        else:
            check_memory(str(name), latest_model.parameter_count)
            with update_record(latest_model) as record:
                record.lookup_times[name.key] = time.time()
                record.file_sizes, record.is_private = latest_model.file_sizes, latest_model.is_private
            _check_disk_space(name, record)
            return record
    check_memory(str(name), model.parameter_count)
    return model


def download_hub_model(model: HubModel, *, is_listed: bool) -> Generator[DownloadProgress]:
    """Yield the progress until `model` is cached and valid. With `is_listed`, servers that use this cache offer it."""
    if missing_filenames := model.list_missing_filenames():
        with update_record(model) as record:
            record.owned_filenames.update(missing_filenames)
        yield from download.download_model(model.catalog_entry)
    elif model.is_listed or not is_listed:
        return
    try:
        inspect_checkpoint(model.snapshot_directory)
    except Refusal:  # the tensors or the vocabulary contradict the settings
        remove_model(model)
        raise
    if is_listed:
        with update_record(model) as record:
            record.is_listed = True


def _check_disk_space(name: HubName, model: HubModel) -> None:
    required_bytes = sum(model.file_sizes[filename] for filename in model.list_missing_filenames())
    free_bytes = shutil.disk_usage(model.repo_directory).free
    if required_bytes > free_bytes:
        raise LimitExceededError(
            "disk_too_small",
            "{model} requires {needed} GB of disk, and the Hugging Face cache has {free} GB free. "
            "Free disk space, or set HF_HOME.",
            model=str(name),
            needed=round(required_bytes / BYTES_PER_GB, 2),
            free=round(free_bytes / BYTES_PER_GB, 2),
        )
