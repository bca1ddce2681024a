import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from streamglass.model.analysis.circuits.graph import Edge, EdgeGraph, Node, Port
from streamglass.model.analysis.circuits.selection import MAX_CURVE_POINT_COUNT, choose_curve_sizes, select_edges
from tests.support.random_models import build_small_config


def list_reachable_nodes(start, links):
    reached = {start}
    while new_nodes := {head for tail, head in links if tail in reached} - reached:
        reached |= new_nodes
    return reached


def test_gpt2_graph_has_published_edge_count():
    assert EdgeGraph(build_small_config(decoder_blocks=12, heads=12)).edge_count == 32_491


@given(st.booleans(), st.integers(0, 99), st.integers(1, 90))
def test_each_curve_prefix_connects_embedding_to_logits(parallel_blocks, seed, edge_count):
    graph = EdgeGraph(build_small_config(parallel_blocks=parallel_blocks, decoder_blocks=3))
    selection = select_edges(graph, np.random.default_rng(seed).normal(size=graph.edge_mask.shape), edge_count)
    sizes = choose_curve_sizes(selection.connected_sizes)
    assert edge_count - (edge_count < 12) <= len(set(selection.edges)) == sizes[-1] <= edge_count
    assert len(sizes) <= MAX_CURVE_POINT_COUNT
    assert all(graph.edge_mask[edge] for edge in selection.edges)
    for size in sizes:
        links = [(graph.sources[source], graph.ports[port].node) for port, source in selection.edges[:size]]
        nodes = {node for link in links for node in link}
        assert list_reachable_nodes(Node("decoder.embed"), links) == nodes
        assert list_reachable_nodes(Node("logits"), [link[::-1] for link in links]) == nodes


def test_largest_absolute_score_is_selected_first_with_its_strongest_path():
    graph = EdgeGraph(build_small_config())
    embedding, ffn, head = Node("decoder.embed"), Node("decoder.0.ffn"), Node("decoder.1.self_attn", 1)
    scored_edges = [  # in the expected order
        (head, Port(Node("logits")), 2),
        (ffn, Port(head, "k"), -9),
        (embedding, Port(ffn), 1),
        (embedding, Port(head, "v"), 5),
    ]
    edges = [Edge(graph.port_indices[port], graph.source_indices[source]) for source, port, _ in scored_edges]
    scores = np.zeros(graph.edge_mask.shape)
    for edge, (_, _, score) in zip(edges, scored_edges, strict=True):
        scores[edge] = score
    selection = select_edges(graph, scores, 4)
    assert (selection.edges, selection.connected_sizes) == (edges, [3, 4])
