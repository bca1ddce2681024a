"""Loading a model by its id, its directory or its name on the Hugging Face hub."""

from pathlib import Path

from ..checkpoints.files import decode_filename
from ..checkpoints.loader import load_checkpoint
from ..errors import UnknownModelError
from ..model import Model
from .builtin import list_builtin_cards
from .catalog import CATALOG
from .hub.names import match_hub_name
from .memory import check_machine_memory


def load(name: str | Path) -> Model:
    """Load the first that `name` matches: a built-in model, a catalog model, a checkpoint directory or a hub model.

    A catalog or hub model is downloaded if necessary. A `Path` never names a hub model.
    """
    builtin_cards = {card.id: card for card in list_builtin_cards()}
    if name in builtin_cards:
        return builtin_cards[str(name)].load_model()
    if name in CATALOG:
        from .download import download_model  # slow to import, and the built-in models do not need it

        entry = CATALOG[str(name)]
        for _ in download_model(entry):
            pass
        return entry.load_model()
    directory = Path(name).expanduser()
    if directory.is_dir():
        return load_checkpoint(directory, decode_filename(directory.resolve()))
    if isinstance(name, str) and (hub_name := match_hub_name(name)):
        from .hub.download import download_hub_model, resolve_model

        model = resolve_model(hub_name, check_machine_memory, should_refresh=False)
        for _ in download_hub_model(model, is_listed=False):
            pass
        return model.catalog_entry.load_model()
    raise build_unknown_model_error(str(name), [*builtin_cards, *CATALOG, "OWNER/NAME"])


def build_unknown_model_error(model_id: str, known_ids: list[str]) -> UnknownModelError:
    return UnknownModelError(
        "unknown_model", "No model has the id “{model}”. Choose one of: {known}.", model=model_id, known=known_ids
    )
