"""Invariants of the forward pass, for any config and any weights."""

import weakref
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamglass.model.kernels import ops
from streamglass.model.kernels.gradients import value_and_grad
from streamglass.model.transformer.activation_cache import run_with_cache
from streamglass.model.transformer.forward import compute_logits, run_forward_pass
from streamglass.model.transformer.inputs import build_inputs, pad_sequences
from streamglass.model.transformer.tensor_shapes import list_embedding_parts
from tests.support.arrays import assert_close
from tests.support.random_experiments import draw_intervened_run, draw_structural_interventions
from tests.support.random_models import (
    build_random_model,
    build_small_config,
    build_text_fields,
    draw_model,
    draw_text,
)


@given(draw_model(), draw_text(), st.data())
def test_stream_is_sum_of_previous_stream_and_write(model, text, data):
    run = model.run(**build_text_fields(model, text), **data.draw(draw_structural_interventions(model.config)))
    for stack in model.config.stacks:
        stream = run[f"{stack}.embed.stream"]
        if not model.config.embed_norm:
            assert_close(sum(run[f"{stack}.embed.{part}"] for part in list_embedding_parts(run.config)), stream)
        for sublayer in model.config.list_sublayers(stack):
            residual_sum = run[f"{sublayer.name}.{'stream' if model.config.pre_norm else 'sum'}"]
            assert_close(stream + run[f"{sublayer.name}.write"], residual_sum)
            stream = run[f"{sublayer.name}.stream"]


@given(draw_model(), draw_text())
def test_attention_heads_and_bias_sum_to_write_and_pattern_rows_sum_to_one(model, text):
    run = model.run(**build_text_fields(model, text))
    for name in (name for name, sublayer in model.config.sublayers.items() if sublayer.is_attention):
        bias = model.weights.get(f"{name}.out.bias", 0)
        assert_close(run[f"{name}.heads"].sum(axis=0) + bias, run[f"{name}.write"])
        assert_close(run[f"{name}.pattern"].sum(axis=-1), 1)
        assert not run[f"{name}.pattern"][:, ~run[f"{name}.mask"]].any()


@given(draw_model(), draw_text(), draw_text(3, 3), draw_text(3, 3))
def test_causal_stack_output_is_independent_of_later_tokens(model, prefix, first_suffix, second_suffix):
    masks = {f"{model.config.stacks[-1]}.{block}": "causal" for block in range(2)}
    first_run, second_run = (
        model.run(**build_text_fields(model, f"{prefix} {suffix}"), masks=masks)
        for suffix in (first_suffix, second_suffix)
    )
    name = "probs" if model.config.output_head.is_rowwise else "logits"  # a softmax over the positions reads them all
    assert np.array_equal(*(run[name][: len(run.output) - 3] for run in (first_run, second_run)))


@pytest.mark.parametrize("block", [0, 1])
def test_one_unmasked_block_makes_output_depend_on_later_tokens(block):
    model, masks = build_random_model(build_small_config()), {f"decoder.{block}": "none"}
    first_probs, second_probs = (model.run(text, masks=masks)["probs"] for text in ("a b c", "a b d"))
    assert np.abs(first_probs - second_probs)[:2].max() > 1e-3


@pytest.mark.parametrize(("mask", "first_visible_position"), [("causal", 3), ("none", 0)])
def test_window_limits_receptive_field_unless_mask_is_off(mask, first_visible_position):
    """Two blocks with a window of 3 reach 4 tokens back."""
    model, masks = build_random_model(build_small_config(sliding_window=3)), {"decoder.1": mask}
    words = list("abcdefgh")
    probs = model.run(" ".join(words), masks=masks)["probs"][-1]
    for position in range(len(words)):
        changed_probs = model.run(" ".join([*words[:position], "j", *words[position + 1 :]]), masks=masks)["probs"][-1]
        assert np.array_equal(changed_probs, probs) == (position < first_visible_position)


