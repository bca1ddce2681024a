import weakref

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamglass.model import OtherText, Refusal
from streamglass.model.analysis import Question, complete, sweep_patches
from tests.support.random_experiments import (
    build_prompt_fields,
    compute_logit_difference,
    draw_run_and_question,
    execute_run,
    rerun_with_interventions,
)
from tests.support.random_models import build_random_model, build_small_config, draw_text


@settings(max_examples=40)
@given(draw_run_and_question(), draw_text(1, 6), st.sampled_from(["stream", "write", "head"]), st.booleans())
def test_patch_sweep_matches_individual_patches(run_and_question, source_text, part, is_compact):
    run, question = run_and_question
    if is_compact:
        run = execute_run(run.model, run.experiment, compact=True, extendable=True)
    source = build_prompt_fields(run.model, source_text)
    tensor_part, index_field = ("z", "head") if part == "head" else (part, "position")

    def compute_patched_metric(stage_name, index):
        patch = {"source": source, "name": f"{stage_name}.{tensor_part}", index_field: index}
        try:
            return compute_logit_difference(rerun_with_interventions(run, patches=[patch]), question)
        except Refusal as error:
            assert error.code == "no_counterpart"
            return None

    metrics_by_stage = complete(sweep_patches(run, question, OtherText(**source), part))["totals"]
    assert metrics_by_stage
    for stage_name, metrics in metrics_by_stage.items():
        expected = [compute_patched_metric(stage_name, index) for index in range(len(metrics))]
        assert metrics == pytest.approx(expected, abs=1e-4)


def test_patching_last_stream_at_last_position_gives_source_metric():
    model = build_random_model(build_small_config())
    source_run = model.run("d e f g h")
    sweep = complete(sweep_patches(model.run("a b c"), Question(2, 4, 5), source_run))
    expected = compute_logit_difference(source_run, Question(4, 4, 5))
    assert (sweep["source"], sweep["totals"]["decoder.1.ffn"][2]) == pytest.approx((expected, expected), abs=1e-5)


@pytest.mark.parametrize("part", ["stream", "write"])
def test_patches_that_cannot_change_the_metric_give_exactly_the_baseline(part):
    model = build_random_model(build_small_config())
    sweep = complete(sweep_patches(model.run("a b c d e f"), Question(4, 4, 5), model.run("a b g d e f"), part))
    changed_positions = {
        name: [position for position, metric in enumerate(metrics) if metric != sweep["baseline"]]
        for name, metrics in sweep["totals"].items()
    }
    assert changed_positions["decoder.0.ffn"] == [2, 3, 4]
    assert changed_positions["decoder.1.self_attn"] == changed_positions["decoder.1.ffn"] == [4]


def test_running_sweep_does_not_retain_source_run():
    model = build_random_model(build_small_config())
    source_run = model.run("d e f")
    reference, job = weakref.ref(source_run), sweep_patches(model.run("a b c"), Question(2, 4), source_run)
    del source_run
    next(filter(None, job))
    assert reference() is None
