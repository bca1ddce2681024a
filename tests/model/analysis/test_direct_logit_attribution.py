import numpy as np
import pytest
from hypothesis import given

from streamglass.model import Refusal
from streamglass.model.analysis import Question, attribute, attribute_sources
from tests.support.random_experiments import compute_logit_difference, draw_run_and_question
from tests.support.random_models import build_random_model, build_small_config

ATTENTION = "decoder.1.self_attn"


def compute_head_contribution(run, question, name, head):
    [part] = (part for part in attribute(run, question)["parts"] if (part["name"], part.get("head")) == (name, head))
    return part["value"]


@given(draw_run_and_question())
def test_contributions_sum_to_logit_difference_under_any_intervention(run_and_question):
    attribution, expected = attribute(*run_and_question), compute_logit_difference(*run_and_question)
    assert attribution["total"] == pytest.approx(expected, abs=1e-4)
    assert sum(part["value"] for part in attribution["parts"]) == pytest.approx(expected, abs=1e-4)


def test_head_contribution_uses_final_norm_with_frozen_standard_deviation():
    model = build_random_model(build_small_config())
    run, weights = model.run("a b c"), model.weights
    head_output, std = run[f"{ATTENTION}.heads"][1, 2], np.sqrt(run["decoder.1.ffn.stream"][2].var() + 1e-5)
    expected = (head_output - head_output.mean()) / std * weights["decoder.norm.gain"] @ weights["embed.token"][4]
    assert compute_head_contribution(run, Question(2, 4), ATTENTION, 1) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("name", [ATTENTION, "decoder.0.cross_attn"])
@pytest.mark.parametrize("pre_norm", [True, False])
def test_source_attribution_sums_to_head_contribution_and_is_zero_at_masked_keys(name, pre_norm):
    model = build_random_model(build_small_config("encoder-decoder", pre_norm=pre_norm, output_dense=True))
    run = model.run("a b c d e f", target="g h i", ablations=[{"station": name, "head": 0}])
    question = Question(2, 4, 5)
    values = attribute_sources(run, question, name, 1)["values"]
    assert values.sum() == pytest.approx(compute_head_contribution(run, question, name, 1), abs=1e-5)
    assert (values != 0).tolist() == ([True] * 3 + [False] if name == ATTENTION else [True] * 6)


@pytest.mark.parametrize(
    ("name", "interventions", "code"),
    [
        ("encoder.0.self_attn", {}, "no_direct_path"),
        ("decoder.0.ffn", {}, "no_heads"),
        (ATTENTION, {"ablations": [{"station": ATTENTION}]}, "no_direct_path"),
        (ATTENTION, {"ablations": [{"station": ATTENTION, "head": 0, "mode": "mean"}]}, "head_replaced"),
        (ATTENTION, {"patches": [{"source": {"text": "c"}, "name": "decoder.1.ffn.stream"}]}, "no_direct_path"),
    ],
)
def test_source_attribution_rejects_head_without_direct_path(name, interventions, code):
    run = build_random_model(build_small_config("encoder-decoder")).run("a b", **interventions)
    with pytest.raises(Refusal) as error:
        attribute_sources(run, Question(0, 4), name, 0)
    assert error.value.code == code
