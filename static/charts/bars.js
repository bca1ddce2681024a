// A horizontal bar chart.

/** @import { AvailableSize, Drawing, Mark } from "./marks.js" */
/** @import { Color } from "./scales.js" */
import { clampNumber } from "../lib/collections.js";
import { createBox, createLine, createText, translateMarks } from "./marks.js";
import { measureMaxWidth } from "./text-metrics.js";

/**
 * `tick` is a reference value to mark on the bar. `id` identifies the bar's interactive target.
 * @typedef {{id: string, label: string, value: number, valueLabel: string, tooltip: string, tick?: number | null,
 *   color?: Color, bold?: boolean, onActivate?: () => void}} Bar
 */

export const MIN_ROW_HEIGHT = 19;
const [MAX_ROW_HEIGHT, MIN_BAR_WIDTH, COLUMN_GAP] = [40, 40, 20];
/** Rows shrink below `MIN_ROW_HEIGHT`, down to this height, only if that avoids scrolling. */
const MIN_COMPRESSED_ROW_HEIGHT = 15;
/** A list that must fit wraps into columns of at least this many rows. */
const MIN_ROWS_PER_COLUMN = 10;

/**
 * `limit` is the value of a full-width bar, and defaults to the largest value.
 * @param {Bar[]} bars @param {AvailableSize} availableSize @param {number} [limit] @returns {Drawing}
 */
export function drawBars(bars, availableSize, limit) {
  const { mustFit } = availableSize;
  const [labels, valueLabels] = [bars.map((bar) => bar.label), bars.map((bar) => bar.valueLabel)];
  const right = Math.max(44, measureMaxWidth(valueLabels, mustFit ? Infinity : availableSize.width * 0.45, 12)) + 10;
  const maxLabelWidth = mustFit ? Infinity : availableSize.width - right - MIN_BAR_WIDTH - 10;
  const left = Math.max(56, measureMaxWidth(labels, maxLabelWidth)) + 10;
  const minWidth = mustFit ? left + MIN_BAR_WIDTH + right : 0;
  const columnCount = mustFit ? computeColumnCount(bars.length, minWidth, availableSize) : 1;
  const width = Math.max(minWidth, (availableSize.width + COLUMN_GAP) / columnCount - COLUMN_GAP);
  const rowCount = Math.ceil(bars.length / columnCount);
  const availableRowHeight = availableSize.height / rowCount;
  const canCompress = !mustFit && availableRowHeight >= MIN_COMPRESSED_ROW_HEIGHT;
  const rowHeight = clampNumber(availableRowHeight, canCompress ? 0 : MIN_ROW_HEIGHT, MAX_ROW_HEIGHT);
  const maxValue = limit || Math.max(...bars.flatMap((bar) => [bar.value, bar.tick ?? 0])) || 1;
  const scaleX = (/** @type {number} */ value) => left + (value / maxValue) * (width - left - right);
  const marks = bars.flatMap(
    ({ id, label, value, valueLabel, tooltip, tick, color = "output", bold, onActivate }, index) => {
      const y = rowHeight / 2;
      /** @type {Mark[]} */
      const rowMarks = [
        createText(left - 8, y, label, { align: "right", maxWidth: left - 8, bold }),
        createBox(left, 3, scaleX(maxValue) - left, rowHeight - 6, { fill: "band", radius: 3 }),
        createBox(left, 3, scaleX(value) - left, rowHeight - 6, { fill: color, radius: 3 }),
        createText(width - 2, y, valueLabel, { align: "right", size: 12, bold, maxWidth: right - 8 }),
        createBox(0, 0, width, rowHeight, { target: { id, getTooltip: () => tooltip, onActivate } }),
      ];
      if (tick != null)
        rowMarks.push(createLine([scaleX(tick), 2, scaleX(tick), rowHeight - 2], "foreground", { thickness: 2 }));
      return translateMarks(
        rowMarks,
        Math.floor(index / rowCount) * (width + COLUMN_GAP),
        (index % rowCount) * rowHeight,
      );
    },
  );
  return { width: columnCount * (width + COLUMN_GAP) - COLUMN_GAP, height: rowCount * rowHeight, marks };
}

/**
 * Return the fewest columns in which `barCount` rows fit the height, as far as the width permits.
 * @param {number} barCount @param {number} minColumnWidth @param {AvailableSize} availableSize
 */
function computeColumnCount(barCount, minColumnWidth, { width, height }) {
  const requiredCount = Math.ceil(barCount / Math.max(MIN_ROWS_PER_COLUMN, Math.floor(height / MIN_ROW_HEIGHT)));
  const maxCount = Math.floor((width + COLUMN_GAP) / (minColumnWidth + COLUMN_GAP));
  return Math.max(1, Math.min(requiredCount, maxCount, Math.floor(barCount / MIN_ROWS_PER_COLUMN)));
}
