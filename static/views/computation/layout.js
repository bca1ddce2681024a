// Fits flows to the available size. Segments wrap like words, at the largest scale that fits.

/** @import { AvailableSize, Size } from "../../charts/marks.js" */
/** @import { MeasuredSegment, Metrics } from "./measure.js" */
/** @import { Segment, Stage } from "./stages/items.js" */
import { clampNumber } from "../../lib/collections.js";
import { measureSegment, roundFontSize } from "./measure.js";

/**
 * The displayed segments of a stage. A flow with `isDense` has flatter matrices and fewer token labels.
 * @typedef {{stage: Stage, segments: Segment[], isDense?: boolean}} Flow
 */
/** `wireCount` wires run below the line. @typedef {{segments: MeasuredSegment[], width: number, ascent: number, descent: number, wireCount: number}} Line */
/** @typedef {Size & {flow: Flow, metrics: Metrics, lines: Line[]}} WrappedFlow */
/** @typedef {{wrappedFlows: WrappedFlow[], size: Size, zoom: number}} FittedFlows */

export const WIRE_GAP = 4;
export const LINE_GAP = 14;
export const FLOW_GAP = 9;
/** The space at each side of a flow, for overhanging titles and the wire that returns to the next line. */
export const MARGIN = 9;
/** The width of a stage's label, which is displayed beside each of several flows. */
export const STAGE_LABEL_WIDTH = 22;
const [MIN_SCALE, MAX_SCALE, SCALE_STEP] = [0.55, 9, 1.05];
const [MIN_ZOOM, ZOOM_STEP] = [0.69, 0.05];
/** Several flows are displayed together only from this scale. */
const MIN_SHARED_SCALE = 0.62;
/** Dense flows start at the first scale, and their widths stretch up to the second. */
const [MIN_DENSE_SCALE, MAX_DENSE_SCALE] = [0.38, 1.6];
/** A layout with one more line is preferred only if its scale is larger by this factor. */
const LINE_PENALTY = 1.14;
const [MAX_STRETCH, MAX_TRUNK_STRETCH, MAX_SPACING] = [1.9, 1.5, 26];
const BISECTION_COUNT = 5;

/** @param {Flow} flow @param {Metrics} metrics @param {number} maxWidth @returns {WrappedFlow} */
function wrapFlow(flow, metrics, maxWidth) {
  /** @type {Line[]} */
  const lines = [];
  /** @type {Set<string>} */
  const wiredNames = new Set();
  flow.segments.forEach((segment, index) => {
    const isJoining = (flow.segments[index - 1]?.joinCount ?? 1) > 1;
    let line = lines.at(-1);
    let measured = measureSegment(segment, metrics, { isLineStart: !line, isJoining, wiredNames });
    if (line && line.width + measured.width > maxWidth) {
      line = undefined;
      wiredNames.clear();
      measured = measureSegment(segment, metrics, { isLineStart: true, isJoining, wiredNames });
    }
    if (!line) lines.push((line = { segments: [], width: 0, ascent: 0, descent: 0, wireCount: 0 }));
    line.segments.push(measured);
    line.width += measured.width;
    line.ascent = Math.max(line.ascent, measured.ascent);
    line.descent = Math.max(line.descent, measured.descent);
    for (const { items } of measured.lanes) {
      for (const item of items) {
        if (item && "node" in item) wiredNames.add(item.node.name);
        else if (item?.operator.operand) line.wireCount++;
      }
    }
  });
  const height = lines.reduce(
    (sum, line) => sum + line.ascent + line.descent + line.wireCount * WIRE_GAP + LINE_GAP,
    2 - LINE_GAP,
  );
  return { flow, metrics, lines, width: Math.max(...lines.map((line) => line.width)), height };
}

/** @param {WrappedFlow[]} wrappedFlows */
export function measureTotalHeight(wrappedFlows) {
  return wrappedFlows.reduce((sum, { height }) => sum + height + FLOW_GAP, -FLOW_GAP);
}

/** Return the width that the segments of each of `flowCount` flows can use. @param {number} width @param {number} flowCount */
export function getContentWidth(width, flowCount) {
  return width - 2 * MARGIN - (flowCount > 1 ? STAGE_LABEL_WIDTH : 0);
}

/** @param {Flow} flow @param {number} scale @param {number} modelWidth @returns {Metrics} */
function createMetrics({ segments, isDense = false }, scale, modelWidth) {
  const fontSize = roundFontSize(clampNumber(11 * scale ** 0.3, 10.5, 14));
  return {
    scaleX: scale,
    scaleY: scale,
    trunkStretch: 1,
    fontSize,
    spacing: 0,
    modelWidth,
    labelsEveryNode: scale >= 1.7,
    isDense,
    inlinesShapes: isDense && segments.every(({ lanes }) => lanes.length === 1),
  };
}