@given(draw_model(), st.lists(st.tuples(draw_text(), draw_text()), min_size=2, max_size=2))
def test_padded_batch_matches_separate_runs(model, text_pairs):
    runs = [model.run(**build_text_fields(model, text, encoder_text)) for text, encoder_text in text_pairs]
    ids, attention_mask = {}, {}
    for stack in model.config.stacks:
        ids[stack], attention_mask[stack] = pad_sequences([run.token_ids[stack] for run in runs])
    inputs = build_inputs(model.config, ids, attention_mask=attention_mask)
    for run, output in zip(runs, run_forward_pass(model.config, model.weights, inputs), strict=True):
        assert_close(output[: run.token_counts[run.output_stack]], run[f"{run.output_stack}.out"])


@given(draw_intervened_run(), st.data())
def test_pass_split_at_any_stages_matches_whole_pass(run, data):
    """Each segment receives only the tensors of the earlier segments."""
    stages = list(run.config.stages.values())
    split_indices = sorted(data.draw(st.sets(st.integers(1, len(stages) - 1), min_size=1)))
    tensors = {}
    for start, stop in pairwise([0, *split_indices, len(stages)]):
        stage_range = {"start_at": stages[start].name, "stop_at": stages[stop - 1].name}
        output, segment_tensors = run_with_cache(
            run.config, run.model.weights, run.inputs, run.plan.create_hook(), cached_activations=tensors, **stage_range
        )
        assert np.array_equal(output[0], run[stages[stop - 1].output_name])
        assert tensors.keys().isdisjoint(segment_tensors)
        tensors |= segment_tensors
    np.testing.assert_equal(tensors, run.tensors)


def test_hook_receives_only_stages_from_start_at_to_stop_at():
    model, names = build_random_model(build_small_config()), []

    def record_name(name, value):
        names.append(name)
        return value

    run, stage_range = model.run("a b"), {"start_at": "decoder.0.ffn", "stop_at": "decoder.1.self_attn"}
    run_forward_pass(
        model.config, model.weights, run.inputs, record_name, cached_activations=run.tensors, **stage_range
    )
    ffn_parts = ["read", "pre", "act", "write", "stream"]
    attention_parts = ["read", "q", "k", "v", "scores", "mask", "pattern", "z", "write", "stream"]
    assert names == [
        *(f"decoder.0.ffn.{part}" for part in ffn_parts),
        *(f"decoder.1.self_attn.{part}" for part in attention_parts),
    ]


def test_pass_frees_streams_that_no_later_stage_reads():
    model, stream_references, live_counts = build_random_model(build_small_config("encoder-decoder")), [], []

    def count_live_streams(name, value):
        if name.endswith(".read"):
            live_counts.append(sum(reference() is not None for reference in stream_references))
        elif name.endswith(".stream"):
            stream_references.append(weakref.ref(value))
        return value

    run_forward_pass(model.config, model.weights, model.run("a b", target="c").inputs, count_live_streams)
    assert live_counts == [1] * len(model.config.sublayers)


def test_weight_gradient_of_pass_matches_finite_differences():
    model = build_random_model(build_small_config("encoder-decoder"), dtype=np.float64)
    inputs = model.run("a b c", target="d e").inputs

    def compute_loss(weights):
        logits = compute_logits(model.config, weights, run_forward_pass(model.config, weights, inputs))
        return ops.compute_cross_entropy(logits, np.array([[6, 7, 1]])).sum()

    rng = np.random.default_rng(0)
    direction = {name: rng.normal(size=weight.shape) for name, weight in model.weights.items()}
    upper_loss, lower_loss = (
        compute_loss({name: weight + step * direction[name] for name, weight in model.weights.items()})
        for step in (1e-6, -1e-6)
    )
    _, gradients = value_and_grad(compute_loss)(dict(model.weights))
    directional_derivative = sum((gradients[name] * direction[name]).sum() for name in direction)
    assert directional_derivative == pytest.approx((upper_loss - lower_loss) / 2e-6, rel=1e-6)
