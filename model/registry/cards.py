"""The metadata of a model that is available without loading its weights."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from ..model import Model
from ..transformer.config import Family


@dataclass(frozen=True, kw_only=True)
class ModelCard:
    id: str
    title: str
    family: Family
    parameter_count: int
    load_model: Callable[[], Model]
    description: str = ""  # one line for the model picker
    languages: tuple[str, ...] = ()  # BCP 47 codes; "mul" means multiple languages
    license: str = ""
    words: tuple[str, ...] = ()  # the words that a built-in model knows
    words_by_language: Mapping[str, list[str]] = field(default_factory=dict, hash=False)  # the same words, grouped
