"""The recipes are deterministic, and consistent with the released checkpoints."""

from dataclasses import asdict, replace
from random import Random

import numpy as np
import pytest

from streamglass.model import load
from streamglass.model.checkpoints.native import read_metadata
from streamglass.model.recipes.__main__ import RECIPES
from streamglass.model.recipes.synthetic.dataset import list_sentences, sample_language, sample_sentence
from streamglass.model.registry.builtin.pretrained import get_checkpoint_directory


@pytest.mark.parametrize("model_id", RECIPES)
def test_recipe_matches_released_config_vocabulary_and_notes(model_id):
    recipe, model = RECIPES[model_id], load(model_id)
    assert recipe.build_config() == model.config
    assert recipe.build_vocabulary().tokenizer.get_vocab() == model.vocabulary.tokenizer.get_vocab()
    expected_notes = {"course": asdict(recipe.SCHEDULE), "words": recipe.list_words_by_language()}
    assert read_metadata(get_checkpoint_directory(model_id)).notes == expected_notes


@pytest.mark.parametrize("model_id", RECIPES)
def test_schedule_is_deterministic(model_id):
    recipe = RECIPES[model_id]
    schedule = replace(recipe.SCHEDULE, steps=1)
    first, second = (schedule.train_weights(recipe.build_config(), recipe.sample_batch) for _ in range(2))
    assert all(np.array_equal(first[name], second[name]) for name in first)


def test_sample_sentence_excludes_held_out_sentences():
    rng, held_out_texts = Random(0), {sentence.text for sentence in list_sentences() if sentence.is_held_out}
    sampled_texts = {sample_sentence(rng, sample_language(rng)).text for _ in range(20_000)}
    assert len(held_out_texts) > 400
    assert not sampled_texts & held_out_texts
