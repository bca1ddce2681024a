import pytest

from streamglass.model import Refusal, load
from streamglass.model.interventions.facts import (
    encode_answer,
    encode_fact,
    find_subject_span,
    generate_prompt_variants,
)
from tests.support.shared_models import load_gpt2, load_shared_model


def test_find_subject_span_prefers_whole_word_match():
    model, prompt = load("tiny-gpt"), "The Romeo of Rome"
    assert find_subject_span(model, prompt, "Rome")[-1] == len(model.vocabulary.encode(prompt)) - 1


@pytest.mark.parametrize(
    ("model_id", "prompt", "subject", "answer"),
    [
        ("tiny-gpt", "Big Ben is in the city of", "Ben", "Rome and Paris"),
        ("tiny-gpt", "Paris is the capital of", "Paris", "Italy"),
        ("tiny-bert", "the louvre is in [MASK].", "louvre", "rome"),
        ("tiny-bert", "[MASK] is the capital of france.", "france", "rome"),
    ],
)
def test_prompt_variants_preserve_subject_and_answer_positions(model_id, prompt, subject, answer):
    model = load_shared_model(model_id)
    fact = encode_fact(model, prompt, encode_answer(model, prompt, answer))
    subject_span = find_subject_span(model, prompt, subject)
    [ids] = fact.token_ids.values()
    expected_ids = [ids[position] for position in fact.answer_positions]
    for variant in generate_prompt_variants(model, fact, subject_span, max_added_tokens=4):
        added_token_count = len(variant.ids) - len(ids)
        assert added_token_count <= 4
        assert model.vocabulary.decode([variant.ids[variant.subject_position]]).strip() == subject
        assert [variant.ids[position + added_token_count] for position in fact.answer_positions] == expected_ids


def test_out_of_vocabulary_answer_is_rejected():
    prompt = "the louvre is in [MASK]."
    with pytest.raises(Refusal, match="“Oslo” encodes to this model's unknown token"):
        load("tiny-bert").run(prompt, edits=[{"prompt": prompt, "subject": "louvre", "answer": "Oslo"}])


@pytest.fixture(scope="module")
def gpt2():
    return load_gpt2()


@pytest.mark.parametrize(
    ("prompt", "answer", "expected_text"),
    [
        ("The siege lasted from the year 1732 to the year 17", "60", "60"),
        ("The siege lasted from the year 1732 to the year 17", " 60", " 60"),
        ("The siege lasted from the year 1732 to the year 17 ", "60", " 60"),
        ("The siege ended in", "1760", " 1760"),
        ("The Eiffel Tower is in the city of", "Zanzibar", " Zanzibar"),
        ("The siege is over", ".", "."),
        ("日本の首都は", "東京", "東京"),
    ],
)
def test_answer_takes_more_probable_spelling_unless_space_is_typed(gpt2, prompt, answer, expected_text):
    assert encode_answer(gpt2, prompt, answer) == gpt2.vocabulary.encode(expected_text)


@pytest.mark.parametrize(("prompt", "answer"), [("The Eiffel Tower is in", "banana"), ("The cat", "sings")])
def test_unknown_answer_is_not_joined_to_last_word(prompt, answer):
    model = load("tiny-gpt")
    assert model.vocabulary.decode(encode_answer(model, prompt, answer)) == f" {answer}"
