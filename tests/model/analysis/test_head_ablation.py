import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamglass.model.analysis import complete, sweep_heads
from tests.support.random_experiments import compute_logit_difference, draw_run_and_question, rerun_with_interventions


@settings(max_examples=40)
@given(draw_run_and_question(), st.sampled_from(["zero", "mean"]))
def test_head_sweep_matches_individual_ablations(run_and_question, mode):
    run, question = run_and_question

    def compute_ablated_metric(name, head):
        ablated_run = rerun_with_interventions(run, ablations=[{"station": name, "head": head, "mode": mode}])
        return compute_logit_difference(ablated_run, question)

    sweep = complete(sweep_heads(run, question, mode))
    assert sweep["baseline"] == pytest.approx(compute_logit_difference(run, question), abs=1e-4)
    assert list(sweep["heads"]) == [name for name in run.config.sublayers if name.endswith("attn")]
    for name, metrics in sweep["heads"].items():
        expected = [compute_ablated_metric(name, head) for head in range(run.config.heads)]
        assert metrics == pytest.approx(expected, abs=1e-4)
