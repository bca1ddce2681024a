import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamglass.model.analysis.metric_gradients import iterate_metric_gradients
from tests.support.finite_differences import STEP_SIZE
from tests.support.random_experiments import compute_logit_difference, draw_run_and_question, execute_run

HOOKED_PARTS = (".token", ".read", ".q", ".pattern", ".z", ".act", ".write", ".stream", ".out")


@settings(max_examples=30)
@given(draw_run_and_question(dtype=np.float64, activation="gelu"), st.data())
def test_gradients_match_finite_differences(run_and_question, data):
    run, question = run_and_question
    hook_points = [name for name in run.tensors if name.endswith(HOOKED_PARTS)]
    names = data.draw(st.sets(st.sampled_from(hook_points), min_size=1, max_size=6))
    compact_run = execute_run(run.model, run.experiment, compact=True)
    items = list(filter(None, iterate_metric_gradients(compact_run, question, names)))
    assert sorted(item.name for item in items) == sorted(names)

    def compute_shifted_metric(name, shift):
        shifted_run = execute_run(run.model, run.experiment, taps={name: lambda value: value + shift})
        return compute_logit_difference(shifted_run, question)

    for item in items:
        # The direction includes the rows that the gradient omits, which must have no effect.
        direction = np.random.default_rng(0).normal(size=run.tensors[item.name].shape)
        included = tuple(map(slice, item.gradient.shape))
        upper, lower = (compute_shifted_metric(item.name, sign * STEP_SIZE * direction) for sign in (1, -1))
        expected = (upper - lower) / (2 * STEP_SIZE)
        assert (item.gradient * direction[included]).sum() == pytest.approx(expected, rel=1e-4, abs=1e-6), item.name
        np.testing.assert_allclose(item.value, run.tensors[item.name][included], atol=1e-9)
