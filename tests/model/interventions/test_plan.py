import numpy as np
import pytest

from streamglass.model import Refusal
from tests.support.random_experiments import build_edit_fields, build_patch_fields
from tests.support.random_models import build_random_model, build_small_config

MODEL = build_random_model(build_small_config())
ATTENTION = "decoder.0.self_attn"


@pytest.mark.parametrize("positions", ["sinusoidal", "learned", "alibi", "rope", "buckets"])
def test_disabling_positions_makes_first_block_permutation_invariant(positions):
    model = build_random_model(build_small_config(positions=positions))

    def measure_permutation_effect(**fields):
        stream, permuted_stream = (model.run(text, **fields)["decoder.0.ffn.stream"] for text in ("a b c d", "c a b d"))
        return np.abs(stream[-1] - permuted_stream[-1]).max()

    assert measure_permutation_effect(positions=False) < 1e-5
    assert measure_permutation_effect() > 1e-3


def test_disabling_scaling_multiplies_scores_by_sqrt_head_width():
    scaled, unscaled = (MODEL.run("a b c", scaling=scaling)[f"{ATTENTION}.scores"] for scaling in (True, False))
    np.testing.assert_allclose(unscaled, 2 * scaled, rtol=1e-5)


@pytest.mark.parametrize(
    ("config_fields", "field"), [({"positions": "none"}, "positions"), ({"scale_scores": False}, "scaling")]
)
def test_disabling_feature_absent_from_config_is_rejected(config_fields, field):
    with pytest.raises(Refusal, match=field):
        build_random_model(build_small_config(**config_fields)).run("a", **{field: False})


def test_tap_that_returns_zeros_matches_zero_ablation():
    run = MODEL.run("a b", taps={"decoder.0.ffn.write": lambda write: 0 * write})
    assert np.array_equal(run["probs"], MODEL.run("a b", ablations=[{"station": "decoder.0.ffn"}])["probs"])


@pytest.mark.parametrize("name", [f"{ATTENTION}.heads", "probs", "decoder.9.ffn.act"])
def test_tap_on_name_that_is_not_hook_point_is_rejected(name):
    with pytest.raises(Refusal, match=name):
        MODEL.run("a", taps={name: lambda value: value})


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        (build_patch_fields(f"{ATTENTION}.q"), "cannot_patch"),
        (build_patch_fields("encoder.0.ffn.write"), "cannot_patch"),
        (build_patch_fields(f"{ATTENTION}.write", head=0), "no_head_axis"),
        (build_patch_fields(f"{ATTENTION}.z", head=2), "out_of_range"),
        (build_patch_fields(f"{ATTENTION}.z", position=3), "patch_out_of_range"),
        (build_patch_fields(f"{ATTENTION}.z", source_position=0), "needs_position"),
        (build_patch_fields(f"{ATTENTION}.z", "j", position=0), "no_counterpart"),
        (build_patch_fields(f"{ATTENTION}.z", " "), "empty_text"),
        ({"patches": build_patch_fields(f"{ATTENTION}.z")["patches"] * 65}, "too_many_changes"),
        ({"edits": [build_edit_fields(MODEL)] * 5}, "too_many_changes"),
        ({"edits": [build_edit_fields(MODEL) | {"subject": "j"}]}, "no_subject"),
        ({"edits": [build_edit_fields(MODEL) | {"answer": " "}]}, "empty_answer"),
        ({"edits": [build_edit_fields(MODEL) | {"station": ATTENTION}]}, "cannot_edit"),
        ({"neurons": [{"station": ATTENTION, "neuron": 0}]}, "no_neurons"),
        ({"neurons": [{"station": "decoder.0.ffn", "neuron": -1}]}, "out_of_range"),
    ],
)
def test_invalid_intervention_is_rejected_with_error_code(fields, code):
    with pytest.raises(Refusal) as error:
        MODEL.run("a b c", **fields)
    assert error.value.code == code
