// The circuit as a graph. It runs from left to right, or downward on a narrow screen.

/** @import { AvailableSize, Drawing, Figure, LegendItem, Mark } from "../../charts/marks.js" */
/** @import { CircuitEdge, CircuitNode } from "./edges.js" */
/** @import { GraphStyle } from "./graph-style.js" */
/** @import { LayeredGraph, Placement, Route, Vertex } from "./layout.js" */
import { createBox, createLine, createOutline, createText } from "../../charts/marks.js";
import { _ } from "../../lib/i18n.js";
import { formatNumber } from "../../lib/number-format.js";
import { capitalizeText } from "../../lib/text-format.js";
import { getKindColor, parseSublayerName } from "../../state/sublayers.js";
import {
  HEAD_INPUTS,
  formatEdgeLabel,
  formatNodeLabel,
  formatShortNodeLabel,
  getEdgeId,
  getNodeId,
  getNodeSelection,
} from "./edges.js";
import { chooseStyle, orientPoints } from "./graph-style.js";
import { placeHandles } from "./handles.js";
import { buildLayeredGraph, measureGraph, placeVertices } from "./layout.js";

/**
 * @typedef {object} CircuitGraph
 * @property {CircuitEdge[]} edges
 * @property {CircuitEdge} [selectedEdge]
 * @property {CircuitNode} [selectedNode]
 * @property {(edge: CircuitEdge) => void} onSelectEdge
 * @property {(node: CircuitNode) => void} onSelectNode
 */
/** @typedef {GraphStyle & {getPlacement: (vertex: Vertex) => Placement}} GraphLayout */

const PORT_LABEL_SIZE = 10.5;
const [MIN_THICKNESS, MAX_THICKNESS] = [0.6, 4.5];
/** A handle's radius exceeds half of its edge's thickness by this much. */
const HANDLE_MARGIN = 3;
const [NEUTRAL_COLOR, DIMMED_INTENSITY] = ["embedding", 0.3];

/** @param {GraphStyle} style @param {Placement} placement */
function orientRect(style, { start, end, center, size }) {
  const [x, y, width, height] = orientPoints(style, [start, center - size / 2, end - start, size]);
  return { x, y, width, height };
}

/** Return the placement of each head input of `vertex`. @param {GraphLayout} layout @param {Vertex} vertex */
function placePorts({ getPlacement, portSize }, vertex) {
  const { start, center, size: nodeSize } = getPlacement(vertex);
  const size = nodeSize / vertex.inputs.size;
  return Object.entries(HEAD_INPUTS)
    .filter(([input]) => vertex.inputs.has(input))
    .map(([input, port], index) => ({
      ...port,
      input,
      placement: { start, end: start + portSize, center: center - nodeSize / 2 + (index + 0.5) * size, size },
    }));
}

/**
 * Return the control points of the Bézier curve from `source` to `target`, or to its port for `input`.
 * @param {GraphLayout} layout @param {Vertex} source @param {Vertex} target @param {string | null} [input]
 */
function computeCurve(layout, source, target, input) {
  const from = layout.getPlacement(source);
  const to = placePorts(layout, target).find((port) => port.input === input)?.placement ?? layout.getPlacement(target);
  const middle = (from.end + to.start) / 2;
  return orientPoints(layout, [from.end, from.center, middle, from.center, middle, to.center, to.start, to.center]);
}

/**
 * Draw each edge's last segment in its own style, and each shared segment in that of its strongest edge.
 * @param {CircuitGraph} circuit @param {Route[]} routes @param {GraphLayout} layout @returns {Mark[]}
 */
