// Draws one matrix of a flow: its values, title, shape, token labels and highlighted cells.

/** @import { Mark, Rect } from "../../charts/marks.js" */
/** @import { MatrixValues } from "./matrices.js" */
/** @import { PlacedNode } from "./placement.js" */
import { createBox, createRaster, createText, drawCross } from "../../charts/marks.js";
import { mapValueToColor } from "../../charts/scales.js";
import { measureTextWidth } from "../../charts/text-metrics.js";
import { clampNumber } from "../../lib/collections.js";
import { locale } from "../../lib/i18n.js";
import { formatPercent } from "../../lib/number-format.js";
import { formatToken } from "../../lib/text-format.js";
import {
  formatNodeShape,
  getRowLabelSize,
  MAX_TOKEN_LABEL_WIDTH,
  MIN_LABELED_ROW_HEIGHT,
  roundFontSize,
  STACK_OFFSET,
} from "./measure.js";

/** A displayed row and column. Null stands for all. @typedef {{row: number | null, column: number | null}} CellRange */

const MIN_NUMBER_SIZE = 9;
const MIN_HIGHLIGHT_SIZE = 3;
const DECIMAL_FORMATTERS = [0, 1, 2].map(
  (digits) =>
    new Intl.NumberFormat(locale, {
      minimumFractionDigits: digits,
      maximumFractionDigits: digits,
      signDisplay: "negative",
    }),
);

/** Format `value` with at most three digits, so that the numbers of a matrix have one width. A hyphen
 * is narrower than a minus sign. @param {number} value @param {number} peak The matrix's largest magnitude. */
function formatCellValue(value, peak) {
  return DECIMAL_FORMATTERS[peak >= 100 ? 0 : peak > 1 ? 1 : 2].format(value);
}

/** @param {PlacedNode} placed @param {CellRange} range @returns {Rect} */
function getRangeRect({ rect, node }, { row, column }) {
  const [width, height] = [rect.width / node.shape[1], rect.height / node.shape[0]];
  return {
    ...rect,
    ...(column !== null && { x: rect.x + column * width, width }),
    ...(row !== null && { y: rect.y + row * height, height }),
  };
}

/** Draw the numbers of an attention matrix, if they fit its cells. @param {PlacedNode} placed @param {MatrixValues} matrix @returns {Mark[]} */
function drawNumbers(placed, { values, scale }) {
  const { width, height } = getRangeRect(placed, { row: 0, column: 0 });
  if (height < MIN_NUMBER_SIZE + 1) return [];
  const peak = Math.max(...values.flat().map((value) => Math.abs(value ?? 0)));
  const labels = values.map((row) => row.map((value) => (value === null ? "" : formatCellValue(value, peak))));
  const maxSize = Math.min(
    17,
    4 + height * 0.42,
    (width * 0.95 - 1) / Math.max(...labels.flat().map((label) => measureTextWidth(label, 1))),
  );
  const size = roundFontSize(maxSize);
  if (size < MIN_NUMBER_SIZE) return [];
  return values.flatMap((rowValues, row) =>
    rowValues.flatMap((value, column) => {
      if (value === null) return [];
      const fill = mapValueToColor(scale, value)[1] > 0.72 ? "surface" : "foreground";
      return createText(
        placed.rect.x + (column + 0.5) * width,
        placed.rect.y + (row + 0.5) * height + 0.5,
        labels[row][column],
        { size, fill, align: "center" },
      );
    }),
  );
}

/** Draw the top tokens' logits as numbers, or their probabilities as bars. @param {PlacedNode} placed @param {MatrixValues} matrix @param {number} fontSize @returns {Mark[]} */
function drawRanking(placed, { values }, fontSize) {
  return values.flatMap(([rankedValue], row) => {
    const value = rankedValue ?? 0;
    const { x, y, width, height } = getRangeRect(placed, { row, column: null });
    const style = { size: getRowLabelSize(height, fontSize), bold: !row };
    const background = createBox(x, y + 1, width, height - 2, { fill: ["subtle", 0.16], radius: 3 });
    if (placed.node.name !== "probs")
      return [
        background,
        createText(x + width / 2, y + height / 2, formatCellValue(value, 1), { ...style, align: "center" }),
      ];
    return [
      background,
      createBox(x, y + 1, Math.max(1, width * value), height - 2, { fill: ["output", 0.5], radius: 3 }),
      createText(x + width - 4, y + height / 2, formatPercent(value), { ...style, align: "right" }),
    ];
  });
}

/** @param {PlacedNode} placed @param {MatrixValues} matrix @param {number} fontSize @returns {Mark[]} */
export function drawValues(placed, matrix, fontSize) {
  const { node, rect } = placed;
  if (node.style === "ranking") return drawRanking(placed, matrix, fontSize);
  const drawFrame = (/** @type {number} */ offset, options = {}) =>
    createBox(rect.x + offset, rect.y - offset, rect.width, rect.height, { stroke: ["subtle", 0.7], ...options });
  return [
    ...(node.isStacked
      ? [STACK_OFFSET, STACK_OFFSET / 2].map((offset) =>
          drawFrame(offset, { fill: ["attention", 0.12], stroke: ["attention", 0.5] }),
        )
      : []),
    createBox(rect.x, rect.y, rect.width, rect.height, { fill: "surface" }),
    createRaster(rect, matrix.values, matrix.scale),
    ...(matrix.isExact ? drawNumbers(placed, matrix) : []),
    drawFrame(0, node.color ? { stroke: node.color } : {}),
    ...(node.rotatedColumnCount
      ? [
          createBox(rect.x, rect.y, (rect.width * node.rotatedColumnCount) / node.shape[1], rect.height, {
            stroke: "attention",
            thickness: 2,
          }),
        ]
      : []),
    // A mean ablation leaves values, so the cross is translucent.
    ...(node.isAblated ? drawCross(rect).map((mark) => ({ ...mark, opacity: mark.type === "box" ? 0.5 : 1 })) : []),
  ];
}

