"""The widget's API, compared with `Model.run`."""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest

from streamglass.app.api.dispatch import dispatch_request
from streamglass.app.notebook.backend import WidgetBackend
from streamglass.model import analysis, load
from streamglass.model.registry import builtin

MODEL = load("tiny-gpt")
TEXT, OTHER_TEXT = "The cat sleeps on the", "The cat sleeps on the sofa and the"
TENSOR_NAME = "decoder.1.self_attn.z"
TAPS = {TENSOR_NAME: lambda z: z * 0.5, "decoder.0.ffn.stream": lambda stream: stream + 0.1 * stream[:, ::-1]}
ABLATIONS = [{"station": "decoder.2.self_attn", "head": 1}]


def send_request(backend, path, body=None):
    """Return the response, or the last line of a job."""
    message = {"type": "request", "id": 1, "path": path, "body": None if body is None else json.dumps(body)}
    reply = backend.handle_message("client", message)
    while not reply["done"]:
        reply = backend.handle_message("client", {"type": "next", "id": 1})
    return json.loads(reply["content"].splitlines()[-1])


def fetch_probs(backend, **fields):
    response = send_request(backend, "api/tensor", {"experiment": backend.experiment_json | fields, "name": "probs"})
    return response.get("values", response)


@pytest.fixture(scope="module")
def backend():
    return WidgetBackend(MODEL.run(TEXT, taps=TAPS))


@pytest.mark.parametrize("text", [TEXT, OTHER_TEXT])
@pytest.mark.parametrize("ablations", [[], ABLATIONS])
@pytest.mark.parametrize("hook_names", [[], [TENSOR_NAME], list(TAPS)])
def test_listed_hooks_apply_with_any_text_and_intervention(backend, text, ablations, hook_names):
    expected_run = MODEL.run(text, ablations=ablations, taps={name: TAPS[name] for name in hook_names})
    probs = fetch_probs(backend, text=text, ablations=ablations, hooks=hook_names)
    np.testing.assert_allclose(probs, expected_run["probs"], atol=1e-5)


def test_baseline_has_no_hooks(backend):
    experiment = backend.experiment_json
    assert experiment == {"model": "tiny-gpt", "text": TEXT, "hooks": list(TAPS)}
    assert send_request(backend, "api/run", experiment)["changed"]
    top_token = send_request(backend, "api/next", {"experiment": experiment, "position": 4})["next"][0]
    expected = [MODEL.run(TEXT, taps=taps)["probs"][4, top_token["id"]] for taps in (None, TAPS)]
    assert [top_token["before"], top_token["probability"]] == pytest.approx(expected, abs=1e-5)


def test_jobs_apply_hooks(backend):
    run = MODEL.run(TEXT, taps=TAPS)
    question, body = analysis.Question.of(run, " sofa"), {"experiment": backend.experiment_json}
    sweep = send_request(backend, "api/sweep", body | {"position": 4, "token": question.token})["result"]
    expected_metric = question.total(MODEL.run(TEXT, taps=TAPS, ablations=ABLATIONS))
    assert sweep["heads"]["decoder.2.self_attn"][1] == pytest.approx(expected_metric, abs=1e-4)
    generated = send_request(backend, "api/generate", body | {"max_tokens": 6})["result"]
    assert generated == MODEL.generate(TEXT, 6, taps=TAPS)


def test_random_hook_shows_the_recorded_numbers_and_still_applies():
    generator = np.random.default_rng(0)
    run = MODEL.run(TEXT, taps={TENSOR_NAME: lambda z: z + generator.standard_normal(z.shape, np.float32)})
    backend = WidgetBackend(run)
    np.testing.assert_array_equal(np.float32(fetch_probs(backend)), run["probs"])
    assert np.abs(fetch_probs(backend, text=OTHER_TEXT) - MODEL.run(OTHER_TEXT)["probs"]).max() > 0.01


def test_hook_whose_variable_has_changed_is_refused():
    scale = 0
    run = MODEL.run(TEXT, taps={TENSOR_NAME: lambda z: z * scale})
    backend, scale = WidgetBackend(run), 2
    np.testing.assert_array_equal(np.float32(fetch_probs(backend)), run["probs"])
    assert fetch_probs(backend, text=OTHER_TEXT)["code"] == "hook_changed"


@pytest.mark.parametrize("returns_fixed_array", [False, True])
def test_hook_that_assumes_a_token_count_gives_a_named_error(returns_fixed_array):
    other_z = MODEL.run("The dog sleeps on the")[TENSOR_NAME][None]
    backend = WidgetBackend(
        MODEL.run(TEXT, taps={TENSOR_NAME: lambda z: other_z if returns_fixed_array else z + other_z})
    )
    error = fetch_probs(backend, text=OTHER_TEXT)
    assert (error["code"], error["params"]["name"]) == ("hook_failed", TENSOR_NAME)
    assert "ValueError" in error["detail"]


@pytest.mark.parametrize("fields", [{"hooks": ["decoder.0.ffn.act"]}, {"hooks": [[]]}, {"text": 5}])
def test_invalid_experiment_is_refused(backend, fields):
    assert next(iter(fields)) in fetch_probs(backend, **fields)["detail"]


@pytest.mark.parametrize("model_id", ["tiny-gpt", "my/model 1?", "", f"acme/tiny@{40 * 'a'}"])
def test_model_built_in_python_is_served_with_its_own_weights(model_id):
    name = "decoder.1.ffn.down.weight"
    model = replace(MODEL, id=model_id, weights={**MODEL.weights, name: -MODEL.weights[name]})
    backend = WidgetBackend(model.run(TEXT))
    np.testing.assert_allclose(fetch_probs(backend, text=OTHER_TEXT), model.run(OTHER_TEXT)["probs"], atol=1e-5)
    [summary] = [item for item in send_request(backend, "api/models") if item["id"] == backend.experiment_json["model"]]
    assert send_request(backend, "api/run", backend.experiment_json)["model"] == summary["id"]
    assert send_request(backend, f"api/models/{quote(summary['id'], safe='')}")["parameters"] == MODEL.parameters


def test_model_from_a_directory_needs_no_files(tmp_path):
    model = load(shutil.copytree(Path(builtin.__file__).with_name("tiny-bert"), tmp_path / "mine"))
    shutil.rmtree(tmp_path / "mine")
    backend = WidgetBackend(model.run("The cat [MASK]."))
    np.testing.assert_allclose(fetch_probs(backend, text="A [MASK]"), model.run("A [MASK]")["probs"], atol=1e-5)


@pytest.mark.parametrize(("path", "body"), [("api/positions", {}), ("api/parameters", {"model": "lesson"})])
def test_calculators_read_other_models_as_the_server_does(backend, path, body):
    assert send_request(backend, path, body) == json.loads(dispatch_request(path, body).content)
