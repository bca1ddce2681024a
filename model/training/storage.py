"""A trained model on disk: a native checkpoint of the best weights, and one of the initial weights inside it."""

import json
from contextlib import suppress
from pathlib import Path
from typing import TypedDict, cast

from ..checkpoints.files import read_json
from ..checkpoints.native import read_metadata, save_checkpoint
from ..errors import Refusal
from ..transformer.config import PositionEncodingName
from .atomic_directory import replace_file_atomically
from .options import ModelSizeName
from .reports import TrainingOutcome
from .trainer import Trainer

UNTRAINED_DIRECTORY_NAME = "untrained"


class SavedTrainingOptions(TypedDict):
    """The fields of `TrainingOptions`."""

    size: ModelSizeName
    positions: PositionEncodingName
    context: int
    seconds: float
    steps: int | None
    seed: int


class TrainedModelNotes(TypedDict, total=False):
    """The `notes` of a trained model's config.json. The untrained checkpoint has no `outcome`."""

    title: str
    recipe: SavedTrainingOptions
    outcome: TrainingOutcome | None


def save_trained_model(trainer: Trainer, directory: Path, title: str) -> None:
    """Write both checkpoints into `directory`, which must exist."""
    notes: TrainedModelNotes = {"title": title, "recipe": cast(SavedTrainingOptions, trainer.options.model_dump())}
    save_checkpoint(trainer.best_model, directory, {**notes, "outcome": trainer.outcome})
    untrained_directory = directory / UNTRAINED_DIRECTORY_NAME
    untrained_directory.mkdir()
    save_checkpoint(trainer.untrained_model, untrained_directory, {**notes, "title": _format_untrained_title(title)})


def rename_trained_model(directory: Path, title: str) -> None:
    """Replace the title of both checkpoints. Every other value in config.json is kept."""
    titles = {directory / UNTRAINED_DIRECTORY_NAME: _format_untrained_title(title), directory: title}
    for checkpoint_directory, checkpoint_title in titles.items():
        notes = {**read_trained_model_notes(checkpoint_directory), "title": checkpoint_title}
        path = checkpoint_directory / "config.json"
        metadata = read_json(path) | {"notes": notes}
        replace_file_atomically(path, json.dumps(metadata, indent=1, ensure_ascii=False) + "\n")


def find_trained_model_title(directory: Path) -> str | None:
    """Return the title in the notes, or None if `directory` is any other checkpoint."""
    with suppress(OSError, Refusal):
        if isinstance(title := read_trained_model_notes(directory).get("title"), str):
            return title
    return None


def read_trained_model_notes(directory: Path) -> TrainedModelNotes:
    """Return the notes as they are stored. Their content is not validated."""
    return cast(TrainedModelNotes, read_metadata(directory).notes)


def estimate_saved_bytes(trainer: Trainer) -> int:
    """Return slightly more than the number of bytes that `save_trained_model` writes."""
    return 2 * (4 * trainer.best_model.parameters + 16 * trainer.config.vocabulary + 20_000)


def _format_untrained_title(title: str) -> str:
    return f"{title} (untrained)"