/**
 * Return the best uniformly scaled layout that fits `size`, or null.
 * @param {Flow[]} flows @param {Size} size @param {number} modelWidth
 */
function findUniformLayout(flows, size, modelWidth) {
  const maxWidth = getContentWidth(size.width, flows.length);
  let [best, bestScore] = /** @type {[WrappedFlow[] | null, number]} */ ([null, 0]);
  const minScale = flows[0].isDense ? MIN_DENSE_SCALE : flows.length > 1 ? MIN_SHARED_SCALE : MIN_SCALE;
  for (let scale = minScale; scale <= MAX_SCALE; scale *= SCALE_STEP) {
    const wrappedFlows = flows.map((flow) => wrapFlow(flow, createMetrics(flow, scale, modelWidth), maxWidth));
    const height = measureTotalHeight(wrappedFlows);
    // A larger scale can be less high only by rewrapping its titles, which gains little.
    if (height > 1.2 * size.height || wrappedFlows.some(({ width }) => width > maxWidth)) break;
    const score = scale / LINE_PENALTY ** wrappedFlows.flatMap(({ lines }) => lines).length;
    if (height <= size.height && score > bestScore) [best, bestScore] = [wrappedFlows, score];
  }
  return best;
}

/**
 * Stretch the matrices and then the operators into the remaining space, with the same number of lines.
 * @param {WrappedFlow[]} uniformFlows @param {Size} size
 */
function stretchLayout(uniformFlows, size) {
  const maxWidth = getContentWidth(size.width, uniformFlows.length);
  const { scaleX, isDense } = uniformFlows[0].metrics;
  const maxScale = isDense ? MAX_DENSE_SCALE : scaleX * MAX_STRETCH;
  let wrappedFlows = uniformFlows;
  /**
   * Bisect for the largest value of the metric `name`, up to `maxValue`, at which the flows at `indices` still fit.
   * @param {number[]} indices @param {"scaleX" | "scaleY" | "trunkStretch" | "spacing"} name @param {number} maxValue
   */
  function growMetric(indices, name, maxValue) {
    let [low, high] = [wrappedFlows[indices[0]].metrics[name], maxValue];
    for (let iteration = 0; iteration <= BISECTION_COUNT && low < high; iteration++) {
      const value = iteration ? (low + high) / 2 : high;
      const grown = wrappedFlows.map((wrapped, index) =>
        indices.includes(index) ? wrapFlow(wrapped.flow, { ...wrapped.metrics, [name]: value }, maxWidth) : wrapped,
      );
      const isRewrapped = grown.some(
        ({ lines, width }, index) => lines.length !== wrappedFlows[index].lines.length || width > maxWidth,
      );
      if (isRewrapped || measureTotalHeight(grown) > size.height) high = value;
      else [low, wrappedFlows] = [value, grown];
    }
  }
  const indices = [...uniformFlows.keys()];
  growMetric(indices, "scaleY", maxScale);
  for (const index of indices) {
    growMetric([index], "trunkStretch", MAX_TRUNK_STRETCH);
    growMetric([index], "scaleX", maxScale);
    growMetric([index], "spacing", MAX_SPACING);
  }
  return wrappedFlows;
}

/**
 * Lay out the first of `candidates` that fits `size`. If none does, lay out the last in a larger size of the
 * same proportions, and return the `zoom` below 1 that reduces it to `size`.
 * @param {Flow[][]} candidates @param {AvailableSize} size @param {number} modelWidth
 * @param {(flows: Flow[]) => number} getReservedWidth The width that a candidate must leave free.
 * @returns {FittedFlows}
 */
export function fitFlows(candidates, size, modelWidth, getReservedWidth) {
  // With `mustFit`, the caller gives a larger drawing more space.
  for (let zoom = 1; zoom >= (size.mustFit ? 1 : MIN_ZOOM); zoom -= ZOOM_STEP) {
    for (const flows of zoom < 1 ? candidates.slice(-1) : candidates) {
      if (flows[0].isDense && size.mustFit) continue;
      const zoomedSize = { width: (size.width - getReservedWidth(flows)) / zoom, height: size.height / zoom };
      const layout = findUniformLayout(flows, zoomedSize, modelWidth);
      if (layout) return { wrappedFlows: stretchLayout(layout, zoomedSize), size: zoomedSize, zoom };
    }
  }
  // Smaller text would be illegible, so this drawing exceeds `size`.
  const flows = candidates[candidates.length - 1];
  const width = size.width - getReservedWidth(flows);
  const wrappedFlows = flows.map((flow) =>
    wrapFlow(flow, createMetrics(flow, MIN_SCALE, modelWidth), getContentWidth(width, 1)),
  );
  return { wrappedFlows, size: { width, height: size.height }, zoom: 1 };
}
