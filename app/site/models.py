"""The models of `--models`, converted for a site."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from streamglass.model import Refusal
from streamglass.model.checkpoints.files import decode_filename, read_json
from streamglass.model.checkpoints.loader import load_checkpoint
from streamglass.model.checkpoints.native import NATIVE_MODEL_TYPE, read_metadata, save_checkpoint
from streamglass.model.registry.builtin import list_builtin_cards
from streamglass.model.tokenization.portability import check_portability
from streamglass.model.tokenization.portable.patterns import CHARACTER_CLASSES, CodePointRanges
from streamglass.model.tokenization.portable.spec import UnsupportedTokenizerError

from ..services.model_registry import RegistryEntry
from .errors import BuildError
from .files import Files, compute_hash
from .worker.services import MAX_PARAMETER_COUNT, ModelDescription, create_services

LICENSE_PATTERNS = ("LICENSE*", "LICENCE*", "NOTICE*")


@dataclass(frozen=True)
class SiteModels:
    descriptions: list[ModelDescription] = field(default_factory=list)
    files: dict[str, Files] = field(default_factory=dict)  # by id, of the models that are small enough
    licenses: dict[str, list[str]] = field(default_factory=dict)  # by id
    character_classes: dict[str, CodePointRanges] = field(default_factory=dict)  # that the tokenizers use


def export_models(source_directory: Path | None, directory: Path, report: Callable[[str], None]) -> SiteModels:
    """Save each small model of `source_directory` in `directory`, as a native checkpoint. Raise if one is invalid."""
    models = SiteModels()
    directory.mkdir()
    entries = create_services(directory.parent, models=source_directory).models.list_directory_entries()
    if source_directory and not entries:
        raise BuildError(f"--models: “{source_directory}” has no subdirectory. Give the parent of the models.")
    for entry in entries:
        try:
            _export_model(entry, directory / entry.id, models, report)
        except (BuildError, Refusal, UnsupportedTokenizerError) as error:
            name = decode_filename(entry.directory) if entry.directory else entry.id
            raise BuildError(f"The model “{name}” in {source_directory} cannot be used. {error}") from None
    for card in list_builtin_cards():
        check_portability(card.load_model().vocabulary)
    models.character_classes.update(sorted(CHARACTER_CLASSES.items()))
    return models


def _export_model(entry: RegistryEntry, directory: Path, models: SiteModels, report: Callable[[str], None]) -> None:
    card, source_directory, revision = entry.get_card(), entry.directory, ""
    assert source_directory, "an entry of --models has a directory"
    if card.parameter_count > MAX_PARAMETER_COUNT:
        report(
            f"Omitting the model “{entry.id}”: it has {card.parameter_count:,} parameters, and a site's limit is "
            f"{MAX_PARAMETER_COUNT:,}. Use it with: streamglass serve --models DIR"
        )
    else:
        model = load_checkpoint(source_directory, entry.id)
        for name, weight in model.weights.items():
            if not np.isfinite(weight).all():
                raise BuildError(f"The weight {name} contains NaN or infinity.")
        check_portability(model.vocabulary)
        is_native = read_json(source_directory / "config.json")["model_type"] == NATIVE_MODEL_TYPE
        directory.mkdir()
        save_checkpoint(model, directory, read_metadata(source_directory).notes if is_native else None)
        files = models.files[entry.id] = {path.name: path.read_bytes() for path in sorted(directory.iterdir())}
        revision = compute_hash(b"".join(files.values()))
        license_paths = [path for pattern in LICENSE_PATTERNS for path in source_directory.glob(pattern)]
        models.licenses[entry.id] = [path.read_text("utf-8", "replace") for path in license_paths if path.is_file()]
    models.descriptions.append(ModelDescription(entry.id, card.title, card.family, card.parameter_count, revision))
