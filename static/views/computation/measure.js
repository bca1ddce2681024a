// The sizes of matrices, operators and segments. Matrices scale with the available size, and text stays legible.

/** @import { FlowItem, MatrixNode, Operator, Segment } from "./stages/items.js" */
import { measureTextWidth, splitIntoTwoLines } from "../../charts/text-metrics.js";
import { clampNumber } from "../../lib/collections.js";
import { formatToken } from "../../lib/text-format.js";
import { isMatrixNode } from "./stages/items.js";

/**
 * `scaleX` and `scaleY` multiply the matrices' base sizes, and `trunkStretch` the heights outside parallel lanes.
 * `spacing` widens each operator. `modelWidth` is the column count that has the base width. With `labelsEveryNode`,
 * token labels are not limited to the start of a line. `isDense` reserves no height for token labels, and with
 * `inlinesShapes` each shape follows its title.
 * @typedef {{scaleX: number, scaleY: number, trunkStretch: number, fontSize: number, spacing: number, modelWidth: number,
 *   labelsEveryNode: boolean, isDense: boolean, inlinesShapes: boolean}} Metrics
 */

/** `ascent` and `descent` are the extents above and below the axis of the lane. @typedef {{width: number, ascent: number, descent: number}} Extent */

/**
 * `gutter` is the width of the row labels. With `hasInlineShape`, the shape follows the title on its line.
 * @typedef {Extent & {node: MatrixNode, matrixWidth: number, matrixHeight: number, gutter: number, titleLines: string[],
 *   hasInlineShape: boolean, columnLabels: "none" | "horizontal" | "rotated"}} MeasuredNode
 */

/** With `isJunction`, the symbol is drawn in a circle on an arrow. @typedef {Extent & {operator: Operator, isJunction: boolean}} MeasuredOperator */
/** @typedef {Omit<Extent, "width"> & {items: (MeasuredNode | MeasuredOperator | null)[]}} MeasuredLane */
/** @typedef {Extent & {lanes: MeasuredLane[], columnWidths: number[], joinCount: number}} MeasuredSegment */

export const LANE_GAP = 3;
export const BRANCH_WIDTH = 11;
export const STACK_OFFSET = 5;
export const MIN_LABELED_ROW_HEIGHT = 8.5;
const MAX_ALWAYS_LABELED_ROW_COUNT = 5;
const MAX_ALWAYS_NUMBERED_COUNT = 6;
const MIN_NUMBER_CELL_WIDTH = 22.5;
export const MAX_TOKEN_LABEL_WIDTH = 110;
/** A title may extend this far over the operator on each side. */
const TITLE_OVERHANG = 5;

/** @type {WeakMap<object, number>} */
const tokenListWidths = new WeakMap();

/** @param {{text: string}[]} tokens @param {number} size */
function measureWidestToken(tokens, size) {
  const width =
    tokenListWidths.get(tokens) ?? Math.max(0, ...tokens.map((token) => measureTextWidth(formatToken(token), 1, true)));
  tokenListWidths.set(tokens, width);
  return Math.min(MAX_TOKEN_LABEL_WIDTH, width * size);
}

/** @type {Map<string, string[]>} */
const splitTitles = new Map();

/** @param {string} title */
function splitTitle(title) {
  const lines = splitTitles.get(title) ?? splitIntoTwoLines(title).filter(Boolean);
  splitTitles.set(title, lines);
  return lines;
}

/** @param {string[]} lines @param {number} size @param {boolean} [bold] */
function measureWidestLine(lines, size, bold) {
  let width = 0;
  for (const line of lines) width = Math.max(width, measureTextWidth(line, size, bold));
  return width;
}

/** @param {MatrixNode} node */
export function formatNodeShape({ shape, style }) {
  return style === "ranking" ? "" : shape.join("×");
}

/** @type {WeakMap<MatrixNode, {subscript: number, shape: number}>} */
const annotationWidths = new WeakMap();

/** Return the widths of the subscript and the shape of `node` at font size 1. @param {MatrixNode} node */
function measureAnnotations(node) {
  let widths = annotationWidths.get(node);
  if (!widths) {
    widths = {
      subscript: measureTextWidth(node.subscript ?? "", 1, true),
      shape: measureTextWidth(formatNodeShape(node), 1),
    };
    annotationWidths.set(node, widths);
  }
  return widths;
}

/** Round `size` down to half a unit, so that similar matrices have labels of one size. @param {number} size */
export function roundFontSize(size) {
  return Math.floor(size * 2) / 2;
}

/** Return the font size of the row labels. @param {number} rowHeight @param {number} fontSize */
export function getRowLabelSize(rowHeight, fontSize) {
  return rowHeight < MIN_LABELED_ROW_HEIGHT ? fontSize - 1 : Math.min(fontSize, roundFontSize(rowHeight + 0.5));
}

