from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamglass.model import Experiment, analysis
from streamglass.model.generation.decoding import generate
from streamglass.model.kernels import ops
from streamglass.model.runs.execution import execute_runs
from streamglass.model.transformer.cost import estimate_run_bytes
from tests.support.arrays import assert_close
from tests.support.random_experiments import draw_intervened_run, draw_structural_interventions, execute_run
from tests.support.random_models import build_random_model, build_small_config, draw_model, draw_text

DECODER = build_random_model(build_small_config())
DECODER_FAMILIES = ("decoder", "encoder-decoder")


def execute_in_sequence(model, experiments):
    """Return the last run and its baseline, each executed after the earlier ones as a server does."""
    runs = []
    for experiment in experiments:
        options = {"earlier_runs": list(runs), "compact": True, "extendable": True}
        runs.append(baseline := execute_run(model, experiment.baseline, **options))
        runs.append(execute_run(model, experiment, baselines=[baseline], **options))
    return runs[-1], runs[-2]


def assert_equals_lone_run(run):
    lone_run = execute_run(run.model, run.experiment, compact=True)
    assert list(run.tensors) == list(lone_run.tensors)
    np.testing.assert_allclose(run["probs"], lone_run["probs"], atol=1e-5)
    for name in run.tensors:
        scale = max(1, np.abs(lone_run[name]).max())
        np.testing.assert_allclose(run[name], lone_run[name], atol=1e-5 * scale, err_msg=name)
    assert list(run.thumbnails) == list(lone_run.thumbnails)
    for name, thumbnails in run.thumbnails.items():
        np.testing.assert_allclose(thumbnails.astype(int), lone_run.thumbnails[name], atol=1, err_msg=name)


def list_changed_rows(run, baseline):
    return {name: np.any(run[name] != baseline[name], axis=-1).tolist() for name in run.tensors}


@pytest.fixture
def row_counts(monkeypatch):
    """The row count of every product with a weight matrix."""
    counts, apply_linear = [], ops.apply_linear
    monkeypatch.setattr(ops, "apply_linear", lambda x, *rest: counts.append(x.shape[-2]) or apply_linear(x, *rest))
    return counts


@settings(max_examples=60)
@given(draw_intervened_run(DECODER_FAMILIES), st.data())
def test_run_from_prefix_equals_lone_run_as_continuation_grows_and_shrinks(run, data):
    continuations = data.draw(st.lists(st.lists(st.integers(4, 6), max_size=4).map(tuple), min_size=2, max_size=4))
    experiments = [run.experiment.model_copy(update={"continuation": ids}) for ids in continuations]
    assert_equals_lone_run(execute_in_sequence(run.model, experiments)[0])


@settings(max_examples=60)
@given(draw_model(DECODER_FAMILIES), draw_text(1, 4), st.lists(draw_text(1, 3), min_size=2, max_size=3), st.data())
def test_run_from_prefix_equals_lone_run_as_text_changes(model, start, endings, data):
    experiments = []
    interventions = data.draw(draw_structural_interventions(model.config))
    for ending in endings:
        text = f"{start} {ending}"
        fields = {"text": text} if model.config.family == "decoder" else {"text": endings[0], "target": text}
        experiments.append(Experiment(model=model.id, **fields, **interventions))
    assert_equals_lone_run(execute_in_sequence(model, experiments)[0])


@settings(max_examples=60)
@given(draw_intervened_run(DECODER_FAMILIES))
def test_rows_that_are_unchanged_in_lone_runs_equal_baseline_exactly_after_prefix_reuse(run):
    model, experiment = run.model, run.experiment.model_copy(update={"continuation": (4, 5)})
    lone_run, lone_baseline = (execute_run(model, item, compact=True) for item in (experiment, experiment.baseline))
    earlier = run.experiment.baseline.model_copy(update={"continuation": (4,)})
    reused_run, baseline = execute_in_sequence(model, [earlier, experiment])
    for name, is_changed in list_changed_rows(reused_run, baseline).items():
        is_lone_changed = np.any(lone_run[name] != lone_baseline[name], axis=-1)
        assert not np.any(is_changed & ~is_lone_changed), name


@pytest.mark.parametrize(("old_count", "new_count"), [(32, 33), (65, 64), (40, 70)])
def test_thumbnails_from_prefix_are_pooled_for_new_length(old_count, new_count):
    model = build_random_model(build_small_config(max_tokens=80))
    words = list("abcdefg" * 10)
    experiments = [Experiment(model=model.id, text=" ".join(words[:count])) for count in (old_count, new_count)]
    assert_equals_lone_run(execute_in_sequence(model, experiments)[0])


