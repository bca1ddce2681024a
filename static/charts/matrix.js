// Draws a labeled matrix as marks. zoomable-heatmap.js renders the same Matrix with Plotly.

/** @import { AvailableSize, Drawing, Figure, LegendItem, Mark } from "./marks.js" */
/** @import { ColorScale } from "./scales.js" */
import { clampNumber, createRange, findTopIndices } from "../lib/collections.js";
import { _ } from "../lib/i18n.js";
import { formatNumber } from "../lib/number-format.js";
import { applyMarkOptions, createBox, createOutline, createRaster, createText } from "./marks.js";
import { measureMaxWidth } from "./text-metrics.js";

/**
 * @typedef {object} Matrix
 * @property {string} name
 * @property {(number | null)[][]} values
 * @property {string} [nullLabel] The legend label of null cells. Default: "masked".
 * @property {string[][]} [cellLabels] Text to display instead of the values. It makes the cells wider.
 * @property {(row: number, column: number) => "estimate" | "pending" | undefined} [getCellState] An estimate is marked
 *   in the drawing and in the table. A pending cell's value is a placeholder, which neither shows.
 * @property {ColorScale} scale
 * @property {string} unit The legend label of `scale`.
 * @property {string[]} [rows] Row labels. Without them, rows are numbered and compressed to fit.
 * @property {string[]} [columns] Column labels, with the same default.
 * @property {string} [columnAxis] The name of the axis of numbered columns.
 * @property {(row: number, column: number) => string} [getTooltip]
 * @property {(row: number, column: number) => void} [onActivate]
 * @property {{row?: number, column?: number}} [selected]
 * @property {boolean} [fill]
 */

const [LABEL_SIZE, CELL_LABEL_SIZE] = [11, 10.5];
const [MIN_CELL_SIZE, MIN_NUMBERED_CELL_WIDTH, MAX_CELL_SIZE] = [12, 32, 160];
export const ESTIMATE_SIGN = "≈";
/** A label of up to this width is never truncated. */
const MIN_LABEL_LIMIT = 70;
const LABEL_ANGLE_DEGREES = 55;
const LABEL_ANGLE_RADIANS = (LABEL_ANGLE_DEGREES * Math.PI) / 180;

/** @param {Matrix} matrix */
export function describeMatrix({
  name,
  values,
  scale,
  unit,
  rows,
  columns,
  columnAxis = _("dimension"),
  nullLabel = _("masked"),
  getTooltip,
  getCellState,
}) {
  const getRowLabel = (/** @type {number} */ row) => rows?.[row] ?? _("row {row}", { row });
  const getColumnLabel = (/** @type {number} */ column) => columns?.[column] ?? `${columnAxis} ${column}`;
  const getTableCell = (/** @type {number} */ row, /** @type {number} */ column) => {
    const [state, value] = [getCellState?.(row, column), values[row][column]];
    return state === "estimate" ? ESTIMATE_SIGN + formatNumber(value ?? 0) : state === "pending" ? null : value;
  };
  /** @type {LegendItem[]} */
  const legend = [{ label: unit, scale }];
  if (values.some((row) => row.includes(null))) legend.push({ label: nullLabel, shape: "hatch" });
  return {
    name,
    legend,
    /** @type {(row: number, column: number) => string} */
    getTooltip:
      getTooltip ??
      ((row, column) => `${getRowLabel(row)}, ${getColumnLabel(column)}: ${formatNumber(values[row][column] ?? 0)}`),
    getTable: () => ({
      columns: [name, ...createRange(values[0].length).map(getColumnLabel)],
      rows: values.map((row, index) => [
        getRowLabel(index),
        ...row.map((value, column) => getTableCell(index, column)),
      ]),
    }),
  };
}

/** @param {Matrix} matrix @returns {Figure} */
export function createMatrixFigure(matrix) {
  const { getTooltip, ...description } = describeMatrix(matrix);
  return {
    ...description,
    fill: matrix.fill,
    drawFigure: (availableSize) => drawMatrix({ ...matrix, getTooltip }, availableSize),
  };
}

/**
 * Return `cellLabels`, or else the values if all of them fit, or else only the marks of the estimates.
 * @param {Pick<Matrix, "values" | "cellLabels" | "getCellState">} matrix @param {number} cellWidth @param {number} cellHeight
 */
function chooseCellLabels({ values, cellLabels, getCellState }, cellWidth, cellHeight) {
  const createLabels = (/** @type {(value: number) => string} */ formatValue) =>
    values.map((row, rowIndex) =>
      row.map((value, columnIndex) => {
        const state = getCellState?.(rowIndex, columnIndex);
        return state === "pending" ? "" : (state ? ESTIMATE_SIGN : "") + formatValue(value ?? 0);
      }),
    );
  if (cellLabels || cellWidth >= MIN_NUMBERED_CELL_WIDTH) {
    const labels = cellLabels ?? createLabels((value) => formatNumber(Math.round(value * 100) / 100));
    const labelWidth = measureMaxWidth([...new Set(labels.flat())], Infinity, CELL_LABEL_SIZE);
    const maxFontSize = (CELL_LABEL_SIZE * cellWidth) / labelWidth;
    if (cellLabels || maxFontSize >= CELL_LABEL_SIZE)
      return { labels, fontSize: clampNumber(Math.min(cellHeight / 3.5, 0.9 * maxFontSize), CELL_LABEL_SIZE, 20) };
  }
  return { labels: getCellState ? createLabels(() => "") : [], fontSize: CELL_LABEL_SIZE };
}

