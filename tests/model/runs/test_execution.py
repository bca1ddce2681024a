import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamglass.model import Experiment, Refusal
from streamglass.model.analysis.inspection import inspect_stage
from streamglass.model.interventions.plan import InterventionPlan
from streamglass.model.runs.execution import execute_runs
from tests.support.arrays import assert_close
from tests.support.random_experiments import (
    draw_intervened_run,
    draw_structural_interventions,
    execute_run,
    resume_compact_run,
)
from tests.support.random_models import (
    build_random_model,
    build_small_config,
    build_text_fields,
    draw_model,
    draw_text,
)

MODEL = build_random_model(build_small_config())
EXPERIMENT = Experiment(model=MODEL.id, text="a b", ablations=[{"station": "decoder.1.self_attn", "head": 0}])


@given(draw_model(), draw_text(), st.data())
def test_resumed_compact_run_matches_full_run_and_does_not_mutate_baseline(model, text, data):
    interventions = data.draw(draw_structural_interventions(model.config))
    experiment = Experiment(model=model.id, **build_text_fields(model, text), **interventions)
    baseline = execute_run(model, experiment.baseline, compact=True)
    baseline_probs = baseline["probs"].copy()
    full_run = execute_run(model, experiment)
    compact_run = execute_run(model, experiment, baselines=[baseline], compact=True)
    for name, shape in full_run.shapes.items():
        assert (full_run[name].shape, full_run[name].dtype) == (shape, bool if name.endswith(".mask") else np.float32)
        assert_close(compact_run[name], full_run[name])
    assert np.array_equal(baseline["probs"], baseline_probs)


@settings(max_examples=30)
@given(draw_intervened_run())
def test_resumed_compact_run_matches_full_run_with_patches_and_edits(run):
    compact_run = resume_compact_run(run.model, run.experiment)
    for name in run.shapes:
        np.testing.assert_allclose(compact_run[name], run[name], atol=1e-5, err_msg=name)
    stage_names = [name for stack in run.config.stacks for name in run.config.list_stream_stages(stack)]
    assert all(check["holds"] for name in stage_names for check in inspect_stage(compact_run, name, 1)["checks"])


def test_compact_run_records_only_streams_writes_outputs_and_thumbnails():
    run = execute_run(MODEL, EXPERIMENT, compact=True)
    assert list(run.tensors) == [name for name in run.shapes if name.endswith((".stream", ".write", ".out"))]
    assert list(run.thumbnails) == ["decoder.0.self_attn", "decoder.1.self_attn"]


def test_resumed_run_starts_at_first_affected_stage(monkeypatch):
    baseline, computed_names = MODEL.run("a b"), []

    def record_name(name, value):
        computed_names.append(name)
        return value

    monkeypatch.setattr(InterventionPlan, "create_hook", lambda plan, position_offset: record_name)
    execute_run(MODEL, EXPERIMENT, baselines=[baseline], compact=True)
    assert computed_names[0] == "decoder.1.self_attn.read"


@pytest.mark.parametrize("compact", [True, False])
def test_resumed_run_shares_baseline_arrays_before_first_affected_stage(compact):
    baseline = execute_run(MODEL, EXPERIMENT.baseline, compact=compact)
    run = execute_run(MODEL, EXPERIMENT, baselines=[baseline], compact=compact)
    assert list(run.tensors) == list(baseline.tensors)
    shared_names = [name for name in run.tensors if np.shares_memory(run[name], baseline[name])]
    assert shared_names == [name for name in run.tensors if name.startswith(("decoder.embed.", "decoder.0."))]


def test_execute_runs_matches_each_experiment_with_its_own_baseline():
    experiments = [EXPERIMENT.model_copy(update={"text": text}) for text in ("a b", "c d e", "f")]
    baselines = [MODEL.run("c d e"), MODEL.run("a b")]
    runs = execute_runs(MODEL, experiments, baselines=baselines)
    assert runs[0].tensors["decoder.0.ffn.stream"] is baselines[1].tensors["decoder.0.ffn.stream"]
    assert runs[1].tensors["decoder.0.ffn.stream"] is baselines[0].tensors["decoder.0.ffn.stream"]
    for experiment, run in zip(experiments, runs, strict=True):
        assert np.array_equal(run["logits"], execute_run(MODEL, experiment)["logits"])


def test_execute_runs_ignores_baselines_with_other_model_or_interventions():
    other_model = build_random_model(MODEL.config, seed=1)
    baselines = [other_model.run("a b"), MODEL.run("a b", taps={"decoder.embed.token": np.negative})]
    run = execute_run(MODEL, EXPERIMENT, baselines=baselines)
    assert np.array_equal(run["logits"], execute_run(MODEL, EXPERIMENT)["logits"])


def test_float32_overflow_is_rejected():
    with pytest.raises(Refusal, match="float32"):
        MODEL.run("a b", taps={"decoder.0.ffn.write": lambda write: write * np.float32(3e38) * 9})
