import pytest
from hypothesis import given, settings

from streamglass.model.analysis import complete, lens_grid, logit_lens_grid
from streamglass.model.analysis.logit_lens import compute_lens_row
from tests.support.random_experiments import draw_intervened_run
from tests.support.random_models import build_random_model, build_small_config


@settings(max_examples=15)
@given(draw_intervened_run())
def test_grid_from_vocabulary_chunks_matches_whole_logits(run):
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(logit_lens_grid, "VOCABULARY_CHUNK_SIZE", 3)
        grid = complete(lens_grid(run))
    for position in range(len(run["logits"])):
        for name, row, expected in zip(
            grid["names"], grid["guesses"], compute_lens_row(run, position)["guesses"], strict=True
        ):
            assert {**row[position], "name": name} == pytest.approx(expected, abs=1e-4)


def test_columns_are_reported_outward_from_position(monkeypatch):
    monkeypatch.setattr(logit_lens_grid, "MAX_BATCH_ROWS", 1)
    run = build_random_model(build_small_config()).run("a b c d e")
    columns = [column for line in lens_grid(run, 3) for column in line["columns"]]
    assert [column["position"] for column in columns] == [3, 2, 4, 1, 0]
    rows = complete(lens_grid(run))["guesses"]
    assert all(column["guesses"] == [row[column["position"]] for row in rows] for column in columns)