function drawEdges({ selectedEdge, selectedNode, onSelectEdge }, routes, layout) {
  const maxScore = Math.max(...routes.map(({ edge }) => Math.abs(edge.score))) || 1;
  const [maxThickness, handleMargin] = [MAX_THICKNESS * layout.lineScale, HANDLE_MARGIN * layout.lineScale];
  const touchesSelectedNode = (/** @type {CircuitEdge} */ { source, target }) =>
    [source, target].map(getNodeId).includes(getNodeId(selectedNode));
  const isDimmed = (/** @type {CircuitEdge} */ edge) =>
    edge !== selectedEdge && (selectedNode ? !touchesSelectedNode(edge) : selectedEdge !== undefined);
  // The order does not depend on `selectedEdge`, so a handle stays under the pointer when it is picked.
  const rankedRoutes = routes.toSorted(
    ({ edge: a }, { edge: b }) =>
      Number(touchesSelectedNode(b)) - Number(touchesSelectedNode(a)) || Math.abs(b.score) - Math.abs(a.score),
  );
  const curves = rankedRoutes.map(({ edge, vertices }) =>
    computeCurve(layout, vertices[vertices.length - 2], vertices[vertices.length - 1], edge.input),
  );
  const handles = placeHandles(curves, maxThickness + 2 * handleMargin + 1);

  /** @type {Set<Vertex>} */
  const drawnDummies = new Set();
  const drawings = rankedRoutes
    .map((route, index) => ({ ...route, curve: curves[index], ...handles[index] }))
    .sort((a, b) => Number(isDimmed(a.edge)) - Number(isDimmed(b.edge)))
    .map(({ edge, vertices, curve, x, y, isVisible, targetSize }) => {
      const thickness = MIN_THICKNESS + (maxThickness - MIN_THICKNESS) * Math.sqrt(Math.abs(edge.score) / maxScore);
      const intensity = isDimmed(edge) ? DIMMED_INTENSITY : 1;
      /** @type {[string, number][]} */
      const [color, sharedColor] = [
        [edge.input ? HEAD_INPUTS[edge.input].color : NEUTRAL_COLOR, intensity],
        [NEUTRAL_COLOR, intensity],
      ];
      const sharedLines = vertices.slice(1, -1).flatMap((dummy, index) => {
        if (drawnDummies.has(dummy)) return [];
        drawnDummies.add(dummy);
        const { start, end, center } = layout.getPlacement(dummy);
        return [
          createLine(computeCurve(layout, vertices[index], dummy), sharedColor, { thickness, curved: true }),
          createLine(orientPoints(layout, [start, center, end, center]), sharedColor, { thickness }),
        ];
      });
      const radius = thickness / 2 + handleMargin;
      const handle = { x: x - radius, y: y - radius, width: 2 * radius, height: 2 * radius };
      const target = {
        id: getEdgeId(edge),
        getTooltip: () =>
          `${capitalizeText(formatEdgeLabel(edge))}\n${_("estimated effect {value}", { value: formatNumber(edge.score) })}`,
        onActivate: () => onSelectEdge(edge),
      };
      const dot = createBox(handle.x, handle.y, handle.width, handle.height, {
        radius,
        fill: edge.score < 0 ? "surface" : color,
        stroke: edge.score < 0 ? color : "surface",
        thickness: (edge.score < 0 ? 1.6 : 1) * layout.lineScale,
      });
      return {
        lines: [...sharedLines, createLine(curve, color, { thickness, curved: true })],
        dots: edge === selectedEdge ? [dot, { ...createOutline(handle), radius: radius + 1 }] : isVisible ? [dot] : [],
        isVisible,
        targetBox: createBox(x - targetSize / 2, y - targetSize / 2, targetSize, targetSize, { target }),
      };
    })
    .reverse(); // The strongest edge is on top.
  return [
    ...drawings.flatMap(({ lines }) => lines),
    ...drawings.flatMap(({ dots }) => dots),
    ...drawings.toSorted((a, b) => Number(a.isVisible) - Number(b.isVisible)).map(({ targetBox }) => targetBox),
  ];
}

