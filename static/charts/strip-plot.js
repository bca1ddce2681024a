// A strip plot: one row per quantity, with a dot for each observation, a line at the mean and a band of ±1 standard
// deviation.

/** @import { AvailableSize, Drawing, Mark } from "./marks.js" */
/** @import { Color } from "./scales.js" */
import { clampNumber } from "../lib/collections.js";
import { createBox, createLine, createText, translateMarks } from "./marks.js";
import { measureMaxWidth } from "./text-metrics.js";

/**
 * @typedef {{id: string, label: string, values: number[], mean: number, std: number, valueLabel: string,
 *   tooltip: string, color: Color, bold?: boolean, onActivate?: () => void}} Strip
 */

const [MIN_ROW_HEIGHT, MAX_ROW_HEIGHT, AXIS_HEIGHT, MIN_PLOT_WIDTH, MIN_ROW_COUNT] = [19, 34, 14, 60, 5];
const [DOT_SIZE, FONT_SIZE, BOLD_WIDTH_FACTOR] = [5, 12, 1.1];
/** Successive multiples of this are spread evenly modulo 1, which keeps dots of equal value apart. */
const GOLDEN_RATIO = 1.618034;

/**
 * Draw as many of the first `strips` as fit the height.
 * @param {Strip[]} strips @param {AvailableSize} availableSize @returns {Drawing}
 */
export function drawStripPlot(strips, availableSize) {
  const plotHeight = availableSize.height - AXIS_HEIGHT;
  const rows = strips.slice(0, Math.max(MIN_ROW_COUNT, Math.floor(plotHeight / MIN_ROW_HEIGHT)));
  const rowHeight = clampNumber(plotHeight / rows.length, MIN_ROW_HEIGHT, MAX_ROW_HEIGHT);
  const [labelWidth, valueWidth] = [rows.map((row) => row.label), rows.map((row) => row.valueLabel)].map(
    (texts) => BOLD_WIDTH_FACTOR * measureMaxWidth(texts, Infinity, FONT_SIZE) + DOT_SIZE + 8,
  );
  // Where the values do not fit, the tooltips have them.
  const showsValues = availableSize.mustFit || labelWidth + MIN_PLOT_WIDTH + valueWidth <= availableSize.width;
  const [left, right] = [labelWidth, showsValues ? valueWidth : DOT_SIZE];
  const width = Math.max(availableSize.width, left + MIN_PLOT_WIDTH + right);
  const extremes = rows.flatMap(({ values, mean, std }) => [...values, mean - std, mean + std]);
  const [minValue, maxValue] = [Math.min(0, ...extremes), Math.max(0, ...extremes)];
  const scaleX = (/** @type {number} */ value) =>
    left + ((value - minValue) / (maxValue - minValue || 1)) * (width - left - right);

  const marks = rows.flatMap(({ id, label, values, mean, std, valueLabel, tooltip, color, bold, onActivate }, row) => {
    const y = rowHeight / 2;
    const dots = values.map((value, index) => {
      const top = 3 + (((index + 1) * GOLDEN_RATIO) % 1) * (rowHeight - 6 - DOT_SIZE);
      const style = { fill: color, radius: DOT_SIZE / 2, opacity: 0.7 };
      return createBox(scaleX(value) - DOT_SIZE / 2, top, DOT_SIZE, DOT_SIZE, style);
    });
    /** @type {Mark[]} */
    const rowMarks = [
      createText(left - DOT_SIZE - 4, y, label, { align: "right", size: FONT_SIZE, bold }),
      createBox(scaleX(mean - std), 2, scaleX(mean + std) - scaleX(mean - std), rowHeight - 4, {
        fill: ["foreground", 0.12],
        radius: 2,
      }),
      ...dots,
      createLine([scaleX(mean), 2, scaleX(mean), rowHeight - 2], "foreground", { thickness: 2 }),
      ...(showsValues ? [createText(width - 2, y, valueLabel, { align: "right", size: FONT_SIZE, bold })] : []),
      createBox(0, 0, width, rowHeight, { target: { id, getTooltip: () => tooltip, onActivate } }),
    ];
    return translateMarks(rowMarks, 0, row * rowHeight);
  });
  const bottom = rows.length * rowHeight;
  const axis = [
    createLine([scaleX(0), 0, scaleX(0), bottom], "muted"),
    createText(scaleX(0), bottom + AXIS_HEIGHT / 2, "0", { align: "center", size: 11, fill: "muted" }),
  ];
  return { width, height: bottom + AXIS_HEIGHT, marks: [...axis, ...marks] };
}
