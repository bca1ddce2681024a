// Lays out a view as one self-contained drawing: title, caption, figures, legends and provenance.

/** @import { Drawing, LegendItem, Mark, TextMark } from "../charts/marks.js" */
/** @import { ExportPart } from "./content.js" */
import { formatScaleEnds } from "../charts/footer.js";
import { createBox, createLine, createText, translateMarks } from "../charts/marks.js";
import { sampleColorRamp } from "../charts/scales.js";
import { measureMaxWidth, measureTextWidth, wrapText } from "../charts/text-metrics.js";
import { createRange } from "../lib/collections.js";
import { locale } from "../lib/i18n.js";
import { flattenParts } from "./content.js";

/** The available size of a single figure. With the surrounding text it approximately fills a 16:9 slide. */
const SINGLE_FIGURE_SIZE = { width: 832, height: 350 };
const MULTIPLE_FIGURE_HEIGHT = 170;
const MIN_WIDTH = 560;
const MARGIN = 24;
const GAP = 8;
const ROW_HEIGHT = 22;
const RAMP_STEP_WIDTH = 4;

/** @typedef {{title: string, caption: string, settings: string, provenance: string}} SlideHeading */

/** Later sentences of a caption describe interactions, which do not apply to an export. @param {string} caption */
function getFirstSentence(caption) {
  const [first] = new Intl.Segmenter(locale, { granularity: "sentence" }).segment(caption);
  return first?.segment.trim() ?? "";
}

/**
 * @param {string} content @param {number} width @param {Partial<TextMark> & {size: number}} style @returns {Drawing}
 */
function drawParagraph(content, width, style) {
  const lines = content ? wrapText(content, width, style.size, style.bold) : [];
  const lineHeight = style.size * 1.35;
  return {
    width,
    height: lines.length * lineHeight,
    marks: lines.map((line, index) => createText(0, (index + 0.5) * lineHeight, line, style)),
  };
}

/** @param {LegendItem} item @returns {{width: number, marks: Mark[]}} */
function drawLegendItem({ label, scale, color = "foreground", shape }) {
  const y = ROW_HEIGHT / 2;
  if (scale) {
    const [low, high] = formatScaleEnds(scale);
    const left = measureTextWidth(`${label}  ${low}`) + 5;
    const steps = sampleColorRamp(scale).map((fill, index) =>
      createBox(left + index * RAMP_STEP_WIDTH, y - 6, RAMP_STEP_WIDTH + 0.5, 12, { fill }),
    );
    const right = left + steps.length * RAMP_STEP_WIDTH;
    const marks = [
      createText(0, y, `${label}  ${low}`),
      ...steps,
      createBox(left, y - 6, right - left, 12, { stroke: "divider" }),
      createText(right + 5, y, high),
    ];
    return { width: right + 5 + measureTextWidth(high), marks };
  }
  const swatches = {
    square: createBox(2, y - 6, 12, 12, { fill: color, radius: 2 }),
    hatch: createBox(2, y - 6, 12, 12, { fill: "masked", hatched: true }),
    tick: createBox(7, y - 6, 2, 12, { fill: color }),
    ring: createBox(3, y - 5, 10, 10, { stroke: color, thickness: 2, radius: 5 }),
    line: createBox(0, y - 1.5, 16, 3, { fill: color }),
  };
  return { width: 21 + measureTextWidth(label), marks: [swatches[shape ?? "square"], createText(21, y, label)] };
}

/** @param {LegendItem[]} items @param {number} width @returns {Drawing} */
function drawLegend(items, width) {
  let [x, y] = [0, 0];
  const legendItems = items.map(drawLegendItem);
  const marks = legendItems.flatMap((item) => {
    if (x && x + item.width > width) [x, y] = [0, y + ROW_HEIGHT];
    const itemMarks = translateMarks(item.marks, x, y);
    x += item.width + 2 * GAP;
    return itemMarks;
  });
  return {
    width: Math.max(width, ...legendItems.map((item) => item.width)),
    height: items.length ? y + ROW_HEIGHT : 0,
    marks,
  };
}

