"""Sweeps with a refinement: gradient estimates, and their replacement by exact metrics."""

import gc
import tracemalloc
import weakref
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamglass.model import OtherText, Refusal
from streamglass.model.analysis import Question, Refinement, complete, sweep_heads, sweep_patches, sweeps
from streamglass.model.interventions.patching import align_positions
from streamglass.model.transformer.cost import estimate_run_bytes
from tests.support.finite_differences import STEP_SIZE
from tests.support.random_experiments import (
    build_prompt_fields,
    compute_logit_difference,
    draw_run_and_question,
    execute_run,
)
from tests.support.random_models import FAMILIES, WORDS, build_random_model, build_small_config, draw_text

ESTIMATES_ONLY = Refinement(max_flops=0)


def flatten_cells(rows):
    return {(name, index): value for name, row in rows.items() for index, value in enumerate(row) if value is not None}


def assert_estimates_match_finite_differences(run, question, result, part, replace_cell):
    """Compare a sample of the estimates with the derivative along the change that `replace_cell` makes."""
    cells = list(flatten_cells(result.get("estimates", {})).items())
    for (stage_name, index), estimate in cells[:: len(cells) // 5 + 1]:
        name = f"{stage_name}.{part}"
        replaced = run[name].copy()
        replace_cell(name, index, replaced)
        shifts = (sign * STEP_SIZE * (replaced - run[name]) for sign in (1, -1))
        runs = (execute_run(run.model, run.experiment, taps={name: shift.__radd__}) for shift in shifts)
        upper, lower = (compute_logit_difference(shifted_run, question) for shifted_run in runs)
        assert estimate - result["baseline"] == pytest.approx((upper - lower) / (2 * STEP_SIZE), rel=1e-4, abs=1e-6)


@settings(max_examples=15)
@given(draw_run_and_question(dtype=np.float64, activation="silu"), st.sampled_from(["zero", "mean"]))
def test_head_estimates_match_finite_differences(run_and_question, mode):
    run, question = run_and_question

    def ablate_head(name, head, z):
        z[head] = run.model.reference_means[name][head] if mode == "mean" else 0

    result = complete(sweep_heads(run, question, mode, ESTIMATES_ONLY))
    assert_estimates_match_finite_differences(run, question, result, "z", ablate_head)


@settings(max_examples=30)
@given(
    draw_run_and_question(dtype=np.float64, activation="gelu_tanh"),
    draw_text(1, 6),
    st.sampled_from(["stream", "write", "head"]),
)
def test_patch_estimates_match_finite_differences(run_and_question, source_text, part):
    run, question = run_and_question
    source_run = run.model.run(**build_prompt_fields(run.model, source_text))

    def patch_cell(name, index, value):
        stack = name.partition(".")[0]
        alignment = align_positions(run.token_ids[stack], source_run.token_ids[stack])
        if part == "head":
            value[index, [*alignment]] = source_run[name][index, [*alignment.values()]]
        else:
            value[index] = source_run[name][alignment[index]]

    result = complete(sweep_patches(run, question, source_run, part, ESTIMATES_ONLY))
    assert_estimates_match_finite_differences(run, question, result, "z" if part == "head" else part, patch_cell)


@pytest.fixture(params=FAMILIES)
def start_sweep(request, monkeypatch):
    """Return a function that starts one patching sweep with a given refinement. It gets estimates at any cost."""
    monkeypatch.setattr(sweeps, "MIN_ESTIMATED_FLOPS", 0)
    model = build_random_model(build_small_config(request.param))
    ablations = [{"station": f"{model.config.stacks[-1]}.0.self_attn", "head": 1}]
    run = model.run(**build_prompt_fields(model, "a b c d e f"), ablations=ablations)
    source = OtherText(**build_prompt_fields(model, "a h i e f"))
    return lambda refinement=None: sweep_patches(run, Question(4, 4, 5), source, "stream", refinement)


def test_refinement_without_budget_reports_estimates_and_then_gives_exact_result(start_sweep):
    expected = complete(start_sweep())
    result = complete(start_sweep(Refinement()))
    assert "estimates" not in result
    assert flatten_cells(result["totals"]) == pytest.approx(flatten_cells(expected["totals"]), abs=1e-5)
    lines = list(filter(None, start_sweep(Refinement())))
    assert [line["station"] for line in lines if "estimates" in line] == list(reversed(expected["totals"]))
    assert {line["station"]: line["values"] for line in lines} == result["totals"]
    assert all(a["done"] / a["total"] <= b["done"] / b["total"] for a, b in pairwise(lines))
    assert lines[-1]["done"] == lines[-1]["total"]


def test_budgets_compute_largest_effects_first_and_never_report_estimate_as_exact(start_sweep):
    expected, first = flatten_cells(complete(start_sweep())["totals"]), complete(start_sweep(ESTIMATES_ONLY))
    magnitudes = {cell: abs(value - first["baseline"]) for cell, value in flatten_cells(first["estimates"]).items()}
    known, request_count = flatten_cells(first["totals"]), 0
    while len(known) < len(expected):
        skip = {name: [index for other, index in known if other == name] for name in first["totals"]}
        result = complete(start_sweep(Refinement(max_flops=40_000, skip=skip)))
        exact, estimates = flatten_cells(result["totals"]), flatten_cells(result["estimates"])
        assert exact == pytest.approx({cell: expected[cell] for cell in exact}, abs=1e-5)
        assert exact.keys() ^ estimates.keys() == expected.keys()
        assert exact.keys() & known.keys() == flatten_cells(first["totals"]).keys()
        smallest_magnitude = min(magnitudes[cell] for cell in exact.keys() - known.keys())
        known, request_count = known | exact, request_count + 1
        assert all(magnitudes[cell] <= smallest_magnitude for cell in expected.keys() - known.keys())
    assert request_count > 1


@pytest.mark.parametrize(
    ("skip", "code"), [({"decoder.0.ffn": [0]}, "not_swept"), ({"decoder.0.self_attn": [2]}, "out_of_range")]
)
def test_invalid_skip_is_rejected_before_the_job_starts(skip, code):
    run = build_random_model(build_small_config()).run("a b")
    with pytest.raises(Refusal) as error_info:
        sweep_heads(run, Question(1, 4), refinement=Refinement(skip=skip))
    assert error_info.value.code == code


def test_run_with_tap_gets_exact_metrics_because_tap_need_not_be_differentiable():
    run = build_random_model(build_small_config()).run("a b", taps={"decoder.1.ffn.act": np.sort})
    assert complete(sweep_heads(run, Question(1, 4), "zero", ESTIMATES_ONLY)) == complete(
        sweep_heads(run, Question(1, 4))
    )


def test_estimates_need_less_memory_than_a_compact_run():
    config, token_count = build_small_config(decoder_blocks=16, width=64, ffn_width=256, max_tokens=128), 128
    model = build_random_model(config)
    run = execute_run(model, model.run(" ".join((WORDS * 13)[:token_count])).experiment, compact=True)
    tracemalloc.start()
    try:
        complete(sweep_heads(run, Question(token_count - 1, 4), "zero", ESTIMATES_ONLY))
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < estimate_run_bytes(config, token_count)


def test_finished_refinement_releases_its_run_without_garbage_collection():
    run = build_random_model(build_small_config()).run("a b c")
    reference = weakref.ref(run)
    gc.disable()
    try:
        complete(sweep_heads(run, Question(2, 4), "zero", Refinement(max_flops=1)))
        del run
        assert reference() is None
    finally:
        gc.enable()
