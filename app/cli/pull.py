"""`streamglass pull` and `streamglass remove`: download models with a progress bar, and remove hub models."""

from collections.abc import Iterator
from functools import partial

from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TimeRemainingColumn

from streamglass.model import Refusal
from streamglass.model.registry.catalog import CATALOG
from streamglass.model.registry.download import download_model
from streamglass.model.registry.hub.download import download_hub_model, resolve_model
from streamglass.model.registry.hub.names import DEFAULT_REVISION, match_hub_name, parse_hub_name
from streamglass.model.registry.hub.records import HubModel, list_records, remove_model
from streamglass.model.registry.loading import build_unknown_model_error
from streamglass.model.registry.memory import check_server_memory
from streamglass.model.registry.progress import DownloadProgress

from ..core.settings import Settings
from ..services.container import compute_max_model_bytes


def download_models(names: list[str], settings: Settings) -> None:
    """Validate all of `names` before the first download starts."""
    for name in names:
        if name not in CATALOG and "/" not in name:
            raise build_unknown_model_error(name, [*CATALOG, "OWNER/NAME"])
    hub_names = {name: parse_hub_name(name) for name in names if name not in CATALOG}
    check_memory = partial(check_server_memory, max_bytes=compute_max_model_bytes(settings))
    hub_models = {}
    for name, hub_name in hub_names.items():
        try:
            hub_models[name] = resolve_model(hub_name, check_memory, should_refresh=True)
        except Refusal as error:  # an error in a checkpoint does not name its model
            raise SystemExit(str(error) if "model" in error.params else f"{hub_name}: {error}") from None
    for name in names:
        if model := hub_models.get(name):
            _show_progress(model.repo_id, download_hub_model(model, is_listed=True))
        else:
            _show_progress(name, download_model(CATALOG[name]))
        print(f"{model.id if model else name} is ready.")


def remove_models(names: list[str]) -> None:
    """Validate all of `names` before the first removal."""
    for model in {model.id: model for name in names for model in _find_records(name)}.values():
        freed_bytes = remove_model(model)
        print(f"{model.id} is removed, which freed {freed_bytes / 1e6:,.0f} MB.")


def _find_records(text: str) -> list[HubModel]:
    """A name with no revision selects every revision."""
    name, records = match_hub_name(text), list_records()
    repo_id = name.repo_id.lower() if name and name.revision == DEFAULT_REVISION and "@" not in text else None
    matches = [record for record in records if name and (record.has_name(name) or record.repo_id.lower() == repo_id)]
    if not matches:
        known_ids = ", ".join(record.id for record in records) or "none"
        raise SystemExit(f"“{text}” is not a model that was downloaded by name. Those are: {known_ids}.")
    return matches


def _show_progress(label: str, steps: Iterator[DownloadProgress]) -> None:
    columns = TextColumn(label, markup=False), BarColumn(), DownloadColumn(), TimeRemainingColumn()
    with Progress(*columns, transient=True) as progress_bar:
        task_id = progress_bar.add_task(label, total=None)
        for progress in steps:
            progress_bar.update(task_id, completed=progress["done"], total=progress["total"])
