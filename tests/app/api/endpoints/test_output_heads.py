"""Every endpoint on a model with labels or with no output head, and the predictions compared with transformers."""

import numpy as np
import pytest

from streamglass.model import load
from tests.app.helpers import EXPERIMENT_FIELDS, parse_error
from tests.support.parity import ReferenceModel
from tests.support.random_checkpoints import save_random_checkpoint

LABELS = ["<b>yes</b>", "very negative", "=1+1"]
CHECKPOINTS = {
    "sequence": ("distilbert", "DistilBertForSequenceClassification"),
    "token": ("roberta", "RobertaForTokenClassification"),
    "span": ("bert", "BertForQuestionAnswering"),
    "headless": ("xlm-roberta", "XLMRobertaModel"),
}
ATTENTION = "encoder.0.self_attn"
ABLATIONS = [{"station": ATTENTION, "head": 1}]
QUESTION = {"position": 0, "token": 1, "versus": 0}
SOURCE = {"source": {"text": "a red cat"}}
LOGIT_REQUESTS = {
    **dict.fromkeys(("attribution", "sweep", "saliency"), QUESTION),
    "attribution/sources": QUESTION | {"station": ATTENTION, "head": 0},
    "patching": QUESTION | SOURCE,
    "next": {"position": 0},
    "lens": {"position": 0},
    "lens/grid": {},
    "lens/track": {"position": 0, "token": 1},
    "tensor": {"name": "probs"},
    "images": EXPERIMENT_FIELDS["images"],
    "explain": {"name": "probs", "index": [0, 1]},
}
STREAM_REQUESTS = {
    "compare": SOURCE,
    "heads": {},
    "spellings": {"text": "cat"},
    "neurons": {"station": "encoder.0.ffn", "position": 1},
    "screen": {"station": ATTENTION, "position": 2},
    "source": {"topic": "output"},
}


@pytest.fixture(scope="module")
def models_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("models")
    for model_id, (model_type, class_name) in CHECKPOINTS.items():
        options = {"id2label": dict(enumerate(LABELS))} if "Classification" in class_name else {}
        save_random_checkpoint(model_type, directory / model_id, class_name=class_name, **options)
    return directory


@pytest.fixture(scope="module")
def client(create_client, models_directory):
    return create_client(models=models_directory)


def build_experiment(model_id):
    text = "a cat[SEP]The red house is in Paris" if model_id == "span" else "The cat sat on the mat"
    return {"model": model_id, "text": text, "ablations": ABLATIONS}


@pytest.mark.parametrize("model_id", ["sequence", "token", "span"])
def test_predictions_match_transformers_and_attribution_adds_up(client, models_directory, model_id):
    experiment, directory = build_experiment(model_id), models_directory / model_id
    run = load(directory).run(experiment["text"], ablations=ABLATIONS)
    expected_probs = ReferenceModel(directory).compute_tensors(run)["probs"]
    responses = {name: client.query_experiment(name, experiment, **fields) for name, fields in LOGIT_REQUESTS.items()}
    np.testing.assert_allclose(responses["tensor"]["values"], expected_probs, atol=1e-5)
    assert responses["explain"]["value"] == pytest.approx(expected_probs[0, 1], abs=1e-5)
    assert responses["lens/track"]["probabilities"][-1] == pytest.approx(expected_probs[0, 1], abs=1e-5)
    assert responses["attribution"]["sum"] == pytest.approx(run["logits"][0, 1] - run["logits"][0, 0], abs=1e-4)

    overview, labels = client.query_experiment("run", experiment), ["start", "end"] if model_id == "span" else LABELS
    probabilities = {item["text"]: item["probability"] for item in overview["next"]}
    assert probabilities == pytest.approx(
        dict(zip(labels, expected_probs[overview["position"]], strict=True)), abs=1e-5
    )
    if model_id == "token":
        assert [item["id"] for item in overview["token_labels"]] == expected_probs.argmax(axis=-1).tolist()
    if model_id == "span":
        np.testing.assert_allclose(overview["answer"]["end_probabilities"], expected_probs[:, 1], atol=1e-5)


@pytest.mark.parametrize("model_id", CHECKPOINTS)
def test_every_other_endpoint_responds_or_names_the_cause(client, model_id):
    experiment = build_experiment(model_id)
    for name, fields in STREAM_REQUESTS.items():
        assert client.query_experiment(name, experiment, **fields)
    rejected_requests = {"loss": {}, "edit": {"edit": {"prompt": "a cat", "subject": "cat", "answer": "red"}}}
    expected_code = "no_output_head" if model_id == "headless" else "needs_language_model"
    for name, fields in (rejected_requests | (LOGIT_REQUESTS if model_id == "headless" else {})).items():
        response = client.post(f"/api/{name}", json={"experiment": experiment, **fields})
        assert parse_error(response, 422)["code"] == expected_code, name


@pytest.mark.parametrize("fields", [{"position": 1}, {"token": 3}])
def test_sequence_classifier_rejects_another_row_or_label(client, fields):
    response = client.post("/api/attribution", json={"experiment": build_experiment("sequence"), **QUESTION | fields})
    assert parse_error(response, 422)["code"] == "out_of_range"


@pytest.mark.parametrize(("model_id", "position"), [("sequence", 0), ("token", 3)])
def test_prompt_set_takes_labels_as_answers(client, model_id, position):
    table = "clean,corrupted,positive,negative\na red cat,a red mat,Very Negative,<b>yes</b>"
    [pair] = client.fetch_json("prompt-set", {"model": model_id, "table": table})["pairs"]
    assert (pair["positive"], pair["negative"]) == ([1], [0])
    experiment = {"model": model_id, "text": pair["clean"]}
    spellings = client.query_experiment("spellings", experiment, text="VERY negative", position=0)["spellings"]
    assert spellings == [[{"id": 1, "text": "very negative", "is_label": True}]]
    probs = client.query_experiment("tensor", experiment, name="probs", position=position)["values"]
    sweep = client.query_experiment("prompt-set/sweep", experiment, pairs=[pair], metric="probability_difference")
    assert sweep["baseline"]["mean"] == pytest.approx(probs[1] - probs[0], abs=1e-5)
