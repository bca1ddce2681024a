import pytest

from streamglass.model.tokenization.word_search import find_word_position
from tests.support.shared_models import load_gpt2


@pytest.mark.parametrize(
    ("text", "word", "expected_prefix"),
    [
        ("The Cat sleeps, the cat", "cat", "The Cat"),
        ("究極、究極", "究極", "究極"),
        ("A zygomorphic flower", "zygomorphic", "A zygomorphic"),
        ("Half is ‹1/2› here", "‹1/2›", "Half is ‹1/2›"),
    ],
)
def test_word_position_is_token_that_completes_first_occurrence(text, word, expected_prefix):
    vocabulary = load_gpt2().vocabulary
    ids = vocabulary.encode(text)
    assert vocabulary.decode(ids[: find_word_position(vocabulary, ids, word) + 1]) == expected_prefix
    assert find_word_position(vocabulary, ids, "dog") is None
