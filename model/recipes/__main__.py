"""Retrain built-in models: `python -m streamglass.model.recipes [ID ...]`, or `make models` for all of them."""

import sys
from dataclasses import asdict

import numpy as np
from threadpoolctl import threadpool_limits

from ..checkpoints.native import save_checkpoint
from ..kernels.allocator import configure_allocator
from ..registry.builtin.pretrained import get_checkpoint_directory
from . import tiny_bert, tiny_chat, tiny_gpt, tiny_translator

RECIPES = {"tiny-gpt": tiny_gpt, "tiny-chat": tiny_chat, "tiny-translator": tiny_translator, "tiny-bert": tiny_bert}


def retrain_models(model_ids: list[str]) -> None:
    """Overwrite the checkpoints of `model_ids`, or of all models if it is empty."""
    if unknown_ids := set(model_ids) - set(RECIPES):
        sys.exit(f"No recipe for {', '.join(sorted(unknown_ids))}. Choose from {', '.join(RECIPES)}.")
    for model_id in model_ids or RECIPES:
        print(model_id, flush=True)
        recipe, directory = RECIPES[model_id], get_checkpoint_directory(model_id)
        with threadpool_limits(1):  # BLAS's rounding depends on the number of threads
            model = recipe.train_model()
        directory.mkdir(exist_ok=True)
        notes = {"course": asdict(recipe.SCHEDULE), "words": recipe.list_words_by_language()}
        save_checkpoint(model, directory, notes, np.float16)


if __name__ == "__main__":
    configure_allocator()
    retrain_models(sys.argv[1:])
