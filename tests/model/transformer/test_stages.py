"""The stages are the only description of the layer structure.

Parallel blocks differ only in the stages' input names. Code that assumes sequential blocks fails.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamglass.model import Edit, OtherText, analysis
from streamglass.model.analysis import complete
from streamglass.model.analysis.inspection import inspect_stage
from streamglass.model.generation.decoding import generate
from streamglass.model.interventions.rome import solve_edit
from tests.support.arrays import assert_close
from tests.support.random_experiments import (
    build_edit_fields,
    build_prompt_fields,
    compute_logit_difference,
    draw_intervened_run,
    draw_run_and_question,
    rerun_with_interventions,
    resume_compact_run,
)
from tests.support.random_models import FAMILIES, build_random_model, build_small_config


def compute_reference_logits(weights, ids):
    """A causal decoder with two parallel blocks, learned positions, ReLU and two heads of width 4."""

    def apply_norm(x, name):
        standardized = (x - x.mean(axis=-1, keepdims=True)) / np.sqrt(x.var(axis=-1, keepdims=True) + 1e-5)
        return standardized * weights[f"{name}.gain"] + weights[f"{name}.bias"]

    def apply_linear(x, name):
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    stream = weights["embed.token"][ids] + weights["decoder.embed.position"][: len(ids)]
    for attention, ffn in ((f"decoder.{block}.self_attn", f"decoder.{block}.ffn") for block in range(2)):
        attention_input, ffn_input = apply_norm(stream, f"{attention}.norm"), apply_norm(stream, f"{ffn}.norm")
        q, k, v = (apply_linear(attention_input, f"{attention}.{part}").reshape(len(ids), 2, 4) for part in "qkv")
        exponentials = np.exp(np.einsum("thd,shd->hts", q, k) / 2) * np.tri(len(ids))
        z = np.einsum("hts,shd->thd", exponentials / exponentials.sum(axis=-1, keepdims=True), v)
        act = np.maximum(apply_linear(ffn_input, f"{ffn}.up"), 0)
        stream = stream + apply_linear(z.reshape(len(ids), 8), f"{attention}.out") + apply_linear(act, f"{ffn}.down")
    return apply_norm(stream, "decoder.norm") @ weights["embed.token"].T


def test_forward_pass_matches_parallel_block_formula():
    parallel_model, sequential_model = (
        build_random_model(build_small_config(parallel_blocks=is_parallel, activation="relu"), dtype=np.float64)
        for is_parallel in (True, False)
    )
    expected = compute_reference_logits(parallel_model.weights, [3, 4, 5, 6])
    np.testing.assert_allclose(parallel_model.run("a b c d")["logits"], expected, atol=1e-10)
    assert np.abs(sequential_model.run("a b c d")["logits"] - expected).max() > 1e-2


@settings(max_examples=20)
@given(draw_intervened_run(pre_norm=True, parallel_blocks=True))
def test_resumed_compact_run_matches_full_run(run):
    compact_run = resume_compact_run(run.model, run.experiment)
    for name in run.shapes:
        np.testing.assert_allclose(compact_run[name], run[name], atol=1e-5, err_msg=name)


@settings(max_examples=20)
@given(draw_intervened_run(pre_norm=True, parallel_blocks=True))
def test_inspection_of_compact_run_matches_full_run(run):
    compact_run = resume_compact_run(run.model, run.experiment)
    for stack in run.config.stacks:
        names = run.config.list_stream_stages(stack)
        for previous_name, name in pairwise(names):
            vectors = inspect_stage(compact_run, name, 1)
            assert_close(vectors["before"], run[f"{previous_name}.stream"][1])
            assert_close(vectors["read"], run[f"{name}.read"][1])
            assert all(check["holds"] for check in vectors["checks"])


@settings(max_examples=20)
@given(draw_run_and_question(pre_norm=True, parallel_blocks=True))
def test_attribution_sums_to_logit_difference(run_and_question):
    run, question = run_and_question
    attribution = analysis.attribute(resume_compact_run(run.model, run.experiment), question)
    assert attribution["sum"] == pytest.approx(compute_logit_difference(run, question), abs=1e-4)


@settings(max_examples=15)
@given(draw_run_and_question(pre_norm=True, parallel_blocks=True))
def test_head_sweep_matches_individual_ablations(run_and_question):
    run, question = run_and_question
    sweep = complete(analysis.sweep_heads(resume_compact_run(run.model, run.experiment), question))
    for name, metrics in sweep["heads"].items():
        for head, metric in enumerate(metrics):
            ablated_run = rerun_with_interventions(run, ablations=[{"station": name, "head": head}])
            assert metric == pytest.approx(compute_logit_difference(ablated_run, question), abs=1e-4), name


@settings(max_examples=20)
@given(draw_run_and_question(pre_norm=True, parallel_blocks=True), st.sampled_from(["stream", "write", "head"]))
def test_patch_sweep_matches_individual_patches(run_and_question, part):
    run, question = run_and_question
    source = build_prompt_fields(run.model, "j i h g f e")  # at least as long as the run's text, so all positions align
    compact_run = resume_compact_run(run.model, run.experiment)
    sweep = complete(analysis.sweep_patches(compact_run, question, OtherText(**source), part))
    tensor_part, index_field = ("z", "head") if part == "head" else (part, "position")
    for name, metrics in sweep["totals"].items():
        for index, metric in enumerate(metrics):
            patch = {"source": source, "name": f"{name}.{tensor_part}", index_field: index}
            patched_run = rerun_with_interventions(run, patches=[patch])
            assert metric == pytest.approx(compute_logit_difference(patched_run, question), abs=1e-4), patch


@pytest.mark.parametrize("family", ["decoder", "encoder-decoder"])
def test_kv_cache_matches_full_recomputation(family):
    model = build_random_model(build_small_config(family, parallel_blocks=True, positions="rope"))
    model = replace(model, vocabulary=replace(model.vocabulary, end_ids=()))
    run = model.run(**build_prompt_fields(model, "a b c"), edits=[build_edit_fields(model)])
    assert run.plan.allows_kv_cache
    tokens = list(generate(resume_compact_run(model, run.experiment), 5))
    ids = [token["id"] for token in tokens]
    probs = rerun_with_interventions(run, continuation=ids[:-1])["probs"][-5:]
    assert ids == probs.argmax(axis=-1).tolist()
    assert [token["probability"] for token in tokens] == pytest.approx(probs.max(axis=-1), abs=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_rome_solver_loss_matches_full_run_with_updated_weights(family):
    # Without reference texts there are no prompt variants, so the solver's loss is that of the prompt alone.
    model = replace(build_random_model(build_small_config(family, parallel_blocks=True, ffn_width=64)), references=())
    edit, weight_name = Edit(**build_edit_fields(model)), f"{model.config.stacks[0]}.0.ffn.down.weight"
    [answer_id] = model.vocabulary.encode(edit.answer)

    def run_with_updated_weights(state):
        weight = model.weights[weight_name] + np.outer(state.key, state.delta)
        return replace(model, weights=model.weights | {weight_name: weight}).run(edit.prompt)

    *states, solution = solve_edit(model, edit)
    descent_states = [state for state in states if np.isfinite(state.loss)]
    assert descent_states[-1].loss < descent_states[0].loss
    for state in descent_states:
        assert state.loss == pytest.approx(-np.log(run_with_updated_weights(state)["probs"][-1, answer_id]), abs=1e-4)
    assert_close(model.run(edit.prompt, edits=[edit])["logits"], run_with_updated_weights(solution)["logits"])
