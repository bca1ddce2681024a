"""The services of one widget. They serve its run and its model, which are already in memory."""

from collections.abc import Iterable
from dataclasses import replace
from typing import cast

from streamglass.model import Experiment, Model, Run
from streamglass.model.analysis.jobs import Job
from streamglass.model.media.files import Media
from streamglass.model.registry.builtin import list_builtin_cards
from streamglass.model.registry.cards import ModelCard
from streamglass.model.registry.hub.names import match_hub_id

from ..core.sessions import Session
from ..core.settings import BYTES_PER_GB, Settings
from ..services.container import Services
from ..services.media_store import MediaStore
from ..services.model_cache import ModelSource
from ..services.model_registry import ModelRegistry, RegistryEntry
from ..services.run_cache import RunCache

MAX_CACHE_BYTES = 256_000_000  # per widget


class WidgetModelRegistry(ModelRegistry):
    """`model` overrides any model with its id. The position lab and the cost calculator also read the built-in ones."""

    def __init__(self, model: Model, services: Services) -> None:
        self._model, hub_name = model, match_hub_id(model.id)
        card = ModelCard(
            id=model.id,
            title=hub_name.repo_id if hub_name else model.id,
            family=model.config.family,
            parameter_count=model.parameters,
            load_model=lambda: model,
        )
        for builtin_card in list_builtin_cards():
            if (builtin_card.id, builtin_card.parameter_count) == (card.id, card.parameter_count):
                card = replace(card, words=builtin_card.words, words_by_language=builtin_card.words_by_language)
        super().__init__(services.settings, services.trained_models, services.model_cache)
        self._builtin_entries[model.id] = RegistryEntry(model.id, "built-in", card)
        self.default_model_id = model.id

    @property
    def entries(self) -> dict[str, RegistryEntry]:
        """The catalog is omitted, because listing it reads every downloaded checkpoint."""
        return self._builtin_entries

    def list_hub_entries(self, *, is_operator: bool) -> list[RegistryEntry]:
        return []

    def build_source(self, entry: RegistryEntry) -> ModelSource:
        if entry.id != self._model.id:
            return super().build_source(entry)
        return ModelSource(entry.id, entry.revision, weight_bytes=0, resident_bytes=0, start_load=self._provide_model)

    def _provide_model(self) -> Job[Model, int]:
        yield 0
        return self._model


class SeededRunCache(RunCache):
    """The experiment of `run` is never executed again, so the page shows its numbers even if a hook is random."""

    def __init__(self, run: Run, max_run_bytes: int) -> None:
        super().__init__(MAX_CACHE_BYTES, max_run_bytes)
        self._seed_run = run

    def get_run(self, model: Model, experiment: Experiment, session: Session) -> Run:
        is_seed = experiment == self._seed_run.experiment
        return self._seed_run if is_seed else super().get_run(model, experiment, session)


class SeededMediaStore(MediaStore):
    """The files that Python supplied are never evicted, because the page cannot upload them again."""

    def __init__(self, seed_files: Iterable[Media]) -> None:
        super().__init__(MAX_CACHE_BYTES // 2)
        self._seed_files = {media.id: media for media in seed_files}

    def get_media(self, media_id: str, session: Session) -> Media:
        return self._seed_files.get(media_id) or super().get_media(media_id, session)


def create_services(run: Run, other_uploads: Iterable[Media] = ()) -> tuple[Services, Run]:
    """Return the services, and `run` with a model id that is valid in a path."""
    if not match_hub_id(run.model.id) and (model_id := run.model.id.replace("/", "_") or "model") != run.model.id:
        experiment = run.experiment.model_copy(update={"model": model_id})
        run = replace(run, model=replace(run.model, id=model_id), experiment=experiment)
    # Unlike the constructor, this ignores the environment variables that configure a server.
    settings = Settings.model_construct(downloads=False, training=False, max_tokens=run.model.max_tokens)
    services = Services(settings)
    services.models = WidgetModelRegistry(cast(Model, run.model), services)
    services.run_cache = SeededRunCache(run, int(settings.memory * BYTES_PER_GB))
    services.media = SeededMediaStore([*run.experiment.list_uploads(), *other_uploads])
    return services, run
