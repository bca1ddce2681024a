// Chooses the orientation and the level of detail at which a circuit fits its figure.

/** @import { AvailableSize } from "../../charts/marks.js" */
/** @import { CircuitNode } from "./edges.js" */
/** @import { LayeredGraph, LayoutMetrics } from "./layout.js" */
import { MIN_FIGURE_HEIGHT } from "../../charts/fit.js";
import { measureTextWidth } from "../../charts/text-metrics.js";
import { formatNodeLabel, formatShortNodeLabel } from "./edges.js";
import { measureGraph } from "./layout.js";

/**
 * `portSize` is the depth of a head's input, which has its letter if `hasPortLetters`. `lineScale` multiplies the
 * thickness of edges and the radius of their handles.
 * @typedef {{formatLabel: (node: CircuitNode) => string, fontSize: number, nodeHeight: number, padding: number,
 *   portSize: number, hasPortLetters: boolean, layerGap: number, vertexGap: number, lineScale: number}} DetailLevel
 */
/** @typedef {DetailLevel & LayoutMetrics & {isVertical: boolean}} GraphStyle */

/** @type {DetailLevel} */
const FULL = {
  formatLabel: formatNodeLabel,
  fontSize: 12,
  nodeHeight: 22,
  padding: 5,
  portSize: 14,
  hasPortLetters: true,
  layerGap: 36,
  vertexGap: 3,
  lineScale: 1,
};
/** @type {DetailLevel} */
const COMPACT = {
  ...FULL,
  formatLabel: (node) => (node.head === undefined ? formatNodeLabel(node) : formatShortNodeLabel(node)),
  layerGap: 22,
};
/** @type {DetailLevel} */
const DENSE = {
  formatLabel: formatShortNodeLabel,
  fontSize: 10.5,
  nodeHeight: 14,
  padding: 2,
  portSize: 4,
  hasPortLetters: false,
  layerGap: 10,
  vertexGap: 1.5,
  lineScale: 0.6,
};
/** @type {DetailLevel} */
const UNLABELED = {
  ...DENSE,
  formatLabel: () => "",
  nodeHeight: 8,
  padding: 3,
  portSize: 3,
  layerGap: 4,
  vertexGap: 0.8,
};

const MAX_VERTICAL_WIDTH = 430;
/** The height that a layout may reserve for the graph, on a projector or paper, and in a scrolling column. */
const [MAX_FITTED_HEIGHT, MAX_COLUMN_HEIGHT] = [260, 480];

/** Convert (main, cross) pairs to (x, y) pairs, or back. @param {{isVertical: boolean}} style @param {number[]} values */
export function orientPoints({ isVertical }, values) {
  return values.map((value, index) => (isVertical ? values[index ^ 1] : value));
}

/** @param {DetailLevel} level @param {boolean} isVertical @returns {GraphStyle} */
function createStyle(level, isVertical) {
  const { formatLabel, fontSize, nodeHeight, padding, portSize, vertexGap } = level;
  return {
    ...level,
    isVertical,
    measureVertex({ node, inputs }) {
      if (!node) return { main: 0, cross: vertexGap / 2 };
      const labelWidth = measureTextWidth(formatLabel(node), fontSize, true) + 2 * padding;
      const [main, cross] = orientPoints({ isVertical }, [labelWidth, nodeHeight]);
      return { main: main + (inputs.size ? portSize : 0), cross: Math.max(cross, inputs.size * portSize) };
    },
  };
}

/**
 * Return the most detailed style that fits `availableSize`, or else the one that exceeds it by the smallest factor.
 * @param {LayeredGraph} graph @param {AvailableSize} availableSize @returns {GraphStyle}
 */
export function chooseStyle(graph, { width, height, mustFit }) {
  // At this height, the layout is measuring how much space the figure requires.
  const isMeasuring = height <= MIN_FIGURE_HEIGHT;
  const maxHeight = mustFit ? Math.max(height, MAX_FITTED_HEIGHT) : isMeasuring ? MAX_COLUMN_HEIGHT : height;
  const orientations = !mustFit && width < MAX_VERTICAL_WIDTH ? [false, true] : [false];
  const levels = mustFit || isMeasuring ? [FULL, COMPACT, DENSE] : [FULL, COMPACT, DENSE, UNLABELED];
  const candidates = levels.flatMap((level) =>
    orientations.map((isVertical) => {
      const style = createStyle(level, isVertical);
      const { main, cross } = measureGraph(graph, style);
      const [minWidth, minHeight] = orientPoints(style, [main, cross]);
      return { style, overflowFactor: Math.max(1, minWidth / width, minHeight / maxHeight) };
    }),
  );
  return candidates.reduce((best, candidate) => (candidate.overflowFactor < best.overflowFactor ? candidate : best))
    .style;
}
