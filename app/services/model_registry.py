"""The models that are available by id. Each lookup reflects the files that are on disk at that time."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from streamglass.model import Model
from streamglass.model.analysis.jobs import Job
from streamglass.model.checkpoints.files import TOKENIZER_FILENAME, decode_filename
from streamglass.model.checkpoints.loader import inspect_checkpoint, load_checkpoint, read_config
from streamglass.model.checkpoints.revision import compute_revision
from streamglass.model.errors import N_, Refusal
from streamglass.model.kernels.allocator import release_free_memory
from streamglass.model.registry.builtin import list_builtin_cards
from streamglass.model.registry.cards import ModelCard
from streamglass.model.registry.catalog import CATALOG
from streamglass.model.registry.hub.names import HubName, build_not_added_error, match_hub_id
from streamglass.model.registry.loading import build_unknown_model_error
from streamglass.model.registry.memory import BYTES_PER_PARAMETER, check_server_memory
from streamglass.model.tokenization.vocabulary_files import VOCABULARY_FILENAMES
from streamglass.model.training.storage import find_trained_model_title, read_trained_model_notes
from streamglass.model.transformer.weight_shapes import count_parameters

from ..core.errors import ServerBusyError, copy_error
from ..core.packages import get_version
from ..core.settings import Settings
from .model_cache import LOAD_STEP_BYTES, ModelCache, ModelSource
from .trained_models import UNTRAINED_SUFFIX, TrainedModelStore

if TYPE_CHECKING:
    from streamglass.model.registry.hub.records import HubModel

ModelOrigin = Literal["built-in", "catalogue", "hub", "folder", "trained"]

TOKENIZER_SIZE_FACTOR = 30  # resident bytes per byte of tokenizer.json; 13 to 28 for the catalog models
VOCABULARY_SIZE_FACTOR = 2 * TOKENIZER_SIZE_FACTOR  # vocab.txt has half the size of the equivalent tokenizer.json
TRAINED_DESCRIPTION = N_("Trained on the Train page. It reads and writes one character at a time.")
UNTRAINED_DESCRIPTION = N_("A model from the Train page as it was before training, with random weights.")


@dataclass(frozen=True)
class RegistryEntry:
    id: str
    origin: ModelOrigin
    card: ModelCard | Refusal  # an invalid checkpoint has its error instead of a card
    revision: str = ""  # changes when the files do; empty if there are none
    directory: Path | None = None  # None for a built-in model, and for a catalog model that is not downloaded
    tokenizer_bytes: int = 0  # an estimate of its resident memory
    hub_model: HubModel | None = None

    @property
    def is_ready(self) -> bool:
        return isinstance(self.card, ModelCard) and (self.origin == "built-in" or self.directory is not None)

    @property
    def is_current(self) -> bool:
        """Whether `directory` still has the files that this entry was read from."""
        return self.directory is not None and compute_revision(self.directory) == self.revision

    def get_card(self) -> ModelCard:
        """Return the card, or raise the checkpoint's error."""
        if isinstance(self.card, Refusal):
            raise copy_error(self.card)
        return self.card


