"""Parity with transformers on published encoders with each output head. `make parity` downloads them by name."""

import pytest
from transformers import AutoTokenizer

from streamglass.model import analysis, load
from streamglass.model.experiments.outputs import format_pair_separator
from streamglass.model.registry.hub.names import HubName
from streamglass.model.registry.hub.records import find_downloaded_model
from tests.model.registry.test_catalog_parity import TOKENIZER_TEXTS
from tests.support.parity import INTERVENTION_BUILDERS, ReferenceModel, assert_matches_reference, run_with_token_count

pytestmark = pytest.mark.parity

# By Hugging Face id: the class in transformers, a text, and the model's prediction for it.
CASES = {
    "FacebookAI/roberta-base": ("AutoModelForMaskedLM", "The capital of France is <mask>.", " Paris"),
    "dslim/bert-base-NER": ("AutoModelForTokenClassification", "She flew to Paris.", "B-LOC"),
    "sentence-transformers/all-MiniLM-L6-v2": ("AutoModel", "The cat sat.", None),
}


@pytest.fixture(scope="module", params=CASES)
def checkpoint(request):
    model = load(request.param)
    directory = find_downloaded_model(HubName(request.param), must_be_listed=False).snapshot_directory
    return request.param, model, ReferenceModel(directory, class_name=CASES[request.param][0])


@pytest.mark.parametrize("intervention", INTERVENTION_BUILDERS)
@pytest.mark.parametrize("token_count", [3, 17, 64])
def test_tensors_match_transformers(checkpoint, token_count, intervention):
    _, model, reference = checkpoint
    run = run_with_token_count(model, token_count, **INTERVENTION_BUILDERS[intervention](model.config))
    assert_matches_reference(run, reference)


def test_token_ids_of_texts_and_pairs_match_transformers(checkpoint):
    _, model, reference = checkpoint
    tokenizer, separator = AutoTokenizer.from_pretrained(reference.directory), format_pair_separator(model)
    for text in [*TOKENIZER_TEXTS, f"a {tokenizer.mask_token} b "]:
        assert model.vocabulary.encode(text) == tokenizer(text).input_ids, text
        assert model.vocabulary.encode(f"Why?{separator}{text}") == tokenizer("Why?", text).input_ids, text


def test_default_question_is_about_the_known_prediction(checkpoint):
    repo_id, model, reference = checkpoint
    _, text, prediction = CASES[repo_id]
    run = model.run(text)
    assert_matches_reference(run, reference)
    if prediction is None:
        assert "logits" not in run.shapes
        return
    question = analysis.Question.of(run, prediction)
    assert run["probs"][question.position].argmax() == question.token
    assert analysis.attribute(run, question)["sum"] == pytest.approx(question.total(run), abs=1e-3)