/** @param {Matrix & Required<Pick<Matrix, "getTooltip">>} matrix @param {AvailableSize} availableSize @returns {Drawing} */
function drawMatrix(
  { values, cellLabels, getCellState, scale, rows, columns, getTooltip, onActivate, selected = {} },
  availableSize,
) {
  const [rowCount, columnCount] = [values.length, values[0].length];
  // A tooltip completes a truncated label, except where the figure must fit.
  const measureLabels = (/** @type {string[]} */ labels, /** @type {number} */ maxWidth) =>
    measureMaxWidth(labels, availableSize.mustFit ? Infinity : Math.max(MIN_LABEL_LIMIT, maxWidth), LABEL_SIZE);
  const left = rows ? measureLabels(rows, availableSize.width / 3) + 10 : 2;
  const columnLabelWidth = columns ? measureLabels(columns, availableSize.height / 2.5) : 0;
  const top = columns ? columnLabelWidth * Math.sin(LABEL_ANGLE_RADIANS) + 12 : 2;
  const right = columns ? Math.max(3, columnLabelWidth * Math.cos(LABEL_ANGLE_RADIANS) - 3) : 3;
  const availableCellWidth = (availableSize.width - left - right) / columnCount;
  const availableCellHeight = (availableSize.height - top - 3) / rowCount;
  // Rotated labels may require wider cells.
  const squareSize = clampNumber(Math.min(availableCellWidth, availableCellHeight), MIN_CELL_SIZE, MAX_CELL_SIZE);
  const cellWidth = cellLabels
    ? Math.max(
        Math.min(availableCellWidth, MAX_CELL_SIZE),
        availableSize.mustFit ? measureMaxWidth(cellLabels.flat(), Infinity, CELL_LABEL_SIZE) : 52,
      )
    : columns
      ? clampNumber(availableCellWidth, Math.max(squareSize, MIN_CELL_SIZE + 2), Math.max(squareSize, 22))
      : availableCellWidth;
  const cellHeight = cellLabels
    ? clampNumber(availableCellHeight, 15, 48)
    : columns
      ? squareSize
      : rows
        ? clampNumber(availableCellHeight, MIN_CELL_SIZE, 48)
        : availableCellHeight;
  const rect = { x: left, y: top, width: columnCount * cellWidth, height: rowCount * cellHeight };
  const size = { width: left + rect.width + right, height: top + rect.height + 3 };

  /** @type {Mark[]} */
  const marks = [
    createRaster(rect, values, scale, { target: { id: "cells", getTooltip, onActivate } }),
    createBox(left, top, rect.width, rect.height, { stroke: "divider" }),
  ];
  const { labels, fontSize } = chooseCellLabels({ values, cellLabels, getCellState }, cellWidth, cellHeight);
  labels.forEach((row, rowIndex) =>
    row.forEach((label, columnIndex) => {
      const value = values[rowIndex][columnIndex];
      if (value === null || !label) return;
      const fill = Math.abs(value) > scale.limit * (scale.isSqrt ? 0.5 : 0.7) ? "surface" : "foreground";
      const [x, y] = [left + (columnIndex + 0.5) * cellWidth, top + (rowIndex + 0.5) * cellHeight];
      const opacity = label === ESTIMATE_SIGN ? 0.55 : 1;
      marks.push(createText(x, y, label, { fill, opacity, size: fontSize, maxWidth: cellWidth - 1, align: "center" }));
    }),
  );
  const { row = -1, column = -1 } = selected;
  const rowRect = { ...rect, y: top + row * cellHeight, height: cellHeight };
  const cellRect = { ...rowRect, x: left + column * cellWidth, width: cellWidth };
  if (row >= 0) marks.push({ ...createOutline(rowRect), thickness: 1 });
  if (row >= 0 && column >= 0) marks.push(createOutline(cellRect));

  const rowLabels = (rows ?? []).map((name, rowIndex) =>
    createText(left - 6, top + (rowIndex + 0.5) * cellHeight, name, {
      size: LABEL_SIZE,
      align: "right",
      maxWidth: left - 8,
      bold: rowIndex === row,
    }),
  );
  const columnLabels = (columns ?? []).map((name, columnIndex) =>
    createText(left + (columnIndex + 0.4) * cellWidth, top - 6, name, {
      size: LABEL_SIZE,
      angle: -LABEL_ANGLE_DEGREES,
      maxWidth: columnLabelWidth,
      bold: columnIndex === column,
    }),
  );
  marks.push(
    ...applyMarkOptions([createBox(0, 0, left - 2, size.height, { fill: "surface" }), ...rowLabels], { stickyX: 0 }),
    ...applyMarkOptions([createBox(0, 0, size.width, top - 2, { fill: "surface" }), ...columnLabels], {
      stickyY: "top",
    }),
    createBox(0, 0, left - 2, top - 2, { fill: "surface", stickyX: 0, stickyY: "top" }),
  );
  // If no column is selected, scroll to the largest value of the selected row.
  const [peakColumn = 0] = findTopIndices(values[row]?.map((value) => value ?? -Infinity) ?? [], 1);
  const scrollTarget = {
    ...cellRect,
    x: left + (column >= 0 ? column : peakColumn) * cellWidth,
    key: `${row} ${column} ${peakColumn}`,
  };
  return { ...size, marks, scrollTarget: row >= 0 ? scrollTarget : undefined };
}
