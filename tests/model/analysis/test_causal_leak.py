import numpy as np
import pytest
from hypothesis import given

from streamglass.model import Refusal, load
from streamglass.model.analysis.causal_leak import measure_leak
from tests.support.random_experiments import build_edit_fields, build_patch_fields
from tests.support.random_models import (
    build_random_model,
    build_small_config,
    build_text_fields,
    draw_model,
    draw_text,
)

MODEL = build_random_model(build_small_config())


@given(draw_model(("decoder", "encoder-decoder")), draw_text(1, 40), draw_text(1, 20), draw_text(1, 20))
def test_causal_decoder_leak_is_exactly_zero_for_any_lengths(model, prefix, suffix, rewritten_suffix):
    run = model.run(**build_text_fields(model, f"{prefix} a {suffix}"))
    report = measure_leak(run, f"{prefix} b {rewritten_suffix}")
    assert report["shared"] == len(prefix.split()) + (model.config.family == "encoder-decoder")
    assert report["largest"] == 0


@pytest.mark.parametrize("rewrite", ["a b", "a b j j j j"])
def test_leak_is_exactly_zero_with_patches_and_edits(rewrite):
    patch_fields = build_patch_fields("decoder.0.self_attn.write", "g h i j")
    run = MODEL.run("a b c d", edits=[build_edit_fields(MODEL)], **patch_fields)
    assert measure_leak(run, rewrite)["largest"] == 0


def test_padding_does_not_affect_leak_of_unmasked_decoder():
    run, rewritten_run = (MODEL.run(text, masks={"decoder.1": "none"}) for text in ("a b c", "a b d e f"))
    expected = np.abs(run["probs"][:2] - rewritten_run["probs"][:2]).max(axis=1)
    np.testing.assert_allclose(measure_leak(run, "a b d e f")["changes"], expected, atol=1e-5)


@pytest.mark.parametrize("text", ["a b", "a a a a", "a b c d e"])
def test_default_rewrite_differs_from_text_and_round_trips(text):
    run = MODEL.run(text, masks={"decoder.0": "none"})
    report = measure_leak(run)
    assert report["largest"] > 0
    assert measure_leak(run, report["rewrite"])["largest"] == report["largest"]


def test_default_rewrite_starts_at_character_boundary():
    assert "\ufffd" not in measure_leak(load("tiny-gpt").run("The cat 🙂"))["rewrite"]


@pytest.mark.parametrize(
    ("family", "text", "rewrite", "code"),
    [
        ("encoder", "a b", "a c", "needs_decoder"),
        ("decoder", "a b", "a b", "same_text"),
        ("decoder", "a b", "b b", "nothing_shared"),
        ("decoder", "a", None, "too_short_to_leak"),
    ],
)
def test_invalid_leak_request_is_rejected_with_error_code(family, text, rewrite, code):
    with pytest.raises(Refusal) as error:
        measure_leak(build_random_model(build_small_config(family)).run(text), rewrite)
    assert error.value.code == code


@pytest.mark.parametrize("masks", [{}, {"decoder.1": "none"}])
def test_leak_of_long_text_equals_difference_of_two_full_runs(masks):
    model, start = build_random_model(build_small_config(max_tokens=64)), "a b c d " * 12
    run, other_run = (model.run(start + ending, masks=masks) for ending in ("e f", "g h"))
    changes = measure_leak(run, start + "g h")["changes"]
    np.testing.assert_allclose(changes, np.abs(run["probs"] - other_run["probs"]).max(axis=-1)[:48], atol=1e-6)
    assert changes.any() == bool(masks)