/**
 * Return the width and height at scale 1. They grow slowly with the shape, so that 24 and 50,257 columns both fit.
 * @param {MatrixNode} node @param {number} modelWidth @param {boolean} isInLane
 */
function getBaseSize({ kind, style, shape: [rowCount, columnCount], isTransposed }, modelWidth, isInLane) {
  const scaleDimension = (/** @type {number} */ count, /** @type {number} */ size, /** @type {number} */ exponent) =>
    size * (count / modelWidth) ** exponent;
  const tokenExtent = (/** @type {number} */ count) => clampNumber(9 * count, 18, isInLane ? 36 : 46);
  if (style === "ranking") return [72, 14 * rowCount];
  if (style === "attention")
    return [clampNumber(27 * columnCount, 40, 136), clampNumber(18 * rowCount, 26, rowCount > 9 ? 116 : 92)];
  if (kind === "weight")
    return [
      clampNumber(scaleDimension(columnCount, 56, 0.45), 26, 110),
      Math.min(isInLane ? 36 : 54, Math.max(22, scaleDimension(rowCount, 48, 0.3))),
    ];
  if (isTransposed) return [tokenExtent(columnCount), 56];
  return [clampNumber(scaleDimension(columnCount, 66, 0.33), isInLane ? 58 : 40, 116), tokenExtent(rowCount)];
}

/**
 * @param {MatrixNode} node @param {Metrics} metrics @param {boolean} isInLane @param {boolean} hasRowLabels
 * @returns {MeasuredNode}
 */
function measureNode(node, metrics, isInLane, hasRowLabels) {
  const { scaleX, scaleY, trunkStretch, fontSize, modelWidth, isDense, inlinesShapes } = metrics;
  const [baseWidth, baseHeight] = getBaseSize(node, modelWidth, isInLane);
  const [rowCount, columnCount] = node.shape;
  const isRanking = node.style === "ranking";
  const hasNumbers = node.style === "attention" && Math.max(rowCount, columnCount) <= MAX_ALWAYS_NUMBERED_COUNT;
  const minWidth = isRanking ? 56 : hasNumbers ? MIN_NUMBER_CELL_WIDTH * columnCount : 0;
  const matrixWidth = clampNumber(baseWidth * scaleX, minWidth, isRanking ? 260 : Infinity);
  const scaledHeight = baseHeight * scaleY * (isInLane || node.style ? 1 : trunkStretch);
  const isShortText = node.rowTokens && !isInLane && !inlinesShapes && rowCount <= MAX_ALWAYS_LABELED_ROW_COUNT;
  const minHeight = isRanking || hasNumbers ? 12 * rowCount : isShortText ? MIN_LABELED_ROW_HEIGHT * rowCount : 0;
  const matrixHeight = clampNumber(scaledHeight, minHeight, isRanking ? 36 * rowCount : Infinity);
  const lineHeight = fontSize + 2;
  const labelSize = getRowLabelSize(matrixHeight / rowCount, fontSize);
  const gutter = node.rowTokens && hasRowLabels ? measureWidestToken(node.rowTokens, labelSize) + 6 : 0;

  const cellWidth = matrixWidth / columnCount;
  // Labels rotated by 45° are `cellWidth` / √2 apart, which must be at least their line height.
  const minLabeledCellWidth = Math.max(12, fontSize * Math.SQRT2);
  const columnLabelWidth =
    node.columnTokens && !isDense && cellWidth >= minLabeledCellWidth
      ? measureWidestToken(node.columnTokens, fontSize - 1.5)
      : 0;
  const columnLabels = !columnLabelWidth ? "none" : columnLabelWidth + 2 <= cellWidth ? "horizontal" : "rotated";
  const hasInlineShape =
    isInLane || inlinesShapes || (isDense && node.style === "attention") || columnLabels !== "none";
  const annotations = measureAnnotations(node);
  const annotationWidth =
    annotations.subscript * (fontSize - 1.5) + (hasInlineShape ? annotations.shape * (fontSize - 1.5) + 4 : 0);
  let titleLines = [node.title];
  let titleWidth = measureTextWidth(node.title, fontSize, true) + annotationWidth;
  if (!hasInlineShape && titleWidth > matrixWidth + 2 * TITLE_OVERHANG + 8) {
    titleLines = splitTitle(node.title);
    titleWidth = measureWidestLine(titleLines, fontSize, true) + annotationWidth;
  }
  const stackOffset = node.isStacked ? STACK_OFFSET : 0;
  const columnLabelHeight =
    columnLabels === "none" ? 0 : columnLabels === "horizontal" ? lineHeight : columnLabelWidth * Math.SQRT1_2 + 9;
  return {
    node,
    matrixWidth,
    matrixHeight,
    gutter,
    titleLines,
    hasInlineShape,
    columnLabels,
    width: gutter + Math.max(matrixWidth + stackOffset, titleWidth - 2 * TITLE_OVERHANG),
    ascent: matrixHeight / 2 + stackOffset + titleLines.length * lineHeight + 1,
    descent: matrixHeight / 2 + (hasInlineShape ? columnLabelHeight : lineHeight),
  };
}

