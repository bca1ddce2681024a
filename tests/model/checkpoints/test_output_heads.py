"""The output heads of the encoders, compared with transformers on small random checkpoints."""

import itertools

import numpy as np
import pytest
import transformers

from streamglass.model import Refusal, analysis, load
from streamglass.model.checkpoints.native import save_checkpoint
from streamglass.model.experiments.outputs import format_pair_separator
from tests.support.parity import ReferenceModel, assert_matches_reference, build_head_ablations, build_mask_overrides
from tests.support.random_checkpoints import ENCODER_TYPES, MODEL_DEFINITIONS, update_json_file

TEXT = "The cat sat on the mat"
LABELS = {0: "<b>yes</b>", 1: "very negative", 2: "=1+1 {x}"}
HEAD_SUFFIXES = ("ForSequenceClassification", "ForTokenClassification", "ForQuestionAnswering", "Model")


@pytest.fixture
def copy_head(copy_checkpoint):
    def copy_checkpoint_with_head(model_type, suffix, **options):
        class_name = MODEL_DEFINITIONS[model_type][0].removesuffix("ForMaskedLM") + suffix
        return copy_checkpoint(model_type, class_name=class_name, **options)

    return copy_checkpoint_with_head


@pytest.mark.parametrize(("model_type", "suffix"), list(itertools.product(ENCODER_TYPES, HEAD_SUFFIXES)))
def test_output_head_matches_transformers_under_interventions(copy_head, model_type, suffix):
    directory = copy_head(model_type, suffix, **({"num_labels": 3} if "Classification" in suffix else {}))
    model, reference = load(directory), ReferenceModel(directory, class_name="AutoModel" if suffix == "Model" else None)
    run = model.run(TEXT, ablations=build_head_ablations(model.config), masks=build_mask_overrides(model.config))
    for item in (model.run(TEXT), run):
        assert_matches_reference(item, reference)
    if suffix != "Model":
        attribution = analysis.attribute(run, analysis.Question(0, 1, 0))
        assert attribution["sum"] == pytest.approx(run["logits"][0, 1] - run["logits"][0, 0], abs=1e-4)


@pytest.mark.parametrize("options", [{"problem_type": "multi_label_classification"}, {"num_labels": 1}], ids=str)
def test_independent_labels_get_a_sigmoid(copy_head, options):
    directory = copy_head("distilbert", "ForSequenceClassification", **options)
    run = load(directory).run(TEXT)
    assert_matches_reference(run, ReferenceModel(directory))
    np.testing.assert_allclose(run["probs"], 1 / (1 + np.exp(-run["logits"])), atol=1e-6)


@pytest.mark.parametrize(
    ("updates", "expected_text"),
    [
        ({"problem_type": "regression"}, "“problem_type”"),
        ({"id2label": {"0": "a", "1": "b", "5": "c"}}, "id2label"),
        ({"id2label": {"0": "a", "1": "b", "2": None}}, "id2label"),
        ({"id2label": {"0": "a", "1": "b", "2": "\ud800"}}, "config.json"),
        ({"num_labels": 10**12}, "num_labels"),
        ({"id2label": {"0": "a", "1": "b"}}, "classifier"),
        ({"architectures": None}, "“architectures”"),
    ],
    ids=ascii,
)
def test_loader_names_the_invalid_setting_of_a_classifier(copy_head, updates, expected_text):
    directory = copy_head("bert", "ForSequenceClassification", num_labels=3)
    update_json_file(directory / "config.json", **updates)
    with pytest.raises(Refusal, match=expected_text):
        load(directory)


def test_labels_survive_a_native_checkpoint_and_name_questions(copy_head, tmp_path):
    directory = copy_head("roberta", "ForSequenceClassification", num_labels=3)
    update_json_file(directory / "config.json", id2label=LABELS)
    original = load(directory)
    save_checkpoint(original, tmp_path)
    run = load(tmp_path).run(TEXT)
    assert run.config == original.config
    assert analysis.Question.of(run, "<b>yes</b>", " Very Negative") == analysis.Question(0, 0, 1)
    assert LABELS[int(run["probs"].argmax())] in repr(run)
    assert "<b>yes" not in run._repr_html_() + run.model._repr_html_()
    with pytest.raises(Refusal, match=r"no label “cat”.*very negative"):
        analysis.Question.of(run, "cat")


@pytest.mark.parametrize("class_names", [None, ["BertModel"]])
def test_undeclared_masked_language_model_keeps_its_head(copy_checkpoint, class_names):
    directory = copy_checkpoint("bert")
    update_json_file(directory / "config.json", architectures=class_names, id2label=[1], problem_type="regression")
    assert load(directory).run(TEXT)["probs"].shape[1] == load(directory).config.vocabulary


def test_roberta_positions_skip_a_typed_padding_token_and_fill_the_table(get_shared_checkpoint):
    directory = get_shared_checkpoint("roberta")
    model, reference = load(directory), ReferenceModel(directory)
    assert_matches_reference(model.run("The<pad> cat<pad><pad> sat<mask>"), reference)
    assert model.max_tokens == 510
    assert_matches_reference(model.run(" cat" * 508), reference)


@pytest.mark.parametrize("model_type", ENCODER_TYPES)
def test_answer_is_the_best_span_of_the_passage_of_the_tokenizers_pair(copy_head, model_type):
    directory, passage = copy_head(model_type, "ForQuestionAnswering"), "The RED house is in Paris, France"
    model = load(directory)
    run = model.run(f"a city?{format_pair_separator(model)}{passage}")
    encoding = transformers.AutoTokenizer.from_pretrained(directory)("a city?", passage, return_offsets_mapping=True)
    assert run.token_ids["encoder"] == encoding["input_ids"]
    positions = [position for position, text_index in enumerate(encoding.sequence_ids()) if text_index == 1]
    probs, offsets = run["probs"], encoding["offset_mapping"]
    spans = itertools.combinations_with_replacement(positions, 2)
    start, end = max(spans, key=lambda span: probs[span[0], 0] * probs[span[1], 1])
    answer = analysis.find_answer(run)
    assert (answer["start"], answer["end"]) == (start, end)
    assert answer["text"] == passage[offsets[start][0] : offsets[end][1]].strip()
    assert f"answer: {answer['text']}" in " ".join(repr(run).split())
    assert answer["probability"] == pytest.approx(probs[start, 0] * probs[end, 1])
    for text in ("a city?", f"a city?{format_pair_separator(model)}"):
        with pytest.raises(Refusal, match="no passage"):
            analysis.find_answer(model.run(text))


def test_steering_vector_from_first_token_gives_classifier_the_other_texts_logits(copy_head):
    model, other_text = load(copy_head("distilbert", "ForSequenceClassification", num_labels=3)), "a red house"
    name = f"{list(model.config.sublayers)[-1]}.stream"
    run = model.run(TEXT, steering=[{"name": name, "positive": [other_text], "negative": [TEXT], "token": "first"}])
    expected_logits = model.run(other_text)["logits"]
    assert not np.allclose(model.run(TEXT)["logits"], expected_logits, atol=1e-3)
    np.testing.assert_allclose(run["logits"], expected_logits, atol=1e-5)
