"""The documented behavior of the released `tiny-translator` weights."""

from random import Random

import numpy as np
import pytest

from streamglass.model import load
from streamglass.model.recipes.synthetic.translation_pairs import is_source_held_out, sample_translation_pair
from tests.model.registry.builtin.metrics import is_greedy_translation


@pytest.fixture(scope="module")
def model():
    return load("tiny-translator")


@pytest.mark.parametrize(
    ("spanish", "english"),
    [
        ("me gusta la casa roja", "i like the red house"),
        ("Me gusta la casa roja.", "i like the red house"),
        ("no me gustan las casas rojas", "i do not like the red houses"),
        ("la niña tiene una manzana", "the girl has an apple"),
        ("las mujeres tienen un coche viejo", "the women have an old car"),
        ("estos ratones son blancos", "these mice are white"),
    ],
)
def test_tiny_translator_handles_reordering_and_agreement(model, spanish, english):
    assert is_greedy_translation(model, spanish, english)


def test_example_sentence_is_held_out():
    assert is_source_held_out("me gusta la casa roja")


@pytest.mark.parametrize("clause_count", [1, 2, 3])
def test_tiny_translator_translates_held_out_sentences_exactly(model, clause_count):
    rng = Random(clause_count)
    pairs = [sample_translation_pair(rng, clause_count, held_out=True) for _ in range(200)]
    assert np.mean([is_greedy_translation(model, pair.spanish, pair.english) for pair in pairs]) >= 0.98


def test_cross_attention_aligns_reordered_words(model):
    pattern = model.run("me gusta la casa roja", target="i like the red house")["decoder.1.cross_attn.pattern"]
    # In both heads, the positions that predict "i like the red house" attend to "me gusta la roja casa", in order.
    assert pattern[:, range(5), [0, 1, 2, 4, 3]].min() > 0.7


def test_cross_attention_ablation_removes_source_information(model):
    ablations = [{"station": f"decoder.{block}.cross_attn"} for block in (0, 1)]
    probs = model.run("me gusta la casa roja", target="i like the", ablations=ablations)["probs"][-1]
    assert probs[model.vocabulary.encode("red")[0]] < 0.2
