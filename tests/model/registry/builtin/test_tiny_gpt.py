"""The documented behavior of the released `tiny-gpt` weights."""

import numpy as np
import pytest

from streamglass.model import load
from streamglass.model.analysis import nearest_rows
from streamglass.model.kernels.arrays import compute_l2_norms
from streamglass.model.recipes.synthetic.dataset import list_sentences, split_words
from streamglass.model.recipes.synthetic.geography import CITIES, COUNTRIES, LANDMARKS
from streamglass.model.recipes.synthetic.templates import LANGUAGES
from tests.model.registry.builtin.metrics import (
    build_ablations,
    build_completion_cases,
    build_name_copying_cases,
    compute_head_scores,
    is_greedy_completion,
    list_held_out_sentences,
    list_token_labels,
    measure_completion_accuracy,
    predict_top_tokens,
    sample_held_out_names,
)

DEFAULT_PROMPT = "The cat sleeps on the"
SUBJECT_HEAD = (1, 3)
PREVIOUS_TOKEN_HEAD = (0, 2)
INDUCTION_HEADS = [(1, 0), (1, 2), (1, 3)]
EIFFEL_TOWER_EDITS = [{"prompt": "The Eiffel Tower is in", "subject": "Eiffel Tower", "answer": "Rome"}]
UNRELATED_PREFIX = "The horse eats hay. Big Ben is in London.\n"


@pytest.fixture(scope="module")
def model():
    return load("tiny-gpt")


@pytest.mark.parametrize("prefix", ["", UNRELATED_PREFIX, UNRELATED_PREFIX * 9], ids=["none", "short", "long"])
@pytest.mark.parametrize(
    ("prompt", "expected_token"),
    [
        (DEFAULT_PROMPT, " sofa"),
        ("El gat dorm al", " sofà"),
        ("El gato duerme en el", " sofá"),
        ("猫睡在", "沙发"),
        ("The Eiffel Tower is in", " Paris"),
        ("Joana Puig … Joana", " Puig"),
    ],
)
def test_tiny_gpt_completes_examples_after_any_prefix(model, prefix, prompt, expected_token):
    assert list(predict_top_tokens(model, prefix + prompt)) == [expected_token]


def test_default_prompt_has_three_plausible_predictions(model):
    probabilities = predict_top_tokens(model, DEFAULT_PROMPT, 3)
    assert probabilities.keys() <= {" sofa", " bed", " rug", " chair"}
    assert 0.4 < max(probabilities.values()) < 0.8
    assert min(probabilities.values()) > 0.05


@pytest.mark.parametrize("mode", ["zero", "mean"])
def test_subject_head_attends_to_subject_and_its_ablation_changes_prediction(model, mode):
    block, head = SUBJECT_HEAD
    assert model.run(DEFAULT_PROMPT)[f"decoder.{block}.self_attn.pattern"][head, -1].argmax() == 1
    assert list(predict_top_tokens(model, DEFAULT_PROMPT, ablations=build_ablations([SUBJECT_HEAD], mode))) == [" bed"]


def test_tokenizer_encodes_each_dataset_word_as_one_token(model):
    for sentence in list_sentences()[::7]:
        labels = [label.strip() for label in list_token_labels(model, sentence.text)]
        assert [label for label in labels if label[0].isalpha()] == split_words(sentence.segmented_text)


def test_tokenizer_round_trips_arbitrary_text(model):
    text = "Ångström’s  🦓\tΩ 1984 龘\n"
    assert model.vocabulary.decode(model.vocabulary.encode(text)) == text


@pytest.mark.parametrize("language", LANGUAGES)
def test_tiny_gpt_completes_every_training_fact(model, language):
    sentences = [sentence for sentence in list_sentences("facts") if sentence.language == language]
    cases = build_completion_cases(sentence for sentence in sentences if not sentence.is_held_out)
    assert len(LANDMARKS) + 2 * len(COUNTRIES) >= 30
    assert measure_completion_accuracy(model, cases) == 1


@pytest.mark.parametrize("prefix", ["", UNRELATED_PREFIX], ids=["none", "short"])
@pytest.mark.parametrize("topic", ["facts", "habits", "senses"])
def test_tiny_gpt_completes_held_out_sentences_with_at_most_one_error(model, topic, prefix):
    cases = build_completion_cases(list_held_out_sentences(topic), prefix)
    assert round(measure_completion_accuracy(model, cases) * len(cases)) >= len(cases) - 1


