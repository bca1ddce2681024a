"""Searches on GPT-2, compared with the circuits of Hanna et al. (2023) and Wang et al. (2022)."""

import tracemalloc
from functools import partial

import pytest

from streamglass.model import analysis, load
from streamglass.model.analysis import complete
from streamglass.model.analysis.circuits.discovery import estimate_job_bytes
from streamglass.model.analysis.prompt_sets.bundled import generate_greater_than_pairs, generate_ioi_pairs

pytestmark = pytest.mark.parity

SEEDS = range(3)
SEARCH_PAIR_COUNT, HELD_OUT_PAIR_COUNT = 16, 64
GREATER_THAN_HEADS = {"5.1", "5.5", "6.9", "7.10", "8.8", "8.11", "9.1"}
IOI_HEADS = {
    *("9.6", "9.9", "10.0"),  # name movers
    *("9.0", "9.7", "10.1", "10.2", "10.6", "10.10", "11.2", "11.9"),  # backup name movers
    *("10.7", "11.10"),  # negative name movers
    *("7.3", "7.9", "8.6", "8.10"),  # subject inhibition
    *("5.5", "5.8", "5.9", "6.9"),  # induction
    *("0.1", "0.10", "3.0"),  # duplicate token
    *("2.2", "4.11"),  # previous token
}


@pytest.fixture(scope="module")
def gpt2():
    return load("gpt2")


def search_and_evaluate(model, generate_pairs, metric, seed):
    """Return the heads of a circuit of 200 edges, and its faithfulness on prompts that the search did not see."""
    pairs = generate_pairs(model.vocabulary, SEARCH_PAIR_COUNT + HELD_OUT_PAIR_COUNT, seed)
    search_pairs = pairs[:SEARCH_PAIR_COUNT]
    circuit = complete(analysis.find_circuit(model, search_pairs, metric, edge_count=200))
    assert (len(circuit["edges"]), circuit["total_edge_count"]) == (200, 32_491)
    held_out_pairs = [pair for pair in pairs if pair not in search_pairs]
    faithfulness = complete(analysis.evaluate_circuit(model, held_out_pairs, circuit["edges"], metric))["faithfulness"]
    sources = [edge["source"] for edge in circuit["edges"]]
    heads = {f"{node['name'].split('.')[1]}.{node['head']}" for node in sources if "head" in node}
    print(f"seed {seed}: {len(heads)} heads, faithfulness {circuit['faithfulness']:.3f}, held out {faithfulness:.3f}")
    return heads, faithfulness


@pytest.mark.parametrize("seed", SEEDS)
def test_greater_than_circuit_has_published_heads_and_generalizes(gpt2, seed):
    heads, faithfulness = search_and_evaluate(gpt2, generate_greater_than_pairs, "probability_difference", seed)
    print(f"missing heads: {sorted(GREATER_THAN_HEADS - heads)}")
    assert len(GREATER_THAN_HEADS - heads) <= 1
    assert faithfulness >= 0.88


@pytest.mark.parametrize("replace_all_names", [False, True], ids=["swapped subject", "other names"])
@pytest.mark.parametrize("seed", SEEDS)
def test_ioi_circuit_has_most_published_heads(gpt2, seed, replace_all_names):
    """Its faithfulness is only printed: 200 edges are too few for this task, as docs/research.md says."""
    generate_pairs = partial(generate_ioi_pairs, replace_all_names=replace_all_names)
    heads, _ = search_and_evaluate(gpt2, generate_pairs, "logit_difference", seed)
    print(f"missing heads: {sorted(IOI_HEADS - heads)}")
    assert len(IOI_HEADS) == 26
    assert len(heads & IOI_HEADS) >= 20


def test_all_edges_give_clean_run_within_memory_estimate(gpt2):
    pairs = generate_ioi_pairs(gpt2.vocabulary, 10, replace_all_names=True)  # one full batch
    tracemalloc.start()
    try:
        circuit = complete(analysis.find_circuit(gpt2, pairs, edge_count=32_491, step_count=1))
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    print(f"peak {peak_bytes:,} bytes, estimate {estimate_job_bytes(gpt2, pairs, 0):,} with no result")
    assert peak_bytes < estimate_job_bytes(gpt2, pairs, 32_491)
    assert circuit["faithfulness"] == pytest.approx(1, abs=1e-4)
    assert complete(analysis.evaluate_circuit(gpt2, pairs, []))["faithfulness"] == 0
