"""Every explanation follows from its inputs by an independent formula, and every input equals the served tensor."""

import json
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamglass.app.api.endpoints import ENDPOINTS
from streamglass.app.core.serialization import serialize_result
from streamglass.model import Experiment, Run, load
from streamglass.model.analysis import explain
from tests.app.helpers import IOI_EXPERIMENT, LESSON_EXPERIMENT
from tests.support.explanation_formulas import compute_expected_fields
from tests.support.random_experiments import (
    build_edit_fields,
    build_prompt_fields,
    draw_intervened_run,
    draw_structural_interventions,
    resume_compact_run,
)
from tests.support.random_models import build_random_model, build_small_config
from tests.support.shared_models import load_gpt2

ENDPOINTS_BY_PATH = {endpoint.path: endpoint for endpoint in ENDPOINTS}
FINAL_OPERATIONS = {"lookup", "pixel", "sinusoid", "alibi", "mask", "intervention"}


class ExplanationChecker:
    """Calls the API's handlers on a compact run of `model`, which need not be in a registry."""

    def __init__(self, model, experiment):
        self.run = resume_compact_run(model, experiment)
        self.context = SimpleNamespace(get_run=lambda _: self.run, get_model=lambda _: model)
        self.fetch_array = cache(self.fetch_array)

    def call_handler(self, path, **body):
        endpoint = ENDPOINTS_BY_PATH[f"/api/{path}"]
        return json.loads(serialize_result(endpoint.handler(endpoint.validate_body(body), self.context)))

    def fetch_array(self, kind, name, head=None, position=None):
        if kind == "tensor":
            body = {"experiment": self.run.experiment, "name": name, "head": head, "position": position}
            return np.float32(self.call_handler("tensor", **body)["values"])
        if self.run.model.id == "gpt2":  # its matrices exceed the response limit
            weights = self.run.model.weights
            if name.endswith("_by_head"):
                return weights[name.removesuffix("_by_head")].reshape(12, 64, 768)
            return weights[name] if head is None else np.split(weights[name], 12, -("out" not in name))[head]
        return np.float32(self.call_handler("weights", model=self.run.model.id, name=name, head=head)["values"])

    def fetch_values(self, kind, name, index, head=None):
        index = [slice(None) if item is None else item for item in index]
        position = index.pop(-2) if kind == "tensor" and isinstance(index[-2], int) else None
        return self.fetch_array(kind, name, head, position)[tuple(index)]

    def check_element(self, name, index):
        step = self.call_handler("explain", experiment=self.run.experiment, name=name, index=index)
        message = f"{name} {index} {step['operation']}"
        np.testing.assert_allclose(step["value"], self.fetch_values("tensor", name, index), 1e-5, 1e-5, err_msg=message)
        for field, expected in compute_expected_fields(step, index, self.run.config).items():
            assert np.allclose(step[field], expected, 1e-4, 1e-4), f"{message} {field}"
        names = list(self.run.shapes)
        for item in step["inputs"]:
            values = np.float32(item["values"])
            assert np.array_equal(values, self.fetch_values(item["kind"], item["name"], item["index"])), message
            assert item["kind"] == "weight" or names.index(item["name"]) < names.index(name)
            if "head_view" in item:
                assert np.array_equal(values, self.fetch_values("weight", **item["head_view"])), message
        if step["operation"] == "linear":
            row = step["inputs"][0]
            assert abs(step["products"][row["top_index"][-1]]) == np.abs(step["products"]).max()
        assert (step["top_input"] is None) == (step["operation"] in FINAL_OPERATIONS)
        return step

    def walk_from_probability(self, rng):
        """Follow the top input or a random tensor input at each step. Inputs precede their tensor, so the walk ends."""
        step = self.check_element("probs", rng.integers(self.run.shapes["probs"]).tolist())
        while step["top_input"] is not None:
            item = step["inputs"][step["top_input"]]
            index = item["top_index"]
            if rng.random() < 0.5:
                item = rng.choice([item for item in step["inputs"] if item["kind"] == "tensor"])
                random_index = rng.integers(self.run.shapes[item["name"]]).tolist()
                index = [
                    drawn if fixed is None else fixed for fixed, drawn in zip(item["index"], random_index, strict=True)
                ]
            step = self.check_element(item["name"], index)

    def check_every_tensor(self, rng):
        for name, shape in self.run.shapes.items():
            self.check_element(name, rng.integers(shape).tolist())


@settings(max_examples=40)
@given(draw_intervened_run(), st.data())
def test_every_tensor_and_every_step_of_random_walks_follows_from_its_inputs(run, data):
    structural_fields = data.draw(draw_structural_interventions(run.config))
    experiment = run.experiment.model_copy(
        update={field: structural_fields[field] for field in ("positions", "scaling")}
    )
    checker, rng = ExplanationChecker(run.model, experiment), np.random.default_rng(data.draw(st.integers(0, 99)))
    checker.check_every_tensor(rng)
    for _ in range(2):
        checker.walk_from_probability(rng)