/** Return the marks of the title and the shape, and the title's rectangle. @param {PlacedNode} placed @param {number} fontSize */
export function drawTitle({ node, rect, titleLines, hasInlineShape }, fontSize) {
  const lineHeight = fontSize + 2;
  const bottom = rect.y - 1 - (node.isStacked ? STACK_OFFSET : 0);
  const [centerX, top] = [rect.x + rect.width / 2, bottom - titleLines.length * lineHeight];
  const titleStyle = {
    size: fontSize,
    bold: true,
    fill: node.color === "ffn" ? "ffn-strong" : (node.color ?? "foreground"),
  };
  const shapeStyle = { size: fontSize - 1.5, fill: "muted" };
  const shape = formatNodeShape(node);
  const subscriptWidth = measureTextWidth(node.subscript ?? "", fontSize - 1.5, true);
  /** @type {Mark[]} */
  const marks = [];
  let width = 0;
  titleLines.forEach((line, index) => {
    const textWidth = measureTextWidth(line, fontSize, true);
    const lineWidth = textWidth + subscriptWidth + (hasInlineShape ? measureTextWidth(shape, shapeStyle.size) + 4 : 0);
    const [x, y] = [centerX - lineWidth / 2, top + (index + 0.5) * lineHeight];
    width = Math.max(width, lineWidth);
    marks.push(createText(x, y, line, titleStyle));
    if (node.subscript)
      marks.push(createText(x + textWidth, y + 2, node.subscript, { ...titleStyle, size: fontSize - 1.5 }));
    if (hasInlineShape) marks.push(createText(x + textWidth + subscriptWidth + 4, y + 0.5, shape, shapeStyle));
  });
  if (shape && !hasInlineShape)
    marks.push(
      createText(centerX, rect.y + rect.height + lineHeight / 2 + 1.5, shape, { ...shapeStyle, align: "center" }),
    );
  return { marks, rect: { x: centerX - width / 2 - 2, y: top, width: width + 4, height: bottom - top } };
}

/**
 * Where rows are too thin for labels, only `selectedRow` is labeled.
 * @param {PlacedNode} placed @param {number} fontSize @param {number} selectedRow @returns {Mark[]}
 */
export function drawTokenLabels({ node, rect, gutter, columnLabels }, fontSize, selectedRow) {
  const [cellWidth, cellHeight] = [rect.width / node.shape[1], rect.height / node.shape[0]];
  const size = getRowLabelSize(cellHeight, fontSize);
  const rowLabels = (gutter ? (node.rowTokens?.slice(0, node.shape[0]) ?? []) : []).flatMap((token, row) => {
    const isSelected = row === selectedRow;
    if (!isSelected && cellHeight < MIN_LABELED_ROW_HEIGHT) return [];
    const margin = cellHeight < MIN_LABELED_ROW_HEIGHT ? size / 2 : 0;
    const y = rect.y + clampNumber((row + 0.5) * cellHeight, margin, rect.height - margin);
    return createText(rect.x - 4, y, formatToken(token), {
      size,
      align: "right",
      bold: isSelected,
      fill: isSelected ? "foreground" : "muted",
      maxWidth: MAX_TOKEN_LABEL_WIDTH,
    });
  });
  const style = { size: fontSize - 1.5, fill: "muted", maxWidth: MAX_TOKEN_LABEL_WIDTH };
  const bottom = rect.y + rect.height;
  return rowLabels.concat(
    (columnLabels === "none" ? [] : (node.columnTokens?.slice(0, node.shape[1]) ?? [])).map((token, column) => {
      const x = rect.x + (column + 0.5) * cellWidth;
      return columnLabels === "rotated"
        ? createText(x + 3, bottom + 5, formatToken(token), { ...style, align: "right", angle: -45 })
        : createText(x, bottom + fontSize / 2 + 2, formatToken(token), { ...style, align: "center" });
    }),
  );
}

/** Outline `range`, with a halo that separates it from the values. @param {PlacedNode} placed @param {CellRange} range @param {boolean} isPicked @returns {Mark[]} */
export function drawHighlight(placed, range, isPicked) {
  const rect = getRangeRect(placed, range);
  const [width, height] = [rect.width, rect.height].map((size) => Math.max(size, MIN_HIGHLIGHT_SIZE) + 2);
  const [x, y] = [rect.x + (rect.width - width) / 2, rect.y + (rect.height - height) / 2];
  return [
    createBox(x - 1, y - 1, width + 2, height + 2, { stroke: "highlight", thickness: isPicked ? 3.5 : 2, radius: 3 }),
    createBox(x, y, width, height, { stroke: "foreground", thickness: isPicked ? 2 : 1.2, radius: 2 }),
  ];
}