/** @param {string[][]} rows @returns {Drawing} */
function drawTable(rows) {
  const columns = createRange(Math.max(0, ...rows.map((row) => row.length)));
  const widths = columns.map(
    (index) =>
      measureMaxWidth(
        rows.map((row) => row[index] ?? ""),
        Infinity,
      ) +
      2 * GAP,
  );
  const getColumnX = (/** @type {number} */ index) =>
    widths.slice(0, index).reduce((sum, columnWidth) => sum + columnWidth, 0);
  const width = getColumnX(widths.length);
  const marks = rows.flatMap((row, rowIndex) => [
    createLine([0, (rowIndex + 1) * ROW_HEIGHT, width, (rowIndex + 1) * ROW_HEIGHT], "divider"),
    ...row.map((cell, columnIndex) =>
      createText(columnIndex ? getColumnX(columnIndex + 1) : 0, (rowIndex + 0.5) * ROW_HEIGHT, cell, {
        align: columnIndex ? "right" : "left",
        maxWidth: widths[columnIndex] - GAP,
      }),
    ),
  ]);
  return { width, height: rows.length * ROW_HEIGHT, marks };
}

/** @param {Drawing[]} blocks @returns {Drawing} */
function stackDrawings(blocks) {
  let y = -GAP;
  const marks = blocks.flatMap((block) => {
    if (!block.height) return [];
    const top = y + GAP;
    y = top + block.height;
    return translateMarks(block.marks, 0, top);
  });
  return { width: Math.max(0, ...blocks.map(({ width }) => width)), height: Math.max(0, y), marks };
}

/** @param {ExportPart[][]} columns @param {number} width @returns {Drawing} */
function drawColumns(columns, width) {
  const columnWidth = (width + MARGIN) / columns.length - MARGIN;
  let x = -MARGIN;
  const drawings = columns.map((parts) => drawColumn(parts, columnWidth, columnWidth));
  const marks = drawings.flatMap((drawing) => {
    const left = x + MARGIN;
    x = left + drawing.width;
    return translateMarks(drawing.marks, left, 0);
  });
  return { width: Math.max(0, x), height: Math.max(0, ...drawings.map(({ height }) => height)), marks };
}

/**
 * Text wraps at the width of the widest figure or table, and at no less than `minWidth`.
 * @param {ExportPart[]} parts @param {number} availableWidth @param {number} minWidth
 */
function drawColumn(parts, availableWidth, minWidth) {
  const hasSingleFigure = flattenParts(parts).filter((part) => "figure" in part).length === 1;
  const availableSize = {
    width: availableWidth,
    height: hasSingleFigure ? SINGLE_FIGURE_SIZE.height : MULTIPLE_FIGURE_HEIGHT,
    mustFit: true,
  };
  const drawings = parts.map((part) => {
    if ("columns" in part) return drawColumns(part.columns, availableWidth);
    return "figure" in part
      ? part.figure.drawFigure(availableSize)
      : "cellTexts" in part
        ? drawTable(part.cellTexts)
        : null;
  });
  const width = drawings.some(Boolean)
    ? Math.max(minWidth, ...drawings.map((drawing) => drawing?.width ?? 0))
    : availableWidth;
  const blocks = parts.flatMap((part, index) => [
    ("text" in part ? drawParagraph(part.text, width, { size: 13, bold: part.bold }) : drawings[index]) ?? [],
    "figure" in part ? drawLegend(drawings[index]?.legend ?? part.figure.legend ?? [], width) : [],
  ]);
  const column = stackDrawings(blocks.flat());
  return { ...column, width: Math.max(width, column.width) };
}

/** @param {SlideHeading} heading @param {ExportPart[]} parts @returns {Drawing} */
export function drawSlide({ title, caption, settings, provenance }, parts) {
  const body = drawColumn(parts, SINGLE_FIGURE_SIZE.width, MIN_WIDTH);
  const { width, height, marks } = stackDrawings([
    drawParagraph(title, body.width, { size: 22, bold: true }),
    drawParagraph(getFirstSentence(caption), body.width, { size: 14, fill: "muted" }),
    body,
    drawParagraph(settings, body.width, { size: 12 }),
    drawParagraph(provenance, body.width, { size: 11, fill: "muted" }),
  ]);
  const size = { width: Math.ceil(width + 2 * MARGIN), height: Math.ceil(height + 2 * MARGIN) };
  return {
    ...size,
    marks: [createBox(0, 0, size.width, size.height, { fill: "surface" }), ...translateMarks(marks, MARGIN, MARGIN)],
  };
}
