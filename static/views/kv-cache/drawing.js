// Draws one head's cached keys and values, with the last token's query and its attention weights.

/** @import { AvailableSize, Drawing, Mark } from "../../charts/marks.js" */
/** @import { PooledImage } from "../../charts/pooled-image.js" */
import { createBox, createLine, createOutline, createText, createTextLines } from "../../charts/marks.js";
import { createImageRaster } from "../../charts/pooled-image.js";
import { measureMaxWidth, wrapText } from "../../charts/text-metrics.js";
import { _ } from "../../lib/i18n.js";
import { formatPercent } from "../../lib/number-format.js";

/**
 * Consecutive rows with one `status`, from `start` up to, but excluding, `stop`.
 * @typedef {{start: number, stop: number, status: string, isComputed: boolean, keys: PooledImage, values: PooledImage}} RowGroup
 */
/** @typedef {{labels: string[], queryLabel: string, queryNote: string, query: PooledImage, weights: number[], groups: RowGroup[]}} CacheData */

const FONT_SIZE = 12;
const LINE_HEIGHT = 15;
const MAX_ROW_HEIGHT = 38;
const GROUP_GAP = 6;
/** Below this width, the status of a group is above its rows, not beside them. */
const NARROW_WIDTH = 480;

/** @param {CacheData} data @param {number} width */
function computeColumns({ labels, queryLabel, groups }, width) {
  const isNarrow = width < NARROW_WIDTH;
  const left = measureMaxWidth([...labels, queryLabel], 0.3 * width, FONT_SIZE) + 12;
  const statusWidth = isNarrow
    ? 4
    : measureMaxWidth(
        groups.map(({ status }) => status),
        Infinity,
        FONT_SIZE,
      ) + 26;
  const weightWidth = isNarrow
    ? 84
    : Math.max(
        measureMaxWidth([_("attention weights")], 0.3 * width, FONT_SIZE) + 8,
        0.18 * (width - left - statusWidth),
      );
  const matrixWidth = (width - left - statusWidth - weightWidth) / 2;
  const weightX = left + matrixWidth;
  return {
    isNarrow,
    left,
    matrixWidth,
    weightX,
    weightWidth,
    valueX: weightX + weightWidth,
    right: width - statusWidth,
  };
}

/**
 * Rows too short for a label keep only their colors and bars, so any text fits.
 * @param {CacheData} data @param {RowGroup} group @param {ReturnType<typeof computeColumns>} columns @param {number} y @param {number} height
 * @returns {Mark[]}
 */
function drawGroup({ labels, weights }, group, columns, y, height) {
  const { isNarrow, left, matrixWidth, weightX, weightWidth, valueX, right } = columns;
  const { start, stop, status, isComputed } = group;
  const rowHeight = height / (stop - start);
  const labelStride = Math.ceil(LINE_HEIGHT / rowHeight - 1e-6);
  const maxWeight = Math.max(...weights) || 1;
  const color = isComputed ? "output" : "muted";
  const matrices = [group.keys, group.values].flatMap((image, index) => {
    const rect = { x: index ? valueX : left, y, width: matrixWidth, height };
    const frame = createBox(rect.x, y, matrixWidth, height, { stroke: "hatch" });
    return [createImageRaster(rect, image), isComputed ? { ...createOutline(rect), stroke: color } : frame];
  });
  const rows = labels.slice(start, stop).flatMap((label, row) => {
    const [centerY, weight] = [y + (row + 0.5) * rowHeight, weights[start + row]];
    const barHeight = Math.max(1, Math.min(14, 0.7 * rowHeight));
    const hasLabel = row % labelStride === 0 && (labelStride === 1 || centerY + LINE_HEIGHT / 2 <= y + height);
    const textOptions = /** @type {const} */ ({ size: FONT_SIZE, align: "right" });
    return [
      createBox(weightX + 54, centerY - barHeight / 2, (weight / maxWeight) * (weightWidth - 62), barHeight, {
        fill: "attention",
      }),
      ...(hasLabel
        ? [createText(left - 8, centerY, label, { ...textOptions, bold: isComputed, maxWidth: left - 10 })]
        : []),
      ...(labelStride === 1 ? [createText(weightX + 50, centerY, formatPercent(weight), textOptions)] : []),
    ];
  });
  const statusOptions = { size: FONT_SIZE, fill: color, bold: isComputed };
  const bracket = [right + 6, y + 1, right + 11, y + 1, right + 11, y + height - 1, right + 6, y + height - 1];
  const statusMarks = isNarrow
    ? [createText(left, y - 10, status, statusOptions)]
    : [createLine(bracket, color, { thickness: 1.5 }), createText(right + 18, y + height / 2, status, statusOptions)];
  return [...matrices, ...rows, ...statusMarks];
}