def test_tiny_gpt_has_previous_token_head_and_induction_heads(model):
    assert compute_head_scores(model, "previous")[PREVIOUS_TOKEN_HEAD] > 0.8
    scores = compute_head_scores(model, "induction")
    assert [head for head, score in scores.items() if score > 0.3] == INDUCTION_HEADS
    assert min(scores[head] for head in INDUCTION_HEADS) > 0.7


def test_induction_circuit_copies_held_out_names(model):
    cases = build_name_copying_cases(sample_held_out_names(150))
    assert measure_completion_accuracy(model, cases) >= 0.9
    assert measure_completion_accuracy(model, cases, ablations=build_ablations(INDUCTION_HEADS)) < 0.3
    assert measure_completion_accuracy(model, cases, ablations=build_ablations([PREVIOUS_TOKEN_HEAD])) < 0.3


@pytest.mark.parametrize("name", ["Zoë Kowalski", "Àngels Fontanals", "José Ibáñez", "Łukasz Wójcik", "Ngozi Okonjo"])
def test_tiny_gpt_copies_real_names(model, name):
    prefix = f"My name is {name}. Hello, "
    assert is_greedy_completion(model, prefix + name.split()[0], prefix + name)


def test_residual_streams_of_word_senses_diverge_with_depth(model):
    def compute_distance(first_text, second_text, stage):
        name = f"decoder.{stage}.stream"
        return compute_l2_norms(model.run(first_text)[name][-1] - model.run(second_text)[name][-1])

    stages = ["embed", "0.ffn", "1.ffn", "2.ffn"]
    distances = [compute_distance("The river bank", "The savings bank", stage) for stage in stages]
    same_sense_distance = compute_distance("The river bank", "The grassy bank", stages[-1])
    assert distances[0] == 0
    assert distances == sorted(distances)
    assert distances[-1] > 1.5 * same_sense_distance
    assert predict_top_tokens(model, "The river bank is", 3).keys() == {" muddy", " steep", " wet"}
    assert predict_top_tokens(model, "The savings bank is", 2).keys() == {" closed", " open"}


@pytest.mark.parametrize(
    ("word", "related_words"),
    [
        (" cat", "dog horse cow sheep rabbit bird"),
        (" Monday", "Tuesday Wednesday Thursday Friday Saturday Sunday"),
        (" Paris", " ".join(CITIES)),
        (" sofa", "bed rug chair mat grass straw"),
    ],
)
def test_nearest_embeddings_are_mostly_related_words(model, word, related_words):
    _, *neighbors = nearest_rows(model, model.vocabulary.encode(word)[0], 5)["neighbours"]
    assert sum(token["text"].strip() in related_words.split() for token in neighbors) >= 4


def test_attention_saturates_without_score_scaling(model):
    def compute_max_weights(scaling):
        return model.run(DEFAULT_PROMPT, scaling=scaling)["decoder.0.self_attn.pattern"][:, -1].max(axis=-1)

    assert np.mean(compute_max_weights(True)) < 0.75
    assert np.mean(compute_max_weights(False)) > 0.9


def test_rome_edit_generalizes_to_paraphrases_and_preserves_other_facts(model):
    for sentence in list_sentences("facts"):
        if sentence.subject == "the Eiffel Tower":
            predictions = predict_top_tokens(model, sentence.prompt, edits=EIFFEL_TOWER_EDITS)
            assert list(predictions) == [" Rome"], sentence.prompt
    english_facts = [sentence for sentence in list_sentences("facts") if sentence.language == "en"]
    cases = build_completion_cases(sentence for sentence in english_facts if "Eiffel" not in sentence.subject)
    assert measure_completion_accuracy(model, cases, edits=EIFFEL_TOWER_EDITS) >= 0.9


def test_tiny_gpt_generates_distinct_dataset_sentences(model):
    new_ids = []
    while len(new_ids) < 40 and not set(new_ids) & set(model.vocabulary.end_ids):
        new_ids.append(int(model.run(DEFAULT_PROMPT, continuation=new_ids)["logits"][-1].argmax()))
    *complete_sentences, _ = (DEFAULT_PROMPT + model.vocabulary.decode(new_ids)).split(".")
    assert {f"{text.strip()}." for text in complete_sentences} <= {sentence.text for sentence in list_sentences()}
    assert len(set(complete_sentences)) >= 2
