"""Circuit discovery on GPT-2: scoring its 32,491 edges against TransformerLens, and the whole search."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from transformer_lens.model_bridge import TransformerBridge
from transformer_lens.tools.analysis import attribution_patching as peer

from streamglass.model import Model, analysis, load
from streamglass.model.analysis import Pair, complete
from streamglass.model.analysis.circuits.discovery import CircuitTask
from streamglass.model.analysis.circuits.graph import EdgeGraph, Node, Port
from streamglass.model.analysis.prompt_sets.bundled import generate_greater_than_pairs, generate_ioi_pairs
from streamglass.model.analysis.prompt_sets.metrics import Metric
from streamglass.model.kernels.arrays import Array

from .reporting import format_milliseconds, format_ratio, format_versions, print_table
from .timing import measure_median_seconds

SCORED_PAIR_COUNT, SCORED_TOKEN_COUNT, REPETITION_COUNT = 4, 14, 3
SEARCH_PAIR_COUNT, HELD_OUT_PAIR_COUNT = 16, 64
CORRUPTED_POINT = 0.0  # TransformerLens takes its one gradient in the corrupted run
PEER_NAME = "TransformerLens, attribution_patch"
TASKS: dict[str, tuple[Callable[..., list[Pair]], Metric]] = {
    "greater-than": (generate_greater_than_pairs, "probability_difference"),
    "indirect object, subject swapped": (generate_ioi_pairs, "logit_difference"),
    "indirect object, all names replaced": (partial(generate_ioi_pairs, replace_all_names=True), "logit_difference"),
}


def main() -> None:
    model = load("gpt2")
    benchmark_scoring(model)
    print()
    header = [f"search: {SEARCH_PAIR_COUNT} pairs, 5 gradients, 200 edges", "time", "faithfulness", "on new pairs"]
    print_table(header, (measure_search(model, name) for name in TASKS))


def measure_search(model: Model, task_name: str) -> list[str]:
    generate_pairs, metric = TASKS[task_name]
    pairs = generate_pairs(model.vocabulary, SEARCH_PAIR_COUNT + HELD_OUT_PAIR_COUNT)
    start_time = time.perf_counter()
    circuit = complete(analysis.find_circuit(model, pairs[:SEARCH_PAIR_COUNT], metric))
    seconds = time.perf_counter() - start_time
    held_out = complete(analysis.evaluate_circuit(model, pairs[SEARCH_PAIR_COUNT:], circuit["edges"], metric))
    return [task_name, f"{seconds:.1f} s", f"{circuit['faithfulness']:.2f}", f"{held_out['faithfulness']:.2f}"]


def benchmark_scoring(model: Model) -> None:
    """These pairs differ from their second token on, so Streamglass gains almost nothing from a shared prefix."""
    bridge = TransformerBridge.boot_transformers("openai-community/gpt2", device="cpu").eval()
    candidates = generate_ioi_pairs(model.vocabulary, 64, replace_all_names=True)
    pairs = [pair for pair in candidates if len(model.vocabulary.encode(pair.clean)) == SCORED_TOKEN_COUNT]
    scorers = {
        "Streamglass": partial(score_with_streamglass, model),
        PEER_NAME: partial(score_with_peer, model, bridge),
        "TransformerLens's hooks, batched, with one einsum": partial(score_with_batched_peer, model, bridge),
    }
    results: dict[str, Any] = {}

    def record_scores(name: str, scored_pairs: Sequence[Pair]) -> None:
        results[name] = scorers[name](scored_pairs)

    inputs = [pairs[:1]] + [pairs[:SCORED_PAIR_COUNT]] * REPETITION_COUNT  # the first is the warm-up
    seconds = measure_median_seconds({name: partial(record_scores, name) for name in scorers}, inputs)
    results[PEER_NAME] = convert_peer_results(EdgeGraph(model.config), results[PEER_NAME])
    for scores in results.values():
        np.testing.assert_allclose(scores, results["Streamglass"], atol=1e-3 * np.abs(scores).max())
    rows = [
        [name, format_milliseconds(duration), format_ratio(duration, seconds["Streamglass"])]
        for name, duration in seconds.items()
    ]
    print_table([f"scoring every edge: {SCORED_PAIR_COUNT} pairs, 1 gradient", "time", "relative to Streamglass"], rows)
    print(f"\n{format_versions('transformer-lens', 'torch')}, threads: {torch.get_num_threads()}.")


def score_with_streamglass(model: Model, pairs: Sequence[Pair]) -> Array:
    return complete(CircuitTask(model, pairs, "logit_difference").compute_scores([CORRUPTED_POINT]))


def score_with_peer(model: Model, bridge: Any, pairs: Sequence[Pair]) -> list[Any]:
    """`attribution_patch` runs one pair at a time in any case, and its metric cannot differ by pair."""
    config = peer.EdgeAttributionConfig(granularity="edge")
    return [
        peer.attribution_patch(bridge, *encode_texts(model, [pair]), partial(compute_peer_metric, [pair]), config)
        for pair in pairs
    ]


def score_with_batched_peer(model: Model, bridge: Any, pairs: Sequence[Pair]) -> Array:
    """A faster use of the same hooks: one batch, and no Python object per edge and position."""
    blocks = [f"blocks.{block}" for block in range(model.config.decoder_blocks)]
    source_names = ["hook_embed"] + [
        f"{block}.{name}" for block in blocks for name in ("attn.hook_result", "hook_mlp_out")
    ]
    block_ports = ["attn.hook_q_input", "attn.hook_k_input", "attn.hook_v_input", "hook_mlp_in"]
    port_names = [f"{block}.{name}" for block in blocks for name in block_ports] + [f"{blocks[-1]}.hook_resid_post"]
    for enable_hooks in (bridge.set_use_attn_result, bridge.set_use_split_qkv_input, bridge.set_use_hook_mlp_in):
        enable_hooks(True)
    clean_ids, corrupted_ids = encode_texts(model, pairs)
    record_run = partial(peer.cache_activation_and_gradient, bridge, metric_fn=partial(compute_peer_metric, pairs))
    with torch.no_grad():
        clean = record_run(clean_ids, names_filter=source_names, compute_gradient=False)
    corrupted = record_run(corrupted_ids, names_filter=source_names + port_names)

    def stack_nodes(tensors: list[torch.Tensor]) -> torch.Tensor:
        return torch.cat([tensor.reshape(clean_ids.numel(), -1, model.config.width) for tensor in tensors], dim=1)

    differences = stack_nodes([clean.activations[name] - corrupted.activations[name] for name in source_names])
    gradients = stack_nodes([corrupted.gradients[name] for name in port_names])
    return torch.einsum("npd,nsd->ps", gradients, differences).numpy() * EdgeGraph(model.config).edge_mask / len(pairs)


def encode_texts(model: Model, pairs: Sequence[Pair]) -> torch.Tensor:
    """Return the clean ids and the corrupted ids, [2, B, T]."""
    ids = [[model.vocabulary.encode(pair.clean), model.vocabulary.encode(pair.corrupted)] for pair in pairs]
    return torch.tensor(ids).transpose(0, 1).contiguous()


def compute_peer_metric(pairs: Sequence[Pair], logits: torch.Tensor) -> torch.Tensor:
    rows = zip(logits[:, -1], pairs, strict=True)
    return torch.stack([row[pair.positive[0]] - row[pair.negative[0]] for row, pair in rows]).sum()


def convert_peer_results(graph: EdgeGraph, results: list[Any]) -> Array:
    """Return the mean scores, [ports, sources]. TransformerLens has an edge per position, which this sums."""

    def convert_node(node: Any) -> Node:
        if node.kind in ("embed", "logits"):
            return Node("logits" if node.kind == "logits" else "decoder.embed")
        return Node(f"decoder.{node.layer}.{'ffn' if node.head is None else 'self_attn'}", node.head)

    scores = np.zeros(graph.edge_mask.shape)
    for result in results:
        for (writer, reader), score in result.edge_scores.items():
            port = Port(convert_node(reader), None if reader.head is None else reader.kind[0])
            scores[graph.port_indices[port], graph.source_indices[convert_node(writer)]] += score
    return scores / len(results)
