import pytest

from streamglass.model import load
from streamglass.model.registry.builtin import list_builtin_cards
from streamglass.model.tokenization.out_of_vocabulary import find_unknown_words

CARDS = {card.id: card for card in list_builtin_cards()}


@pytest.mark.parametrize(
    ("model_id", "text", "expected_words"),
    [
        ("tiny-gpt", "The cat sleeps on the sofa.\n猫睡在沙发上。 Vam visitar l'Alhambra<|end|>", []),
        ("tiny-gpt", "The zebra sleeps in paris, the zebra in 1984", ["zebra", "paris", "1984"]),
        ("tiny-gpt", "猫喜欢睡", ["喜欢"]),
        ("tiny-bert", "THE [MASK] Zebra is in paris.", ["Zebra"]),
        ("tiny-translator", "Me gusta la casa roja.", []),
        ("lesson", "la casa roja", []),
    ],
)
def test_find_unknown_words_returns_them_as_typed(model_id, text, expected_words):
    assert find_unknown_words(text, load(model_id).vocabulary, CARDS[model_id].words) == expected_words