class ModelRegistry:
    """A lookup that finds a model's files changed or removed evicts its earlier revision from `model_cache`."""

    def __init__(self, settings: Settings, trained_models: TrainedModelStore, model_cache: ModelCache) -> None:
        self._settings, self._trained_models, self._model_cache = settings, trained_models, model_cache
        self._builtin_entries = {
            card.id: RegistryEntry(card.id, "built-in", card, get_version()) for card in list_builtin_cards()
        }
        self._checkpoint_entries: dict[str, RegistryEntry] = {}  # the latest entry of each id that has a directory
        self._read_lock = threading.Lock()  # one checkpoint is validated at a time, since that parses its tokenizer
        if settings.models:
            settings.models.iterdir()  # raises at startup if it is unreadable, which later listings ignore
        default_model_id = settings.default_model or next(iter(self._builtin_entries))
        self.default_model_id = self.get_entry(default_model_id, is_operator=True).get_card().id

    @property
    def entries(self) -> dict[str, RegistryEntry]:
        """All models by id, except the trained and the hub ones, because any session may list these entries."""
        for entry in list(self._checkpoint_entries.values()):
            if entry.directory and compute_revision(entry.directory) is None:
                self._find_entry(entry.id)  # evicts it
        entries = [*map(self.get_entry, [*self._builtin_entries, *CATALOG]), *self.list_directory_entries()]
        return {entry.id: entry for entry in entries}

    def list_directory_entries(self) -> list[RegistryEntry]:
        """Return the entries of the subdirectories of `settings.models`."""
        return [entry for model_id in self._list_directories() if (entry := self._find_entry(model_id))]

    def list_hub_entries(self, *, is_operator: bool) -> list[RegistryEntry]:
        """Return the hub models that the operator has added. Only the operator gets those of private repositories."""
        models = {model.id: model for model in self._list_hub_models()}
        for entry in list(self._checkpoint_entries.values()):
            if entry.origin == "hub" and entry.id not in models:  # another process has removed it
                self.evict_entry(entry.id)
        entries = (self._find_hub_entry(model) for model in models.values() if is_operator or not model.is_private)
        return list(filter(None, entries))

    def evict_entry(self, model_id: str) -> None:
        self._checkpoint_entries.pop(model_id, None)
        self._model_cache.evict_stale_revisions(model_id, None)

    def get_entry(self, model_id: str, *, is_operator: bool = False) -> RegistryEntry:
        """The id of a hub model's entry has its commit, even if `model_id` has a branch or no revision."""
        if model_id not in self._builtin_entries and (name := match_hub_id(model_id)):
            model = self._find_hub_model(name)
            if model and (is_operator or not model.is_private) and (entry := self._find_hub_entry(model)):
                return entry
            raise build_not_added_error(model_id)
        if entry := self._builtin_entries.get(model_id) or self._find_entry(model_id):
            return self._add_training_notes(entry) if entry.origin == "trained" else entry
        raise build_unknown_model_error(model_id, [*self._builtin_entries, *CATALOG, *self._list_directories()])

    def check_model(self, model_id: str, must_be_downloaded: bool) -> None:
        """Raise if `model_id` is unknown or its checkpoint is invalid."""
        entry = self.get_entry(model_id, is_operator=True)
        entry.get_card()
        if must_be_downloaded and not entry.is_ready:
            raise CATALOG[entry.id].build_not_downloaded_error()

    def build_source(self, entry: RegistryEntry) -> ModelSource:
        """Return what the model cache needs to load `entry`. Raise if it is invalid, not downloaded or too large."""
        card, max_bytes = entry.get_card(), self._model_cache.max_bytes
        if not entry.is_ready:
            raise CATALOG[entry.id].build_not_downloaded_error()
        weight_bytes = BYTES_PER_PARAMETER * card.parameter_count
        check_server_memory(card.id, card.parameter_count, max_bytes)
        resident_bytes = min(weight_bytes + entry.tokenizer_bytes, max_bytes)
        return ModelSource(entry.id, entry.revision, weight_bytes, resident_bytes, partial(self._load_model, entry))

    def find_training_prompt(self, entry: RegistryEntry) -> str | None:
        """Return the preview prompt of a model that Streamglass trained. Its untrained version has the same one."""
        directory = self._trained_models.find_directory(entry.id.removesuffix(UNTRAINED_SUFFIX))
        if entry.origin == "folder" and self._settings.models:
            directory = self._settings.models / entry.id
        with suppress(OSError, Refusal):
            match directory and read_trained_model_notes(directory):
                case {"outcome": {"phrase": str(prompt)}}:
                    return prompt
        return None

    def _load_model(self, entry: RegistryEntry) -> Job[Model, int]:
        card = entry.get_card()
        if entry.directory is None:
            return replace(card.load_model(), token_limit=self._settings.max_tokens)
        try:
            checkpoint = inspect_checkpoint(entry.directory)
            _check_files_unchanged(entry)  # another revision may need more memory than is reserved
            if BYTES_PER_PARAMETER * card.parameter_count > LOAD_STEP_BYTES:
                release_free_memory()
            model = yield from checkpoint.load_in_steps(entry.id)
        except Refusal:
            _check_files_unchanged(entry)
            raise
        _check_files_unchanged(entry)
        return replace(model, token_limit=self._settings.max_tokens)

    def _find_entry(self, model_id: str) -> RegistryEntry | None:
        """Return the entry of a model that is not built in. Its files are read only if they have changed."""
        if (entry := self._checkpoint_entries.get(model_id)) and entry.is_current:
            return entry
        with self._read_lock:
            if (entry := self._checkpoint_entries.get(model_id)) and entry.is_current:
                return entry
            if (entry := self._read_entry(model_id)) and entry.directory:
                self._checkpoint_entries[model_id] = entry
            else:
                self._checkpoint_entries.pop(model_id, None)
            self._model_cache.evict_stale_revisions(model_id, entry.revision if entry else None)
            return entry

    def _list_hub_models(self) -> list[HubModel]:
        from streamglass.model.registry.hub.records import list_downloaded_models  # a static site cannot import it

        return list_downloaded_models(must_be_listed=True)

    def _find_hub_model(self, name: HubName) -> HubModel | None:
        from streamglass.model.registry.hub.records import find_downloaded_model

        return find_downloaded_model(name, must_be_listed=True)

    def _find_hub_entry(self, model: HubModel) -> RegistryEntry | None:
        entry = self._find_entry(model.id)
        return entry and replace(entry, hub_model=model)

    def _read_entry(self, model_id: str) -> RegistryEntry | None:
        if (name := match_hub_id(model_id)) and (model := self._find_hub_model(name)):
            return _read_checkpoint_entry(model_id, "hub", model.snapshot_directory, partial(_read_hub_card, model))
        if catalog_entry := CATALOG.get(model_id):
            if directory := catalog_entry.find_cached_directory():
                return _read_checkpoint_entry(model_id, "catalogue", directory, lambda *_: catalog_entry.card)
            return RegistryEntry(model_id, "catalogue", catalog_entry.card)
        if directory := self._list_directories().get(model_id):
            is_reserved = decode_filename(directory) != model_id
            return _read_checkpoint_entry(model_id, "folder", directory, _reject_name if is_reserved else _read_card)
        if directory := self._trained_models.find_directory(model_id):
            return _read_checkpoint_entry(model_id, "trained", directory, _read_card)
        return None

    def _list_directories(self) -> dict[str, Path]:
        """Return the subdirectories of `settings.models` by id.

        A directory cannot override a built-in or catalog id, because share links depend on those weights.
        """
        directories = {}
        with suppress(OSError):  # `settings.models` was removed or unmounted
            for directory in sorted(self._settings.models.iterdir()) if self._settings.models else ():
                if directory.is_dir() and not (name := decode_filename(directory)).startswith("."):
                    is_reserved = name in self._builtin_entries or name in CATALOG
                    directories[f"{name} (folder)" if is_reserved else name] = directory
        return directories

    def _add_training_notes(self, entry: RegistryEntry) -> RegistryEntry:
        if isinstance(entry.card, Refusal):
            return entry
        title = self._trained_models.read_notes(entry.id).get("title", entry.id)
        description = UNTRAINED_DESCRIPTION if entry.id.endswith(UNTRAINED_SUFFIX) else TRAINED_DESCRIPTION
        return replace(entry, card=replace(entry.card, title=title, description=description))


