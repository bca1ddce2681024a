import numpy as np
import pytest

from streamglass.model.analysis import strongest_neurons
from tests.support.random_models import build_random_model, build_small_config

MODEL = build_random_model(build_small_config())
FFN = "decoder.1.ffn"


def run_without_neuron(model, text, neuron):
    return model.run(text, neurons=[{"station": FFN, "neuron": neuron}])


def test_neuron_strength_is_norm_of_write_difference_under_ablation():
    run = MODEL.run("a b c")
    ablated_writes = [run_without_neuron(MODEL, "a b c", neuron)[f"{FFN}.write"][1] for neuron in range(12)]
    distances = np.array([np.linalg.norm(run[f"{FFN}.write"][1] - write) for write in ablated_writes])
    ranking = strongest_neurons(run, FFN, 1, 5)["neurons"]
    assert [entry["neuron"] for entry in ranking] == np.argsort(-distances)[:5].tolist()
    assert [entry["strength"] for entry in ranking] == pytest.approx(np.sort(distances)[::-1][:5], abs=1e-5)


def test_logit_effects_of_last_ffn_neuron_match_ablation():
    """With a large `norm_eps`, the final norm's standard deviation is constant, so freezing it has no effect."""
    model = build_random_model(build_small_config(norm_eps=1e6), dtype=np.float64)
    run = model.run("a b c")
    entry = strongest_neurons(run, FFN, 2)["neurons"][0]
    effects = run["logits"][2] - run_without_neuron(model, "a b c", entry["neuron"])["logits"][2]
    assert (entry["promotes"][0]["id"], entry["suppresses"][0]["id"]) == (effects.argmax(), effects.argmin())
    assert entry["promotes"][0]["logit"] == pytest.approx(effects.max() - effects.mean(), rel=1e-2)


def test_ablated_neuron_keeps_its_rank():
    top_neuron = strongest_neurons(MODEL.run("a b"), FFN, 1)["neurons"][0]["neuron"]
    entry = strongest_neurons(run_without_neuron(MODEL, "a b", top_neuron), FFN, 1)["neurons"][0]
    assert (entry["neuron"], entry["scale"]) == (top_neuron, 0)


def test_encoder_neuron_of_encoder_decoder_has_no_logit_effects():
    run = build_random_model(build_small_config("encoder-decoder")).run("a b")
    assert strongest_neurons(run, "encoder.0.ffn", 1)["neurons"][0]["promotes"] is None