@pytest.mark.parametrize("positions", ["none", "sinusoidal", "learned", "alibi", "rope", "buckets"])
@pytest.mark.parametrize("is_variant", [False, True])
def test_every_tensor_follows_from_its_inputs_with_each_position_encoding(positions, is_variant):
    variant_fields = {"heads": 4, "pre_norm": False, "tied": False, "norm": "rms", "token_types": 2, "separator_id": 4}
    variant_fields |= dict.fromkeys(["gated", "embed_norm", "scale_embedding", "scale_output", "output_dense"], True)
    config = build_small_config("encoder-decoder", positions=positions, **variant_fields if is_variant else {})
    model = build_random_model(config)
    experiment = Experiment(model=model.id, text="a b c d e f g h i j", target="j i h g f e d")
    ExplanationChecker(model, experiment).check_every_tensor(np.random.default_rng(0))


def test_gpt2_walks_follow_from_their_inputs():
    interventions = {"ablations": [{"station": "decoder.9.self_attn", "head": 6}]}
    checker = ExplanationChecker(load_gpt2(), Experiment(**IOI_EXPERIMENT, **interventions))
    rng = np.random.default_rng(0)
    for _ in range(3):
        checker.walk_from_probability(rng)


@pytest.mark.parametrize("gated", [False, True])
def test_only_replaced_elements_are_interventions(gated):
    model = build_random_model(build_small_config(gated=gated))
    source = build_prompt_fields(model, "h i j")
    experiment = Experiment(
        model=model.id,
        text="a b c",
        ablations=[{"station": "decoder.0.self_attn", "head": 1}, {"station": "decoder.1.ffn", "mode": "mean"}],
        neurons=[{"station": "decoder.0.ffn", "neuron": neuron, "scale": scale} for neuron, scale in ((0, 0), (1, 3))],
        patches=[{"source": source, "name": "decoder.1.self_attn.z", "head": 0, "position": 1, "source_position": 2}],
        edits=[build_edit_fields(model)],
    )
    checker = ExplanationChecker(model, experiment)
    for name, index, expected in [
        ("0.self_attn.z", [1, 0, 0], {"cause": "ablation", "value": 0}),
        ("0.self_attn.z", [0, 1, 0], {"operation": "linear"}),
        ("1.ffn.write", [2, 3], {"cause": "ablation"}),
        ("0.ffn.act", [1, 0], {"cause": "neuron", "value": 0}),
        ("0.ffn.act", [1, 1], {"operation": "scaled_neuron", "scale": 3}),
        ("0.ffn.act", [1, 2], {"operation": "gate" if gated else "activation"}),
        ("0.ffn.write", [1, 2], {"operation": "edited_linear"}),
        ("1.self_attn.z", [0, 1, 0], {"cause": "patch", "source_position": 2}),
        ("1.self_attn.z", [0, 2, 0], {"operation": "linear"}),
        ("1.self_attn.z", [1, 1, 0], {"operation": "linear"}),
    ]:
        assert checker.check_element(f"decoder.{name}", index).items() >= expected.items(), (name, index)


def test_tapped_tensor_is_an_intervention():
    run = load("tiny-gpt").run("The cat", taps={"decoder.0.self_attn.q": np.negative})
    assert explain(run, "decoder.0.self_attn.q", (0, 1, 2))["cause"] == "tap"


def test_repeated_explanations_rerun_a_sublayer_once(monkeypatch):
    run = resume_compact_run(load("tiny-gpt"), Experiment(model="tiny-gpt", text="The cat"))
    stage_names, rerun_stage = [], Run.rerun_stage
    monkeypatch.setattr(Run, "rerun_stage", lambda run, name: stage_names.append(name) or rerun_stage(run, name))
    for part in ("q", "k_unrotated", "scores", "pattern", "z", "heads"):
        explain(run, f"decoder.1.self_attn.{part}", (0, 1, 0))
    assert stage_names == ["decoder.1.self_attn"]


@pytest.mark.parametrize(
    ("name", "index", "code"),
    [
        ("probs", [0], "no_element"),
        ("probs", [0, 0, 0], "no_element"),
        ("probs", [-1, 0], "no_element"),
        ("probs", [6, 0], "no_element"),
        ("probs", [0, None], "invalid_request"),
        ("decoder.0.ffn.up", [0, 0], "unknown_tensor"),
    ],
)
def test_invalid_element_is_rejected(client, name, index, code):
    response = client.post("/api/explain", json={"experiment": LESSON_EXPERIMENT, "name": name, "index": index})
    assert (response.status_code, response.json()["code"]) == (422, code)
