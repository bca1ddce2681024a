from dataclasses import replace

import numpy as np

from tests.support.random_models import build_random_model, build_small_config

MODEL = build_random_model(build_small_config())
ATTENTION = "decoder.0.self_attn"


def test_ablating_every_head_leaves_output_bias():
    run = MODEL.run("a b c", ablations=[{"station": ATTENTION, "head": head} for head in range(2)])
    assert np.array_equal(run[f"{ATTENTION}.write"], np.tile(MODEL.weights[f"{ATTENTION}.out.bias"], (3, 1)))
    assert np.isfinite(run["probs"]).all()


def test_ablating_sublayer_also_removes_its_bias():
    run = MODEL.run("a b c", ablations=[{"station": ATTENTION}])
    assert np.array_equal(run[f"{ATTENTION}.stream"], run["decoder.embed.stream"])


def test_joint_ablation_differs_from_sum_of_individual_effects():
    first, second = {"station": ATTENTION, "head": 0}, {"station": "decoder.1.self_attn", "head": 1}
    baseline_logits, first_logits, second_logits, joint_logits = (
        MODEL.run("a b c", ablations=ablations)["logits"] for ablations in ([], [first], [second], [first, second])
    )
    assert np.abs(joint_logits - (first_logits + second_logits - baseline_logits)).max() > 1e-2


def test_neuron_scaling_matches_scaling_row_of_down_projection():
    down_weight = MODEL.weights["decoder.0.ffn.down.weight"].copy()
    down_weight[3] *= 5
    expected = replace(MODEL, weights=MODEL.weights | {"decoder.0.ffn.down.weight": down_weight}).run("a b c")["probs"]
    run = MODEL.run("a b c", neurons=[{"station": "decoder.0.ffn", "neuron": 3, "scale": 5}])
    np.testing.assert_allclose(run["probs"], expected, atol=1e-6)