@pytest.mark.parametrize(
    ("fields", "expected_row_counts"),
    [
        ({"text": "a b c d e"}, {1}),
        ({"text": "a b c e f"}, {2}),
        ({"text": "a b c"}, set()),
        ({"text": "b b c d"}, {4}),
        ({"text": "a b c d e", "masks": {"decoder.0": "none"}}, {5}),
    ],
)
def test_only_tokens_after_common_prefix_are_computed(row_counts, fields, expected_row_counts):
    earlier = Experiment(model=DECODER.id, text="a b c d", masks=fields.get("masks", {}))
    earlier_run = execute_run(DECODER, earlier, compact=True, extendable=True)
    row_counts.clear()
    execute_run(DECODER, Experiment(model=DECODER.id, **fields), earlier_runs=[earlier_run], compact=True)
    assert set(row_counts) == expected_row_counts


@pytest.mark.parametrize("masks", [{}, {"decoder.0": "none"}])
def test_encoder_is_shared_while_source_is_unchanged(masks):
    model = build_random_model(build_small_config(encoder_blocks=1))
    first, second, third = (
        Experiment(model=model.id, text=text, target=target, masks=masks)
        for text, target in [("a b", "c"), ("a b", "d e"), ("a c", "c")]
    )
    earlier_run = execute_run(model, first, compact=True, extendable=True)
    for experiment, is_shared in [(second, True), (third, False)]:
        run = execute_run(model, experiment, earlier_runs=[earlier_run], compact=True)
        assert (run.tensors["encoder.out"] is earlier_run.tensors["encoder.out"]) == is_shared
        assert_equals_lone_run(run)


def test_run_with_taps_neither_provides_nor_reuses_prefix():
    short, long = (Experiment(model=DECODER.id, text=text) for text in ("a b", "a b c"))
    taps, options = {"decoder.0.ffn.write": lambda write: write[:, ::-1]}, {"compact": True, "extendable": True}
    tapped_run = execute_run(DECODER, short, taps=taps, **options)
    assert_equals_lone_run(execute_run(DECODER, long, earlier_runs=[tapped_run], **options))
    run = execute_run(DECODER, long, taps=taps, earlier_runs=[execute_run(DECODER, short, **options)], **options)
    np.testing.assert_allclose(run["probs"], DECODER.run("a b c", taps=taps)["probs"], atol=1e-6)


def test_tap_that_assigns_into_its_argument_changes_those_rows_of_resumed_run():
    def zero_second_row(write):
        write[:, 1] = 0
        return write

    experiment, taps = Experiment(model=DECODER.id, text="a b c"), {"decoder.1.ffn.write": zero_second_row}
    baseline = execute_run(DECODER, experiment, compact=True)
    run = execute_run(DECODER, experiment, baselines=[baseline], taps=taps, compact=True)
    assert list_changed_rows(run, baseline)["decoder.out"] == [False, True, False]


def test_kv_cache_holds_shared_heads_once_and_generation_does_not_modify_run():
    model = build_random_model(build_small_config(heads=4, kv_heads=2))
    run = execute_run(model, Experiment(model=model.id, text="a b c"), compact=True, extendable=True)
    keys = run.prefix_state["decoder.0.self_attn.k"].copy()
    assert keys.shape == (1, 2, 3, model.config.head_width)
    cached_ids, uncached_ids = ([token["id"] for token in generate(run, 5, cache=cache)] for cache in (True, False))
    assert cached_ids == uncached_ids
    assert np.array_equal(run.prefix_state["decoder.0.self_attn.k"], keys)


@pytest.mark.parametrize("ablations", [[], [{"station": "decoder.1.self_attn", "head": 0}]])
def test_heads_sum_to_write_in_extended_run_with_large_scores(ablations):
    """As in Pythia, constant parts of the queries and keys add about 100,000 to every score."""
    model = build_random_model(build_small_config(width=64, heads=4, kv_heads=2, head_width=16))
    name, weights = "decoder.1.self_attn", dict(model.weights)
    weights[f"{name}.q.bias"], weights[f"{name}.k.bias"] = np.full(64, 1.3, np.float32), np.full(32, 2e4, np.float32)
    model = replace(model, weights=weights)
    assert model.unreproducible_names == {f"{name}.z"}

    def run_text(text, ablations=(), **options):
        experiment = Experiment(model=model.id, text=text, ablations=ablations)
        return execute_runs(model, [experiment], compact=True, extendable=True, **options)[0]

    text = "a b c d e f g h i j"
    earlier_runs = [run_text(text[:-2], ablations)]
    run = run_text(text, ablations, earlier_runs=earlier_runs, baselines=[run_text(text)] if ablations else [])
    token_count, z_bytes = len(run.token_ids["decoder"]), run.tensors[f"{name}.z"].nbytes
    assert model.estimate_run_bytes(token_count) == estimate_run_bytes(model.config, token_count) + z_bytes
    assert_close(run[f"{name}.heads"].sum(axis=0) + weights[f"{name}.out.bias"], run[f"{name}.write"])
    for position in range(10):
        attribution = analysis.attribute(run, analysis.Question(position, 3, 4))
        assert attribution["sum"] == pytest.approx(attribution["total"], abs=1e-5)
        assert np.isfinite(analysis.attribute_sources(run, analysis.Question(position, 3), name, 1)["total"])
