"""The pretrained built-in models. `model/recipes/` trains them, and their checkpoints are in this directory."""

from functools import cache, partial
from itertools import chain
from pathlib import Path

from ...checkpoints.loader import load_checkpoint
from ...checkpoints.native import read_metadata
from ...errors import N_
from ...transformer.weight_shapes import count_parameters
from ..cards import ModelCard

_TITLES_AND_DESCRIPTIONS = {
    "tiny-gpt": (
        N_("Tiny GPT"),
        N_("Knows only a small world: simple sentences about animals, people and famous places. It copies new names."),
    ),
    "tiny-chat": (
        N_("Tiny chat"),
        N_("Tiny GPT trained further to chat. It only answers questions about famous places and capitals."),
    ),
    "tiny-translator": (
        N_("Tiny translator"),
        N_("The 2017 Transformer, trained: simple Spanish into English, from a short list of words."),
    ),
    "tiny-bert": (
        N_("Tiny BERT"),
        N_("Fills a [MASK] gap from both sides, in simple sentences about animals, people and famous places."),
    ),
}


def get_checkpoint_directory(model_id: str) -> Path:
    return Path(__file__).parent / model_id


@cache
def list_pretrained_cards() -> tuple[ModelCard, ...]:
    return tuple(_read_card(model_id, *texts) for model_id, texts in _TITLES_AND_DESCRIPTIONS.items())


def _read_card(model_id: str, title: str, description: str) -> ModelCard:
    directory = get_checkpoint_directory(model_id)
    metadata = read_metadata(directory)
    words_by_language = metadata.notes["words"]
    return ModelCard(
        id=model_id,
        title=title,
        family=metadata.config.family,
        parameter_count=count_parameters(metadata.config),
        load_model=partial(load_checkpoint, directory, model_id),
        description=description,
        languages=tuple(words_by_language),
        license="MIT",
        words=tuple(dict.fromkeys(chain(*words_by_language.values()))),
        words_by_language=words_by_language,
    )