/** @param {CircuitGraph} circuit @param {Vertex} vertex @param {GraphLayout} layout @returns {Mark[]} */
function drawNode({ selectedNode, onSelectNode }, vertex, layout) {
  const { node } = vertex;
  if (!node) return [];
  const placement = layout.getPlacement(vertex);
  const { x, y, width, height } = orientRect(layout, placement);
  const color = getKindColor(parseSublayerName(getNodeSelection(node).station).kind);
  const ports = placePorts(layout, vertex).flatMap(({ letter, color: portColor, placement: portPlacement }) => {
    const rect = orientRect(layout, portPlacement);
    const style = { align: /** @type {const} */ ("center"), size: PORT_LABEL_SIZE, bold: true, fill: "surface" };
    const box = createBox(rect.x, rect.y, rect.width, rect.height, { fill: portColor, radius: layout.portSize / 5 });
    if (!layout.hasPortLetters) return [box];
    return [box, createText(rect.x + rect.width / 2, rect.y + rect.height / 2 + 0.5, letter, style)];
  });
  const labelMain = (placement.start + (ports.length ? layout.portSize : 0) + placement.end) / 2;
  const label = layout.formatLabel(node);
  const [labelX, labelY] = orientPoints(layout, [labelMain, placement.center]);
  const target = {
    id: getNodeId(node),
    getTooltip: () => capitalizeText(formatNodeLabel(node)),
    onActivate: () => onSelectNode(node),
  };
  return [
    createBox(x, y, width, height, { fill: [color, 0.14], stroke: color, radius: layout.padding - 1, target }),
    ...ports,
    ...(label ? [createText(labelX, labelY + 0.5, label, { align: "center", size: layout.fontSize, bold: true })] : []),
    ...(selectedNode && target.id === getNodeId(selectedNode) ? [createOutline({ x, y, width, height })] : []),
  ];
}

/** @param {CircuitGraph} circuit @param {LayeredGraph} graph @param {AvailableSize} availableSize @returns {Drawing} */
function drawGraph(circuit, graph, availableSize) {
  const style = chooseStyle(graph, availableSize);
  const minSize = measureGraph(graph, style);
  const [availableMain, availableCross] = orientPoints(style, [availableSize.width, availableSize.height]);
  const size = { main: Math.max(minSize.main, availableMain), cross: Math.max(minSize.cross, availableCross) };
  const layout = { ...style, getPlacement: placeVertices(graph, style, size) };
  const [width, height] = orientPoints(style, [size.main, size.cross]);
  const nodeMarks = graph.layers.flat().flatMap((vertex) => drawNode(circuit, vertex, layout));
  const marks = [...drawEdges(circuit, graph.routes, layout), ...nodeMarks];
  return { width, height, marks, legend: createLegend(circuit.edges, style.formatLabel) };
}

/**
 * The legend explains one head's and one FFN's label, if `formatLabel` abbreviates them.
 * @param {CircuitEdge[]} edges @param {GraphStyle["formatLabel"]} formatLabel @returns {LegendItem[]}
 */
function createLegend(edges, formatLabel) {
  /** @type {LegendItem[]} */
  const legend = [
    ...Object.values(HEAD_INPUTS).map(({ label, color }) => ({ label, color })),
    { label: _("thicker: larger effect"), color: NEUTRAL_COLOR, shape: "line" },
  ];
  if (edges.some(({ score }) => score < 0)) legend.push({ label: _("hinders"), color: NEUTRAL_COLOR, shape: "ring" });
  const nodes = edges.map(({ source }) => ({ node: source, ...parseSublayerName(source.name) }));
  const heads = nodes.filter(({ node }) => node.head !== undefined);
  // A label such as 9.9 would not show which number is the block.
  const examples = [
    heads.find(({ node, block }) => node.head !== block) ?? heads[0],
    nodes.find(({ kind }) => kind === "ffn"),
  ];
  for (const { node, block, kind } of examples.filter((example) => example !== undefined)) {
    const name = formatShortNodeLabel(node);
    const value =
      node.head === undefined ? formatNodeLabel(node) : _("block {block}, head {head}", { block, head: node.head });
    if (formatLabel(node) === name)
      legend.push({ label: _("{name}: {value}", { name, value }), color: [getKindColor(kind), 0.4] });
  }
  return legend;
}

/** @param {CircuitGraph} circuit @returns {Figure} */
export function createGraphFigure(circuit) {
  const { edges } = circuit;
  const graph = buildLayeredGraph(edges);
  return {
    name: _("The circuit"),
    fill: true,
    legend: createLegend(edges, formatShortNodeLabel),
    drawFigure: (availableSize) => drawGraph(circuit, graph, availableSize),
    getTable: () => ({
      columns: [_("from"), _("to"), _("input"), _("estimated effect")],
      rows: edges.map(({ source, target, input, score }) => [
        formatNodeLabel(source),
        formatNodeLabel(target),
        input && HEAD_INPUTS[input].letter,
        score,
      ]),
    }),
  };
}