def _check_files_unchanged(entry: RegistryEntry) -> None:
    if not entry.is_current:
        raise ServerBusyError(
            "model_changed",
            "The files of {model} changed while it was loading. Retry in a few seconds.",
            model=entry.id,
        )


def _read_checkpoint_entry(
    model_id: str, origin: ModelOrigin, directory: Path, read_card: Callable[[str, Path], ModelCard]
) -> RegistryEntry:
    revision = compute_revision(directory) or ""  # before reading, so that no change is missed
    tokenizer_bytes = _estimate_tokenizer_bytes(directory)
    try:
        return RegistryEntry(model_id, origin, read_card(model_id, directory), revision, directory, tokenizer_bytes)
    except Refusal as error:
        return RegistryEntry(model_id, origin, copy_error(error), revision, directory)


def _estimate_tokenizer_bytes(directory: Path) -> int:
    with suppress(OSError):
        if (directory / TOKENIZER_FILENAME).exists():
            return TOKENIZER_SIZE_FACTOR * (directory / TOKENIZER_FILENAME).stat().st_size
        paths = filter(Path.exists, (directory / filename for filename in VOCABULARY_FILENAMES))
        return VOCABULARY_SIZE_FACTOR * sum(path.stat().st_size for path in paths)
    return 0


def _read_hub_card(model: HubModel, model_id: str, directory: Path) -> ModelCard:
    card = _read_card(model_id, directory)
    return replace(card, title=model.repo_id, languages=model.languages, license=model.license)


def _read_card(model_id: str, directory: Path) -> ModelCard:
    config = read_config(directory)
    return ModelCard(
        id=model_id,
        title=find_trained_model_title(directory) or model_id,
        family=config.family,
        parameter_count=count_parameters(config),
        load_model=partial(load_checkpoint, directory, model_id),
    )


def _reject_name(model_id: str, directory: Path) -> ModelCard:
    raise Refusal(
        "id_taken",
        "The id “{model}” is reserved for a built-in or catalog model. Rename the directory.",
        model=decode_filename(directory),
    )
