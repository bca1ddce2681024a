"""Steering vectors. tests/model/analysis/saliency/test_torch_reference.py compares them with torch."""

import numpy as np
import pytest

from streamglass.model import Experiment, Refusal, analysis, load
from streamglass.model.interventions.plan import get_preparation_steps
from streamglass.model.runs.prefix_reuse import find_longest_prefix
from tests.support.random_experiments import build_patch_fields, execute_run
from tests.support.random_models import build_random_model, build_small_config

STREAM = "decoder.0.ffn.stream"
STEERING = {"name": STREAM, "positive": ["a b c", "d"], "negative": ["e f"], "scale": 2}


@pytest.fixture
def model():
    return build_random_model(build_small_config())


def test_vector_comes_from_baseline_and_is_added_at_every_position(model):
    ablations = [{"station": "decoder.0.self_attn", "head": 0}]
    first, second, third = (model.run(text)[STREAM][-1] for text in ("a b c", "d", "e f"))
    expected = model.run("g h i", ablations=ablations)[STREAM] + 2 * ((first + second) / 2 - third)
    np.testing.assert_allclose(
        model.run("g h i", ablations=ablations, steering=[STEERING])[STREAM], expected, atol=1e-5
    )


def test_patch_overrides_steering_of_its_row(model):
    run = model.run("a b c", steering=[STEERING], **build_patch_fields(STREAM, position=2))
    np.testing.assert_array_equal(run[STREAM][2], model.run("h i j")[STREAM][2])
    np.testing.assert_array_equal(run[STREAM][:2], model.run("a b c", steering=[STEERING])[STREAM][:2])


def test_longer_text_reuses_steered_prefix(model):
    experiment = Experiment(model="random", text="a b c d e f", steering=[STEERING])
    earlier = execute_run(model, experiment.model_copy(update={"text": "a b c d"}), compact=True, extendable=True)
    assert find_longest_prefix([earlier], experiment, model.encode_experiment(experiment)).length == 4
    extended = execute_run(model, experiment, earlier_runs=[earlier], compact=True)
    np.testing.assert_allclose(extended["logits"], execute_run(model, experiment)["logits"], atol=1e-5)


def test_preparation_runs_each_uncached_text_as_one_step(model):
    def list_steps(**fields):
        experiment = Experiment(model="random", text="a", steering=[STEERING | fields])
        return list(get_preparation_steps(model, experiment) or ())

    assert [len(list_steps()), len(list_steps(scale=-1)), len(list_steps(negative=["e f", "j"]))] == [3, 0, 1]


def test_attribution_lists_steering_beside_earlier_parts(model):
    attribution = analysis.attribute(model.run("a b", steering=[STEERING]), analysis.Question(1, 3, 4))
    assert {"decoder.embed.token", "decoder.0.ffn", "decoder.0.ffn.steering"} <= {
        part["name"] for part in attribution["parts"]
    }
    assert attribution["sum"] == pytest.approx(attribution["total"], abs=1e-4)


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"name": "decoder.0.ffn.write"}, "cannot_steer"),
        ({"name": "encoder.0.ffn.stream"}, "cannot_steer"),
        ({"negative": []}, "empty_steering_list"),
        ({"positive": ["a", " "]}, "empty_steering_text"),
        ({"positive": ["a"] * 33}, "too_many_steering_texts"),
        ({"positive": ["a " * 65]}, "steering_text_too_long"),
        ({"positive": ["zebra"]}, "unknown_word"),
    ],
)
def test_invalid_steering_is_rejected(model, fields, code):
    with pytest.raises(Refusal) as error:
        model.run("a", steering=[STEERING | fields])
    assert error.value.code == code


def test_steering_switches_language_of_tiny_gpt():
    model, spanish = load("tiny-gpt"), ["El gato duerme en el sofá.", "El perro bebe agua."]
    english = ["The cat sleeps on the sofa.", "The dog drinks water."]
    steering = {"name": "decoder.1.ffn.stream", "positive": spanish, "negative": english}
    assert model.generate(english[0], 1)["text"] == " The"
    assert model.generate(english[0], 1, steering=[steering])["text"] == " El"
