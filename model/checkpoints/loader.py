"""The entry points for a checkpoint directory of any format. An unusable directory raises a `Refusal`."""

from pathlib import Path
from typing import Any

from ..model import Model
from ..transformer.config import Config
from .checkpoint import Checkpoint
from .errors import build_unsupported_setting_error
from .files import read_json
from .hugging_face import ARCHITECTURES, inspect_hugging_face_checkpoint
from .native import NATIVE_MODEL_TYPE, inspect_native_checkpoint


def load_checkpoint(directory: Path, model_id: str) -> Model:
    steps = inspect_checkpoint(directory).load_in_steps(model_id)
    try:
        while True:
            next(steps)
    except StopIteration as stop:
        return stop.value


def read_config(directory: Path) -> Config:
    """Validate the checkpoint in `directory` and return its config, without loading the weights."""
    return inspect_checkpoint(directory).config


def inspect_checkpoint(directory: Path) -> Checkpoint:
    settings = read_json(directory / "config.json")
    check_model_type(settings)
    if settings["model_type"] == NATIVE_MODEL_TYPE:
        return inspect_native_checkpoint(directory)
    return inspect_hugging_face_checkpoint(directory, settings)


def check_model_type(settings: dict[str, Any]) -> None:
    model_type, supported_types = settings.get("model_type"), [*ARCHITECTURES, NATIVE_MODEL_TYPE]
    if model_type not in supported_types:
        raise build_unsupported_setting_error("model_type", model_type, supported_types)
