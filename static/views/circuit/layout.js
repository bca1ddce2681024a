// A layered (Sugiyama) layout of a circuit. Layers follow the main axis, and a layer's vertices the cross axis.
// An edge that skips layers passes through a dummy vertex in each, so it crosses no node. The edges of one source share
// their dummy vertices, which keeps a circuit of hundreds of edges legible.

/** @import { CircuitEdge, CircuitNode } from "./edges.js" */
import { clampNumber, createRange, sumValues } from "../../lib/collections.js";
import { getNodeId } from "./edges.js";

/**
 * A dummy vertex has no `node`. `inputs` are the head inputs that have an edge.
 * @typedef {{node?: CircuitNode, inputs: Set<string>, layerIndex: number, predecessors: Vertex[],
 *   successors: Vertex[]}} Vertex
 */
/** `vertices` has one vertex per layer, from the source to the target. @typedef {{edge: CircuitEdge, vertices: Vertex[]}} Route */
/** @typedef {{layers: Vertex[][], routes: Route[]}} LayeredGraph */
/** @typedef {{main: number, cross: number}} AxisSize */
/** The gaps are minimums. @typedef {{measureVertex: (vertex: Vertex) => AxisSize, layerGap: number, vertexGap: number}} LayoutMetrics */
/** `start` and `end` are on the main axis, and `center` and `size` on the cross axis. @typedef {{start: number, end: number, center: number, size: number}} Placement */

const [MAX_LAYER_GAP, MAX_VERTEX_GAP] = [170, 56];
const MARGIN = 4;
const MAX_LAYER_NODE_COUNT = 4;
/** Odd, so that the last sweep runs forward and straightens the dummy vertices. */
const SWEEP_COUNT = 9;

/**
 * Return a function from a node id to its layer index. A node lies one layer after its latest source. If that layer has more
 * than `MAX_LAYER_NODE_COUNT` nodes, the node moves to the least populated layer that precedes its targets.
 * @param {CircuitEdge[]} edges
 */
function assignLayers(edges) {
  const links = edges.map(({ source, target }) => ({ sourceId: getNodeId(source), targetId: getNodeId(target) }));
  /** In topological order. @type {Map<string, number>} */
  const layerIndices = new Map();
  /** @param {string} id @returns {number} */
  const getLayerIndex = (id) => {
    const sourceIds = links.filter(({ targetId }) => targetId === id).map(({ sourceId }) => sourceId);
    const index = layerIndices.get(id) ?? Math.max(-1, ...sourceIds.map(getLayerIndex)) + 1;
    layerIndices.set(id, index);
    return index;
  };
  const nodeCounts = createRange(Math.max(...links.map(({ targetId }) => getLayerIndex(targetId))) + 1).map(() => 0);
  for (const index of layerIndices.values()) nodeCounts[index] += 1;
  for (const [id, index] of [...layerIndices].reverse()) {
    if (nodeCounts[index] <= MAX_LAYER_NODE_COUNT) continue;
    const targetIds = links.filter(({ sourceId }) => sourceId === id).map(({ targetId }) => targetId);
    nodeCounts[index] -= 1;
    const candidateCounts = nodeCounts.slice(index, Math.min(...targetIds.map(getLayerIndex)));
    const newIndex = index + candidateCounts.lastIndexOf(Math.min(...candidateCounts));
    nodeCounts[newIndex] += 1;
    layerIndices.set(id, newIndex);
  }
  return getLayerIndex;
}

/** @param {CircuitEdge[]} edges @returns {LayeredGraph} */
export function buildLayeredGraph(edges) {
  const getLayerIndex = assignLayers(edges);
  /** @type {Vertex[][]} */
  const layers = [];
  /** By node id: its vertex, then its dummy vertices. @type {Map<string, Vertex[]>} */
  const chains = new Map();

  /** @param {number} layerIndex @param {CircuitNode} [node] */
  function addVertex(layerIndex, node) {
    /** @type {Vertex} */
    const vertex = { node, layerIndex, inputs: new Set(), predecessors: [], successors: [] };
    (layers[layerIndex] ??= []).push(vertex);
    return vertex;
  }

  /** @param {CircuitNode} node @returns {Vertex[]} */
  function getChain(node) {
    const id = getNodeId(node);
    let chain = chains.get(id);
    if (!chain) chains.set(id, (chain = [addVertex(getLayerIndex(id), node)]));
    return chain;
  }

  const routes = edges.map((edge) => {
    const [chain, [target]] = [getChain(edge.source), getChain(edge.target)];
    const span = target.layerIndex - chain[0].layerIndex;
    while (chain.length < span) chain.push(addVertex(chain[0].layerIndex + chain.length));
    if (edge.input) target.inputs.add(edge.input);
    const vertices = [...chain.slice(0, span), target];
    vertices.slice(1).forEach((vertex, index) => {
      if (vertex.predecessors.includes(vertices[index])) return;
      vertex.predecessors.push(vertices[index]);
      vertices[index].successors.push(vertex);
    });
    return { edge, vertices };
  });
  return { layers, routes };
}

