import json

import pytest

from streamglass.model import load
from tests.app.helpers import ANALYSIS_FIELDS, EDIT, LESSON_EXPERIMENT, QUESTION, SOURCE_TEXT, parse_json_lines

INDEX_FIELDS = ("position", "token", "versus", "head")


def test_sweep_reports_each_sublayer_and_matches_single_ablation(client):
    response = client.post("/api/sweep", json={"experiment": LESSON_EXPERIMENT, **QUESTION})
    *progress_lines, last_line = parse_json_lines(response)
    metrics = last_line["result"]["heads"]
    assert {line["station"]: line["values"] for line in progress_lines} == metrics
    assert progress_lines[-1]["done"] == progress_lines[-1]["total"]
    ablated = LESSON_EXPERIMENT | {"ablations": [{"station": "encoder.1.self_attn", "head": 1}]}
    logits = client.query_experiment("tensor", ablated, name="logits", position=3)["values"]
    assert metrics["encoder.1.self_attn"][1] == pytest.approx(logits[5] - logits[6], abs=1e-5)


def test_attribution_with_patches_and_edits_matches_python_interface(client):
    interventions = {"edits": [EDIT], "patches": [{"source": SOURCE_TEXT, "name": "decoder.0.ffn.write"}]}
    run = load("lesson").run(LESSON_EXPERIMENT["text"], target=LESSON_EXPERIMENT["target"], **interventions)
    logits = run["logits"][3]
    parts = client.query_experiment("attribution", LESSON_EXPERIMENT | interventions, **QUESTION)["parts"]
    assert sum(part["value"] for part in parts) == pytest.approx(logits[5] - logits[6], abs=1e-4)


def test_compare_alike_applies_interventions_except_patches_to_source(client):
    patch = {"source": {"text": LESSON_EXPERIMENT["text"]}, "name": "encoder.0.ffn.write", "position": 4}
    experiment = LESSON_EXPERIMENT | {"positions": False, "patches": [patch]}
    comparison = client.query_experiment("compare", experiment, source=SOURCE_TEXT, alike=True)
    probs = load("lesson").run(**SOURCE_TEXT, positions=False)["probs"]
    assert comparison["next"][0]["probability"] == pytest.approx(probs[-1].max(), abs=1e-5)


@pytest.mark.parametrize("endpoint", ANALYSIS_FIELDS)
def test_analysis_supports_single_token(client, endpoint):
    fields = ANALYSIS_FIELDS[endpoint] | ({"position": 0} if "position" in ANALYSIS_FIELDS[endpoint] else {})
    assert "null" not in json.dumps(client.query_experiment(endpoint, {"model": "lesson", "text": "casa"}, **fields))


@pytest.mark.parametrize(
    ("endpoint", "field"),
    [(endpoint, field) for endpoint, fields in ANALYSIS_FIELDS.items() for field in INDEX_FIELDS if field in fields],
)
@pytest.mark.parametrize("index", [-1, 10**30])
def test_out_of_range_index_gets_status_422(client, endpoint, field, index):
    body = {"experiment": LESSON_EXPERIMENT, **ANALYSIS_FIELDS[endpoint], field: index}
    response = client.post(f"/api/{endpoint}", json=body)
    assert (response.status_code, response.json()["code"]) == (422, "out_of_range")


@pytest.mark.parametrize("field", ["prompt", "subject", "answer", "station"])
@pytest.mark.parametrize("text", ["", " ", "\ud800", "<GO>", ".", "casa " * 7000], ids=lambda text: ascii(text[:5]))
def test_edit_with_edge_case_text_is_applied_or_rejected(client, field, text):
    response = client.post_ascii_json("/api/run", LESSON_EXPERIMENT | {"edits": [EDIT | {field: text}]})
    assert response.status_code in (200, 413, 422)


@pytest.mark.parametrize(("endpoint", "key"), [("sweep", "heads"), ("patching", "totals")])
def test_sweep_has_no_flop_limit_and_separates_estimates_from_exact_metrics(client, monkeypatch, endpoint, key):
    def query_sweep(**fields):
        return client.query_experiment(endpoint, LESSON_EXPERIMENT, **ANALYSIS_FIELDS[endpoint], **fields)

    estimated = query_sweep(refinement={"max_flops": 0})
    monkeypatch.setattr("streamglass.model.transformer.cost.MAX_FLOPS", 0)  # the runs are cached by now
    exact = query_sweep()
    assert "estimates" not in exact
    for name, metrics in exact[key].items():
        for metric, value, estimate in zip(metrics, estimated[key][name], estimated["estimates"][name], strict=True):
            assert value == (metric if estimate is None else None)
