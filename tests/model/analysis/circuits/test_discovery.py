"""The circuit jobs on random decoders: identities that must hold, limits, and memory."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from streamglass.model import Refusal, analysis
from streamglass.model.analysis import Pair, complete
from streamglass.model.analysis.circuits import batches, discovery, window_runs
from streamglass.model.analysis.circuits.discovery import CircuitTask, estimate_job_bytes
from streamglass.model.errors import LimitExceededError
from tests.support.random_models import WORDS, build_random_model, build_small_config, draw_model

ALL_EDGES = 10**9
MODEL = build_random_model(build_small_config())
PAIR = Pair(clean="a b c", corrupted="a d c", positive=[3], negative=[4])
EDGE = {"source": {"name": "decoder.embed"}, "target": {"name": "decoder.1.self_attn", "head": 1}, "input": "v"}


@st.composite
def draw_pair(draw):
    """The texts share a prefix of any length, and may be identical."""
    words = draw(st.lists(st.sampled_from(WORDS), min_size=1, max_size=7))
    shared_count = draw(st.integers(0, len(words)))
    other_words = words[:shared_count] + [WORDS[WORDS.index(word) - 1] for word in words[shared_count:]]
    return Pair(clean=" ".join(words), corrupted=" ".join(other_words), positive=[3, 5], negative=[4])


@st.composite
def draw_task(draw):
    model = draw(draw_model(["decoder"], np.float64, pre_norm=True))
    pairs = draw(st.lists(draw_pair(), min_size=1, max_size=4))
    assume(any(pair.clean != pair.corrupted for pair in pairs))
    return model, pairs


def compute_mean_logit_difference(model, texts):
    return np.mean([model.run(text)["logits"][-1, [3, 5, 4]] @ [0.5, 0.5, -1] for text in texts])


@settings(max_examples=20)
@given(draw_task())
def test_all_edges_give_clean_run_and_no_edges_give_corrupted_run(task):
    model, pairs = task
    clean = compute_mean_logit_difference(model, [pair.clean for pair in pairs])
    corrupted = compute_mean_logit_difference(model, [pair.corrupted for pair in pairs])
    assume(abs(clean - corrupted) > 1e-3)
    whole, empty = (complete(analysis.find_circuit(model, pairs, edge_count=n, step_count=1)) for n in (ALL_EDGES, 0))
    assert (whole["clean"], whole["corrupted"]) == pytest.approx((clean, corrupted), abs=1e-9)
    assert (whole["circuit"], whole["faithfulness"]) == pytest.approx((clean, 1), abs=1e-6)
    assert len(whole["edges"]) == whole["total_edge_count"]
    assert (empty["circuit"], empty["faithfulness"], empty["edges"]) == (empty["corrupted"], 0, [])


@pytest.mark.parametrize("parallel_blocks", [False, True])
def test_scores_of_embedding_edges_sum_to_metric_difference(parallel_blocks):
    """This is the completeness axiom of integrated gradients."""
    model = build_random_model(build_small_config(parallel_blocks=parallel_blocks, positions="alibi"), dtype=np.float64)
    circuit = complete(analysis.find_circuit(model, [PAIR], edge_count=ALL_EDGES, step_count=32))
    total = sum(edge["score"] for edge in circuit["edges"] if edge["source"]["name"] == "decoder.embed")
    assert total == pytest.approx(circuit["clean"] - circuit["corrupted"], rel=0.01)


def test_results_do_not_depend_on_batching(monkeypatch):
    pairs = [
        PAIR.model_copy(update={"clean": f"{text} b c", "corrupted": f"{text} d c"}) for text in ("a e f", "a", "")
    ]
    assert len(CircuitTask(MODEL, pairs, "logit_difference").batches) == 1
    together = complete(analysis.find_circuit(MODEL, pairs, edge_count=12))
    monkeypatch.setattr(batches, "MAX_WINDOW_ROW_COUNT", 1)
    separate = complete(analysis.find_circuit(MODEL, pairs, edge_count=12))
    assert separate.to_rows() == [pytest.approx(row, abs=1e-5) for row in together.to_rows()]
    assert separate["curve"] == [pytest.approx(point, abs=1e-4) for point in together["curve"]]


def test_tokens_before_first_difference_are_run_once(monkeypatch):
    pairs = [PAIR.model_copy(update={"clean": f"a b c {word} e f", "corrupted": f"a b c {word} g f"}) for word in "hij"]
    build_inputs, calls = window_runs.build_inputs, []

    def record_call(config, ids, past_length):
        calls.append((past_length, ids["decoder"].shape))
        return build_inputs(config, ids, past_length=past_length)

    monkeypatch.setattr(window_runs, "build_inputs", record_call)
    complete(analysis.patch_edge(MODEL, pairs, EDGE))
    assert calls == [(0, (1, 3)), (3, (3, 1)), (4, (3, 2)), (4, (3, 2))]


def test_progress_increases_to_its_total():
    reports = [report for report in analysis.find_circuit(MODEL, [PAIR], edge_count=5) if report]
    fractions = [report["done"] / report["total"] for report in reports]
    assert fractions == sorted(set(fractions))
    assert (len(fractions) > 5, fractions[-1]) == (True, 1)


def test_evaluation_of_found_edges_reproduces_curve():
    circuit = complete(analysis.find_circuit(MODEL, [PAIR], edge_count=15))
    sizes = [point["edge_count"] for point in circuit["curve"]]
    evaluation = complete(analysis.evaluate_circuit(MODEL, [PAIR], circuit["edges"], edge_counts=sizes))
    assert evaluation.to_rows() == circuit["curve"]


@pytest.mark.parametrize(
    ("overrides", "code"),
    [
        ({"family": "encoder"}, "circuit_needs_decoder"),
        ({"family": "encoder-decoder"}, "circuit_needs_decoder"),
        ({"pre_norm": False}, "circuit_needs_pre_norm"),
    ],
)
def test_unsupported_architecture_is_refused(overrides, code):
    with pytest.raises(Refusal) as error:
        analysis.find_circuit(build_random_model(build_small_config(**overrides)), [PAIR])
    assert error.value.code == code


@pytest.mark.parametrize(
    "update",
    [
        {"input": None},
        {"source": {"name": "decoder.1.ffn"}},
        {"source": {"name": "decoder.1.self_attn", "head": 0}},
        {"source": {"name": "decoder.0.self_attn"}},
        {"source": {"name": "logits"}},
        {"target": {"name": "decoder.1.self_attn", "head": -1}},
        {"target": {"name": "logits"}},
    ],
)
def test_edge_outside_graph_is_refused(update):
    with pytest.raises(Refusal) as error:
        analysis.patch_edge(MODEL, [PAIR], EDGE | update)
    assert error.value.code == "unknown_edge"


def test_equal_metrics_are_refused_because_faithfulness_is_undefined():
    swapped_pair = PAIR.model_copy(update={"clean": PAIR.corrupted, "corrupted": PAIR.clean})
    with pytest.raises(Refusal) as error:
        complete(analysis.find_circuit(MODEL, [PAIR, swapped_pair]))
    assert error.value.code == "no_metric_difference"


@pytest.mark.parametrize(
    ("module", "limit_name", "code"),
    [
        (discovery, "MAX_FLOPS", "too_much_circuit_work"),
        (discovery, "MAX_EDGE_COUNT", "count_out_of_range"),
        (batches, "MAX_BATCH_BYTES", "pair_too_large"),
    ],
)
def test_limit_is_checked_before_job_starts(monkeypatch, module, limit_name, code):
    monkeypatch.setattr(module, limit_name, 10)
    with pytest.raises(LimitExceededError) as error:
        analysis.find_circuit(MODEL, [PAIR])
    assert error.value.code == code


@pytest.mark.parametrize(
    ("overrides", "pair_count", "shared_count", "window_length"),
    [
        ({}, 8, 0, 24),
        ({"gated": True, "ffn_width": 1024, "kv_heads": 2, "positions": "rope"}, 8, 2, 16),
        ({}, 32, 60, 2),
        ({"vocabulary": 30_000}, 32, 0, 2),
        ({"width": 16, "head_width": 2, "max_tokens": 128}, 4, 0, 120),
    ],
    ids=["window", "gated FFN", "prefix", "vocabulary", "attention pattern"],
)
def test_memory_estimate_covers_peak(overrides, pair_count, shared_count, window_length):
    sizes = {"width": 64, "heads": 8, "kv_heads": 8, "head_width": 8, "ffn_width": 256}
    model, rng = build_random_model(build_small_config(**sizes | overrides)), np.random.default_rng(0)
    prefixes = [" ".join(rng.choice(WORDS, shared_count)) for _ in range(pair_count)]
    pairs = [
        PAIR.model_copy(update={"clean": prefix + " a" * window_length, "corrupted": prefix + " b" * window_length})
        for prefix in prefixes
    ]
    tracemalloc.start()
    try:
        complete(analysis.find_circuit(model, pairs, "probability_difference", edge_count=4, step_count=1))
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < estimate_job_bytes(model, pairs, 4) < 3 * peak_bytes
