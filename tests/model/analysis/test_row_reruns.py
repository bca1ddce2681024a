import numpy as np
from hypothesis import given, settings

from streamglass.model.analysis.row_reruns import compute_z_row
from tests.support.random_experiments import draw_run_and_question, execute_run


@settings(max_examples=25)
@given(draw_run_and_question(families=("decoder", "encoder-decoder")))
def test_z_row_from_recorded_kv_cache_matches_full_run(run_and_question):
    run, question = run_and_question
    compact_run = execute_run(run.model, run.experiment, compact=True, extendable=True)
    for sublayer in run.config.list_sublayers("decoder"):
        if sublayer.is_attention:
            z_row = compute_z_row(compact_run, sublayer, question.position)
            np.testing.assert_allclose(z_row, run[f"{sublayer.name}.z"][:, [question.position]], atol=1e-4)