/** @param {Operator} operator @param {Metrics} metrics @param {boolean} isJunction @returns {MeasuredOperator} */
function measureOperator(operator, { fontSize, spacing }, isJunction) {
  const labelLines = operator.label ? operator.label.split("\n") : [];
  const texts = operator.maskBlock ? [...labelLines, operator.maskLabel ?? ""] : labelLines;
  const symbolWidth = isJunction ? 3.4 * fontSize : operator.symbol === "→" ? 2 * fontSize : 1.5 * fontSize;
  const width = Math.max(symbolWidth, texts.length && measureWidestLine(texts, fontSize - 1) + 2 * TITLE_OVERHANG + 3);
  const extent = operator.maskBlock ? 28 + fontSize : fontSize + 4;
  return { operator, isJunction, width: width + spacing, ascent: extent, descent: fontSize + 4 };
}

/**
 * `wiredNames` are the matrices that are already on the line, and `isJoining` means that several lanes lead here.
 * @typedef {{isLineStart: boolean, isJoining: boolean, wiredNames: Set<string>}} SegmentPlacement
 */

/**
 * One layout measures each lane about 100 times, so this function avoids intermediate arrays.
 * @param {FlowItem[]} lane @param {Metrics} metrics @param {boolean} isInLane @param {SegmentPlacement} placement
 * @returns {MeasuredLane}
 */
function measureLane(lane, metrics, isInLane, { isLineStart, isJoining, wiredNames }) {
  /** @type {MeasuredLane["items"]} */
  const items = [];
  /** @type {MatrixNode | undefined} */
  let firstTensor;
  /** @param {FlowItem} item */
  function addItem(item) {
    if (!item) items.push(null);
    else if (isMatrixNode(item)) {
      if (item.rowTokens) firstTensor ??= item;
      const hasRowLabels =
        metrics.labelsEveryNode ||
        item.style === "ranking" ||
        item.name.endsWith(".pattern") ||
        (isLineStart && !isInLane && item === firstTensor);
      const measured = measureNode(item, metrics, isInLane, hasRowLabels);
      // No operator precedes the first item of a lane, so its title has nothing to extend over.
      if (isInLane && !items.length) measured.width += 2 * TITLE_OVERHANG;
      items.push(measured);
    } else if (item.operand && !wiredNames.has(item.operand.name)) {
      addItem({ symbol: item.symbol });
      addItem(item.operand);
      addItem({ symbol: "=" });
    } else {
      const isJunction = Boolean(item.operand) || (isJoining && !items.length && item.symbol !== "→");
      items.push(measureOperator(item, metrics, isJunction));
    }
  }
  lane.forEach(addItem);
  const measuredLane = { items, ascent: -Infinity, descent: -Infinity };
  for (const item of items) {
    // An operator's label lies beside the matrices, so it does not separate lanes.
    if (!item || (isInLane && !("node" in item))) continue;
    measuredLane.ascent = Math.max(measuredLane.ascent, item.ascent);
    measuredLane.descent = Math.max(measuredLane.descent, item.descent);
  }
  return measuredLane;
}

/** @param {Segment} segment @param {Metrics} metrics @param {SegmentPlacement} placement @returns {MeasuredSegment} */
export function measureSegment({ lanes, joinCount = 1 }, metrics, placement) {
  const isInLane = lanes.length > 1;
  const measuredLanes = lanes.map((lane) => measureLane(lane, metrics, isInLane, placement));
  /** @type {number[]} */
  const columnWidths = [];
  for (const { items } of measuredLanes)
    for (let column = 0; column < items.length; column++)
      columnWidths[column] = Math.max(columnWidths[column] ?? 0, items[column]?.width ?? 0);
  const height = measuredLanes.reduce((sum, lane) => sum + lane.ascent + lane.descent + LANE_GAP, -LANE_GAP);
  // The segment's axis is midway between the axes of its first and last lanes.
  const [topAscent, bottomDescent] = [measuredLanes[0].ascent, measuredLanes[lanes.length - 1].descent];
  const ascent = topAscent + (height - topAscent - bottomDescent) / 2;
  const width = columnWidths.reduce((sum, columnWidth) => sum + columnWidth, isInLane ? 2 * BRANCH_WIDTH : 0);
  return { lanes: measuredLanes, columnWidths, joinCount, width, ascent, descent: height - ascent };
}