/**
 * Return the centers nearest to `targets` that keep their order, stay `gap` apart and lie within `extent`.
 * This is isotonic regression by pooling adjacent violators.
 * @param {number[]} targets @param {number[]} sizes @param {number} gap @param {number} extent
 */
function separateCenters(targets, sizes, gap, extent) {
  let length = -gap;
  const offsets = sizes.map((size) => (length += gap + size) - size / 2);
  /** @type {{mean: number, count: number}[]} */
  const pools = [];
  targets.forEach((target, index) => {
    let pool = { mean: target - offsets[index], count: 1 };
    while (pools.length && pools[pools.length - 1].mean > pool.mean) {
      const [{ mean, count }] = pools.splice(-1);
      pool = { mean: (mean * count + pool.mean * pool.count) / (count + pool.count), count: count + pool.count };
    }
    pools.push(pool);
  });
  return pools
    .flatMap(({ mean, count }) => createRange(count).map(() => clampNumber(mean, 0, extent - length)))
    .map((shift, index) => shift + offsets[index]);
}

/**
 * Order and position each layer at the barycenters of its neighbors, in alternating sweeps.
 * @param {Vertex[][]} layers @param {(vertex: Vertex) => number} getSize @param {number} minGap @param {number} extent
 */
function computeCenters(layers, getSize, minGap, extent) {
  const centers = new Map(layers.flat().map((vertex) => [vertex, extent / 2]));
  const getCenter = (/** @type {Vertex} */ vertex) => centers.get(vertex) ?? 0;
  for (const sweepIndex of createRange(SWEEP_COUNT)) {
    const isForward = sweepIndex % 2 === 0;
    for (const layer of isForward ? layers : layers.toReversed()) {
      const entries = layer
        .map((vertex) => {
          const neighbors = isForward ? vertex.predecessors : vertex.successors;
          const target = neighbors.length ? sumValues(neighbors.map(getCenter)) / neighbors.length : extent / 2;
          return { vertex, target };
        })
        .sort((a, b) => a.target - b.target || getCenter(a.vertex) - getCenter(b.vertex));
      const sizes = entries.map(({ vertex }) => getSize(vertex));
      const gap = clampNumber((extent - sumValues(sizes)) / layer.length, minGap, MAX_VERTEX_GAP);
      const targets = entries.map(({ target }) => target);
      separateCenters(targets, sizes, gap, extent).forEach((center, index) =>
        centers.set(entries[index].vertex, center),
      );
    }
  }
  return getCenter;
}

/** @param {Vertex[]} layer @param {LayoutMetrics} metrics */
function measureLayer(layer, { measureVertex, vertexGap }) {
  const sizes = layer.map(measureVertex);
  return {
    main: Math.max(...sizes.map(({ main }) => main)),
    cross: sumValues(sizes.map(({ cross }) => cross + vertexGap)),
  };
}

/**
 * Return the size of the most compact layout.
 * @param {LayeredGraph} graph @param {LayoutMetrics} metrics @returns {AxisSize}
 */
export function measureGraph({ layers }, metrics) {
  const sizes = layers.map((layer) => measureLayer(layer, metrics));
  return {
    main: sumValues(sizes.map(({ main }) => main + metrics.layerGap)) - metrics.layerGap + 2 * MARGIN,
    cross: Math.max(...sizes.map(({ cross }) => cross)) + 2 * MARGIN,
  };
}

/**
 * Lay out `graph` in `size`, which is at least `measureGraph`'s. Every vertex spans its layer on the main axis.
 * @param {LayeredGraph} graph @param {LayoutMetrics} metrics @param {AxisSize} size
 * @returns {(vertex: Vertex) => Placement}
 */
export function placeVertices({ layers }, metrics, size) {
  const depths = layers.map((layer) => measureLayer(layer, metrics).main);
  const freeLength = size.main - 2 * MARGIN - sumValues(depths);
  const gap = Math.min(MAX_LAYER_GAP, freeLength / (layers.length - 1));
  const firstStart = MARGIN + (freeLength - gap * (layers.length - 1)) / 2;
  const starts = depths.map((depth, index) => firstStart + index * gap + sumValues(depths.slice(0, index)));
  const sizes = new Map(layers.flat().map((vertex) => [vertex, metrics.measureVertex(vertex).cross]));
  const getSize = (/** @type {Vertex} */ vertex) => sizes.get(vertex) ?? 0;
  const getCenter = computeCenters(layers, getSize, metrics.vertexGap, size.cross - 2 * MARGIN);
  return (vertex) => ({
    start: starts[vertex.layerIndex],
    end: starts[vertex.layerIndex] + depths[vertex.layerIndex],
    center: MARGIN + getCenter(vertex),
    size: getSize(vertex),
  });
}