/** @param {CacheData} data @param {AvailableSize} availableSize @returns {Drawing} */
export function drawCache(data, { width, height }) {
  const { labels, groups } = data;
  const columns = computeColumns(data, width);
  const { left, matrixWidth, weightX, weightWidth, valueX } = columns;
  const headings = [
    { text: _("keys K"), x: left, columnWidth: matrixWidth },
    { text: _("attention weights"), x: weightX, columnWidth: weightWidth },
    { text: _("values V"), x: valueX, columnWidth: matrixWidth },
  ].map((heading) => ({ ...heading, lines: wrapText(heading.text, heading.columnWidth - 4, FONT_SIZE, true) }));
  const headingHeight = LINE_HEIGHT * Math.max(...headings.map(({ lines }) => lines.length));
  const groupGap = columns.isNarrow ? GROUP_GAP + LINE_HEIGHT + 2 : GROUP_GAP;
  const queryGap = GROUP_GAP + LINE_HEIGHT + 4;
  const fixedHeight = headingHeight + groups.length * groupGap + queryGap + 4;
  const rowsHeight = Math.max(Math.min(labels.length + 1, 4) * LINE_HEIGHT, height - fixedHeight);
  const rowHeight = Math.max(LINE_HEIGHT, Math.min(MAX_ROW_HEIGHT, rowsHeight / (labels.length + 1)));
  // The query and the first row of each group have `rowHeight`. The further rows share the remaining height.
  const [furtherRowCount, remainingHeight] = [
    labels.length - groups.length,
    rowsHeight - rowHeight * (groups.length + 1),
  ];
  const furtherRowHeight = Math.min(rowHeight, remainingHeight / Math.max(1, furtherRowCount));
  let y = Math.max(0, (remainingHeight - furtherRowCount * furtherRowHeight) / 2) + headingHeight;
  /** @type {Mark[]} */
  const marks = headings.flatMap(({ lines, x, columnWidth }) =>
    lines.map((line, index) =>
      createText(x + columnWidth / 2, y - (lines.length - index - 0.5) * LINE_HEIGHT, line.trimEnd(), {
        size: FONT_SIZE,
        bold: true,
        align: "center",
      }),
    ),
  );
  for (const group of groups) {
    const groupHeight = rowHeight + (group.stop - group.start - 1) * furtherRowHeight;
    marks.push(...drawGroup(data, group, columns, y + groupGap, groupHeight));
    y += groupGap + groupHeight;
  }
  const queryRect = { x: left, y: y + queryGap, width: matrixWidth, height: rowHeight };
  const queryY = queryRect.y + rowHeight / 2;
  const arrowX = weightX + 36;
  const noteLines = wrapText(data.queryNote, width - arrowX - 10, FONT_SIZE);
  marks.push(
    createText(left + matrixWidth / 2, queryRect.y - 11, _("query q"), {
      size: FONT_SIZE,
      bold: true,
      align: "center",
    }),
    createImageRaster(queryRect, data.query),
    { ...createOutline(queryRect), stroke: "attention" },
    createText(left - 8, queryY, data.queryLabel, { size: FONT_SIZE, bold: true, align: "right", maxWidth: left - 10 }),
    createLine([weightX + 4, queryY, arrowX, queryY, arrowX, y + 5], "attention", { thickness: 1.5 }),
    createLine([arrowX - 4, y + 11, arrowX, y + 5, arrowX + 4, y + 11], "attention", { thickness: 1.5 }),
    ...createTextLines(arrowX + 8, queryY - 4 - (noteLines.length - 1) * LINE_HEIGHT, noteLines, LINE_HEIGHT, {
      size: FONT_SIZE,
      fill: "muted",
    }),
  );
  return { width, height: Math.max(height, fixedHeight + rowsHeight), marks };
}
