from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from streamglass.model import Experiment, Run
from tests.support.arrays import assert_close
from tests.support.random_experiments import execute_run
from tests.support.random_models import (
    build_random_model,
    build_small_config,
    build_text_fields,
    draw_model,
    draw_text,
)


@given(draw_model(), draw_text(2), st.booleans(), st.integers(0, 99))
def test_tensor_head_and_rows_match_slice_of_whole_tensor(model, text, compact, row_seed):
    run = execute_run(model, Experiment(model=model.id, **build_text_fields(model, text)), compact=compact)
    for name in run.shapes:
        tensor = run[name]
        row = row_seed % tensor.shape[-2]
        assert_close(run.tensor(name, rows=row), tensor[..., row, :])
        assert_close(run.tensor(name, rows=slice(row, row + 2)), tensor[..., row : row + 2, :])
        if tensor.ndim == 3:
            assert_close(run.tensor(name, head=len(tensor) - 1, rows=row), tensor[-1, row])


def test_weights_and_run_tensors_are_read_only():
    model = build_random_model(build_small_config("encoder-decoder"))
    run = model.run("a b", target="c")
    assert not any(array.flags.writeable for array in [*model.weights.values(), *(run[name] for name in run.shapes)])


def test_run_constructor_computes_nothing():
    model = build_random_model(build_small_config())
    source_run = model.run("a b")
    model_without_weights = replace(model, weights={})  # any stage of the forward pass would raise KeyError
    run = Run(
        model_without_weights,
        source_run.experiment,
        source_run.token_ids,
        source_run.plan,
        source_run.inputs,
        tensors={},
        thumbnails={},
        prefix_state={},
        modified_rows={},
    )
    assert run.tensors == {}
    assert run.shapes["logits"] == (2, 13)
