"""The services of a site. The build and the worker create the same ones, so their responses are equal."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from streamglass.model.checkpoints.loader import load_checkpoint
from streamglass.model.errors import LimitExceededError
from streamglass.model.registry.cards import ModelCard
from streamglass.model.registry.catalog import CATALOG
from streamglass.model.registry.hub.names import HubName
from streamglass.model.transformer.config import Family

from ...core.settings import Settings
from ...services.container import RegistryFactory, Services
from ...services.model_cache import ModelCache
from ...services.model_registry import ModelRegistry, RegistryEntry
from ...services.trained_models import TrainedModelStore

DATA_DIRECTORY_NAME = "streamglass-site"  # in the worker's site-packages
MAX_PARAMETER_COUNT = 20_000_000  # 80 MB, below GitHub's limit of 100 MB for a file
MEMORY_GB = 1.0


@dataclass(frozen=True)
class ModelDescription:
    """A model of `--models`. The worker lists it before the page has downloaded its files."""

    id: str
    title: str
    family: Family
    parameter_count: int
    revision: str  # the hash of its files


class ImmutableEntry(RegistryEntry):
    @property
    def is_current(self) -> bool:
        return True


class SiteModelRegistry(ModelRegistry):
    """Its models are fixed by the build, and no catalog or hub model is downloaded."""

    def __init__(
        self,
        descriptions: Sequence[ModelDescription],
        settings: Settings,
        trained_models: TrainedModelStore,
        model_cache: ModelCache,
    ) -> None:
        assert settings.models, "a site's models have a directory"
        self._directories = {model.id: settings.models / model.id for model in descriptions}
        self._fixed_entries = {
            model_id: RegistryEntry(model_id, "catalogue", entry.card) for model_id, entry in CATALOG.items()
        }
        self._fixed_entries |= {model.id: _create_entry(model, self._directories[model.id]) for model in descriptions}
        super().__init__(settings, trained_models, model_cache)

    def check_model(self, model_id: str, must_be_downloaded: bool) -> None:
        if must_be_downloaded and model_id in CATALOG:
            raise _build_too_large_error(model_id)
        super().check_model(model_id, must_be_downloaded)

    def _find_entry(self, model_id: str) -> RegistryEntry | None:
        return self._fixed_entries.get(model_id)

    def _list_hub_models(self) -> list[Any]:
        return []

    def _find_hub_model(self, name: HubName) -> None:
        return None

    def _list_directories(self) -> dict[str, Path]:
        return self._directories


def create_services(directory: Path, create_registry: RegistryFactory = ModelRegistry, **options: Any) -> Services:
    """Return services whose settings are `options` and the defaults. The environment's variables are ignored."""
    fixed_options: dict[str, Any] = {
        "memory": MEMORY_GB,
        "data": directory / "trained",
        "downloads": False,
        "training": False,
    }
    return Services(Settings.model_construct(**fixed_options | options), create_registry=create_registry)


def create_site_services(
    directory: Path, models: Sequence[ModelDescription], lesson_directory: Path | None, root_url: str | None = None
) -> Services:
    """`directory` has the subdirectory `models`. Share links start with `root_url`."""
    create_registry = partial(SiteModelRegistry, models)
    return create_services(
        directory, create_registry, models=directory / "models", lessons=lesson_directory, public_url=root_url
    )


def _build_too_large_error(model_id: str) -> LimitExceededError:
    return LimitExceededError(
        "too_large_for_site",
        "{model} is too large to run in a browser. Choose a smaller model, or install Streamglass and run: "
        "streamglass serve",
        model=model_id,
    )


def _create_entry(model: ModelDescription, directory: Path) -> RegistryEntry:
    if model.parameter_count > MAX_PARAMETER_COUNT:
        return RegistryEntry(model.id, "folder", _build_too_large_error(model.id))
    card = ModelCard(
        id=model.id,
        title=model.title,
        family=model.family,
        parameter_count=model.parameter_count,
        load_model=partial(load_checkpoint, directory, model.id),
    )
    return ImmutableEntry(model.id, "folder", card, model.revision, directory)
