import numpy as np
import pytest
from hypothesis import given, settings

from streamglass.model.analysis import Question, complete, lens_grid, lens_track
from streamglass.model.analysis.logit_lens import compute_lens_row
from tests.support.random_experiments import draw_intervened_run
from tests.support.random_models import (
    build_random_model,
    build_small_config,
    build_text_fields,
    draw_model,
    draw_text,
)


@given(draw_model(), draw_text())
def test_lens_row_ends_at_model_output_and_filters_by_stage(model, text):
    run = model.run(**build_text_fields(model, text))
    predictions = compute_lens_row(run, 0)["guesses"]
    assert len(predictions) == 1 + len(model.config.list_sublayers(run.output_stack))
    assert predictions[-1]["probability"] == pytest.approx(run["probs"][0].max(), abs=1e-5)
    [selected] = compute_lens_row(run, 0, [predictions[1]["name"]])["guesses"]
    assert selected["name"] == predictions[1]["name"]
    assert selected["probability"] == pytest.approx(predictions[1]["probability"], abs=1e-5)


@settings(max_examples=20)
@given(draw_intervened_run())
def test_lens_grid_and_track_end_at_model_output(run):
    probs, last_row = run["probs"], complete(lens_grid(run))["guesses"][-1]
    assert [token["probability"] for token in last_row] == pytest.approx(probs.max(axis=-1), abs=1e-5)
    position, token_id = min(1, len(probs) - 1), min(4, probs.shape[1] - 1)
    track = lens_track(run, Question(position, token_id))
    assert track["probabilities"][-1] == pytest.approx(probs[position, token_id], abs=1e-5)
    logits = run["logits"]
    competing_logits = logits[:, token_id] if run.config.task == "question_answering" else logits[position]
    assert track["ranks"][-1] == np.sum(competing_logits > logits[position, token_id])


def test_lens_at_intermediate_stage_matches_ablation_of_later_sublayers():
    model = build_random_model(build_small_config())
    truncated_run = model.run("a b c", ablations=[{"station": "decoder.1.self_attn"}, {"station": "decoder.1.ffn"}])
    grid = complete(lens_grid(model.run("a b c")))
    row = grid["guesses"][grid["names"].index("decoder.0.ffn")]
    assert [token["id"] for token in row] == truncated_run["probs"].argmax(axis=-1).tolist()
