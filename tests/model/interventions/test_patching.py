import numpy as np
import pytest

from streamglass.model import Experiment, Refusal
from streamglass.model.interventions import patching
from tests.support.random_experiments import build_patch_fields
from tests.support.random_models import build_random_model, build_small_config

MODEL = build_random_model(build_small_config())
ATTENTION = "decoder.0.self_attn"


def test_patch_overwrites_only_requested_head_and_position():
    name = f"{ATTENTION}.z"
    expected = MODEL.run("a b c")[name].copy()
    expected[1, 2] = MODEL.run("h i j")[name][1, 0]
    run = MODEL.run("a b c", **build_patch_fields(name, "h i j", head=1, position=2, source_position=0))
    assert np.array_equal(run[name], expected)


def test_patching_whole_stream_reproduces_source_output():
    run = MODEL.run("a b c", **build_patch_fields(f"{ATTENTION}.stream", "h i j"))
    assert np.array_equal(run["probs"], MODEL.run("h i j")["probs"])


def test_source_size_limit_is_checked_before_running_sources(monkeypatch):
    monkeypatch.setattr(patching, "MAX_SOURCE_BYTES", 3 * 8 * 4 - 1)  # 3 tokens of width 8 in float32
    experiment = Experiment(model=MODEL.id, text="a", **build_patch_fields(f"{ATTENTION}.write", "h i j"))
    with pytest.raises(Refusal, match="source texts exceed the memory or compute limit"):
        patching.find_uncached_sources(MODEL, experiment)


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"position": 4}, "patch_out_of_range"),
        ({"position": 0, "source_position": 2}, "patch_source_out_of_range"),
        ({"position": 0}, "no_counterpart"),
    ],
)
def test_position_error_names_patch_source(fields, code):
    with pytest.raises(Refusal, match="The patch from “h i”") as error_info:
        MODEL.run("a b c", **build_patch_fields(f"{ATTENTION}.z", "h i", **fields))
    assert error_info.value.code == code
