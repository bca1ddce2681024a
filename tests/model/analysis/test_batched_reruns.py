import pytest

from streamglass.model.analysis import Question, batched_reruns, complete, sweep_heads, sweep_patches
from tests.support.random_experiments import build_prompt_fields, compute_logit_difference
from tests.support.random_models import FAMILIES, build_random_model, build_small_config

MODEL = build_random_model(build_small_config())


def test_metrics_are_independent_of_batch_size(monkeypatch):
    run, question = MODEL.run("a b c d"), Question(3, 4)
    expected = complete(sweep_heads(run, question))["heads"]
    monkeypatch.setattr(batched_reruns, "MAX_BATCH_BYTES", 1)
    for name, metrics in complete(sweep_heads(run, question))["heads"].items():
        assert metrics == pytest.approx(expected[name], abs=1e-5)


def test_reruns_apply_tap_that_mixes_positions():
    taps, question = {"decoder.1.ffn.write": lambda write: write[:, ::-1]}, Question(1, 4)
    metric = complete(sweep_heads(MODEL.run("a b c d", taps=taps), question))["heads"]["decoder.0.self_attn"][1]
    ablated_run = MODEL.run("a b c d", taps=taps, ablations=[{"station": "decoder.0.self_attn", "head": 1}])
    assert metric == pytest.approx(compute_logit_difference(ablated_run, question), abs=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("positions", ["rope", "buckets"])
@pytest.mark.parametrize("part", ["stream", "write"])
def test_batches_without_earlier_rows_match_lone_runs(monkeypatch, family, positions, part):
    monkeypatch.setattr(batched_reruns, "MAX_PADDING_ROWS", 2)
    model = build_random_model(build_small_config(family, parallel_blocks=True, positions=positions, kv_heads=1))
    prompt, source = (build_prompt_fields(model, text) for text in ("a b c d e f", "g b c d h f"))
    patch = {"source": source, "name": f"{model.config.stacks[-1]}.0.ffn.write", "position": 3, "source_position": 1}
    question = Question(5, 4, 5)
    sweep = complete(sweep_patches(model.run(**prompt, patches=[patch]), question, model.run(**source), part))
    for name, metrics in sweep["totals"].items():
        for position, metric in enumerate(metrics):
            run = model.run(
                **prompt, patches=[patch, {"source": source, "name": f"{name}.{part}", "position": position}]
            )
            assert metric == pytest.approx(compute_logit_difference(run, question), abs=1e-5)
