// Draws predicted tokens with their logits and probability bars.

/** @import { Bar } from "../charts/bars.js" */
/** @import { Drawing, Mark, Size, TextMark } from "../charts/marks.js" */
import { createBox, createLine, createText } from "../charts/marks.js";
import { measureMaxWidth } from "../charts/text-metrics.js";
import { clampNumber } from "../lib/collections.js";
import { _ } from "../lib/i18n.js";

/** `value` is the probability, and `tick` the baseline's. @typedef {Bar & {logitLabel: string}} PredictionRow */

const HEADER_HEIGHT = 14;
const MIN_ROW_HEIGHT = 14;
const PREFERRED_ROW_HEIGHT = 18;
const MAX_ROW_HEIGHT = 44;
const MIN_ROW_COUNT = 3;

/** Return the number of rows to draw in `availableSize`. @param {Size} availableSize */
export function countPredictionRows({ height }) {
  return Math.max(MIN_ROW_COUNT, Math.floor((height - HEADER_HEIGHT) / PREFERRED_ROW_HEIGHT));
}

/** @param {PredictionRow[]} rows @param {Size} availableSize @param {string} [heading] @returns {Drawing} */
export function drawPredictionTable(rows, { width: availableWidth, height }, heading = _("token")) {
  const rowHeight = clampNumber((height - HEADER_HEIGHT) / rows.length, MIN_ROW_HEIGHT, MAX_ROW_HEIGHT);
  const measureColumn = (/** @type {"label" | "logitLabel" | "valueLabel"} */ field, /** @type {number} */ size) =>
    measureMaxWidth(
      rows.map((row) => row[field]),
      field === "label" ? 0.32 * availableWidth : Infinity,
      size,
    );
  const labelWidth = Math.max(44, measureColumn("label", 13));
  const logitRight = labelWidth + 8 + Math.max(28, measureColumn("logitLabel", 12));
  const barLeft = logitRight + 8;
  const minWidth = barLeft + measureColumn("valueLabel", 12) + 8;
  const width = Math.max(availableWidth, minWidth); // A wider drawing makes the layout give this figure more space.
  const barWidth = width - minWidth;
  const barHeight = Math.min(rowHeight - 5, 20);
  /** @type {Partial<TextMark>} */
  const headingStyle = { size: 11, fill: "muted", align: "right" };
  const probabilityHeading = rows.some(({ tick }) => tick != null) ? _("baseline → probability") : _("probability");
  const marks = rows.flatMap(({ id, label, logitLabel, value, valueLabel, tooltip, tick, bold, onActivate }, index) => {
    const top = HEADER_HEIGHT + index * rowHeight;
    const y = top + rowHeight / 2;
    /** @type {Mark[]} */
    const rowMarks = [
      createText(0, y, label, { maxWidth: labelWidth, bold }),
      createText(logitRight, y, logitLabel, { align: "right", size: 12, fill: "muted" }),
      createBox(barLeft, y - barHeight / 2, barWidth, barHeight, { fill: "band", radius: 3 }),
      createBox(barLeft, y - barHeight / 2, value * barWidth, barHeight, { fill: "output", radius: 3 }),
      createText(width - 1, y, valueLabel, { align: "right", size: 12, bold }),
      createBox(0, top, width, rowHeight, { target: { id, getTooltip: () => tooltip, onActivate } }),
    ];
    if (tick == null) return rowMarks;
    const [tickX, tickReach] = [barLeft + tick * barWidth, barHeight / 2 + 1];
    return [...rowMarks, createLine([tickX, y - tickReach, tickX, y + tickReach], "foreground", { thickness: 2 })];
  });
  const headings = [
    createText(0, 6, heading, { ...headingStyle, align: "left" }),
    createText(logitRight, 6, _("logit"), headingStyle),
    createText(width - 1, 6, probabilityHeading, { ...headingStyle, maxWidth: width - barLeft }),
  ];
  return { width, height: HEADER_HEIGHT + rows.length * rowHeight, marks: [...marks, ...headings] };
}
