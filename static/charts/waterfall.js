// A waterfall chart: each bar starts at the cumulative sum of the previous bars.

/** @import { Drawing, Figure, LegendItem, Mark, Size } from "./marks.js" */
/** @import { Color } from "./scales.js" */
import { clampNumber, findTopIndices } from "../lib/collections.js";
import { _ } from "../lib/i18n.js";
import { formatFixed, formatNumber, formatSigned } from "../lib/number-format.js";
import { createBox, createLine, createOutline, createText, createTextLines } from "./marks.js";
import { measureMaxWidth, wrapText } from "./text-metrics.js";

/**
 * @typedef {{id: string, label: string, value: number, color: string, onActivate?: () => void,
 *   isSelected?: boolean}} WaterfallStep
 */

const [MIN_BAR_WIDTH, MIN_LABELED_WIDTH, MAX_BAR_WIDTH, TOP_MARGIN, MIN_PLOT_HEIGHT] = [4, 52, 120, 16, 24];
const [LABEL_SIZE, LABEL_LINE_HEIGHT, LABEL_PADDING] = [11, 12, 4];
/** A label of up to this many characters stays on one line. */
const MAX_UNBROKEN_LENGTH = 8;

/** Return the bar width at which no label of `steps` breaks within a word. @param {WaterfallStep[]} steps */
function measureLabelWidth(steps) {
  const labels = [_("the sum"), _("{count} others", { count: steps.length }), ...steps.map(({ label }) => label)];
  const words = labels
    .flatMap((label) => (label.length > MAX_UNBROKEN_LENGTH ? label.split(/(?<=[\s-])/) : label))
    .map((word) => word.trim());
  return Math.max(MIN_LABELED_WIDTH, measureMaxWidth(words, MAX_BAR_WIDTH - LABEL_PADDING, LABEL_SIZE) + LABEL_PADDING);
}

/**
 * Return at most `count` steps: the largest by magnitude, in descending order of value, and one that sums the rest.
 * @param {WaterfallStep[]} steps
 * @param {number} count
 * @param {(() => void) | undefined} onShowAll
 * @returns {WaterfallStep[]}
 */
function groupSmallSteps(steps, count, onShowAll) {
  const ranked = steps.toSorted(
    (a, b) => Number(b.isSelected ?? 0) - Number(a.isSelected ?? 0) || Math.abs(b.value) - Math.abs(a.value),
  );
  const rest = steps.length > count ? ranked.splice(count - 1) : [];
  const others = {
    id: "others",
    label: _("{count} others", { count: rest.length }),
    color: "subtle",
    onActivate: onShowAll,
  };
  ranked.sort((a, b) => b.value - a.value);
  return rest.length ? [...ranked, { ...others, value: rest.reduce((sum, { value }) => sum + value, 0) }] : ranked;
}

/**
 * Return the indices of the largest steps whose labels overlap neither each other nor the total's.
 * @param {WaterfallStep[]} steps @param {number} barWidth @param {number} labelWidth
 */
function selectLabeledSteps(steps, barWidth, labelWidth) {
  /** @type {number[]} */
  const labeledIndices = [];
  for (const index of findTopIndices(
    steps.map(({ value }) => Math.abs(value)),
    steps.length,
  )) {
    const isClearOfTotalLabel = (steps.length - index - 0.5) * barWidth >= labelWidth / 2;
    if (isClearOfTotalLabel && labeledIndices.every((other) => Math.abs(other - index) * barWidth >= labelWidth))
      labeledIndices.push(index);
  }
  return labeledIndices;
}

/**
 * @param {WaterfallStep[]} steps @param {number} total @param {number} labelWidth @param {Size} availableSize
 * @returns {Drawing}
 */
function drawWaterfall(steps, total, labelWidth, availableSize) {
  let cumulativeSum = 0;
  const spans = steps.map((step) => ({ ...step, from: cumulativeSum, to: (cumulativeSum += step.value) }));
  spans.push({ id: "total", label: _("the sum"), value: total, color: "foreground", from: 0, to: total });
  const [low, high] = [Math.min, Math.max].map((findExtreme) => findExtreme(0, ...spans.map(({ to }) => to)));
  const barWidth = clampNumber(
    Math.min(availableSize.width / spans.length, (availableSize.width - labelWidth) / steps.length),
    MIN_BAR_WIDTH,
    MAX_BAR_WIDTH,
  );
  // The total's bar always fits a label.
  const totalWidth = clampNumber(availableSize.width - steps.length * barWidth, labelWidth, MAX_BAR_WIDTH);
  const width = steps.length * barWidth + totalWidth;
  const labeledIndices = selectLabeledSteps(steps, barWidth, labelWidth);
  const wrapLabel = (/** @type {string} */ label, /** @type {number} */ slotWidth) =>
    wrapText(label, Math.max(slotWidth, labelWidth) - LABEL_PADDING, LABEL_SIZE, true);
  const lineCount = Math.max(2, ...labeledIndices.map((index) => wrapLabel(steps[index].label, barWidth).length));
  const bottomMargin = 6 + lineCount * LABEL_LINE_HEIGHT;
  const height = Math.max(availableSize.height, TOP_MARGIN + MIN_PLOT_HEIGHT + bottomMargin);
  const bottom = height - bottomMargin;
  const scaleY = (/** @type {number} */ value) => bottom - ((value - low) / (high - low || 1)) * (bottom - TOP_MARGIN);

  const marks = spans.flatMap(({ id, label, value, color, from, to, onActivate, isSelected }, index) => {
    const [left, slotWidth, top] = [
      index * barWidth,
      id === "total" ? totalWidth : barWidth,
      Math.min(scaleY(from), scaleY(to)),
    ];
    const gap = Math.min(4, slotWidth / 10);
    const bar = {
      x: left + gap,
      y: top,
      width: slotWidth - 2 * gap,
      height: Math.max(1.5, Math.abs(scaleY(to) - scaleY(from))),
    };
    /** @type {Color} */
    const fill = value < 0 && id !== "total" ? [color, 0.45] : color;
    /** @type {Mark[]} */
    const barMarks = [
      createBox(bar.x, bar.y, bar.width, bar.height, { fill, radius: gap / 2 }),
      createBox(left, 0, slotWidth, height, {
        target: {
          id,
          onActivate,
          getTooltip: () => `${label}: ${Math.abs(value) < 0.01 ? formatNumber(value) : formatFixed(value)}`,
        },
      }),
    ];
    if (id !== "total")
      barMarks.push(createLine([left + slotWidth - gap, scaleY(to), left + slotWidth + gap, scaleY(to)], "muted"));
    if (isSelected) barMarks.push(createOutline(bar));
    if (id !== "total" && !labeledIndices.includes(index)) return barMarks;

    const centerX = Math.max(left + slotWidth / 2, labelWidth / 2);
    const lines = wrapLabel(label, slotWidth);
    const style = { align: /** @type {const} */ ("center") };
    // The number of adjacent bars under the value label.
    const neighborCount = slotWidth < labelWidth ? Math.ceil(labelWidth / 3 / barWidth) : 0;
    const labelBottom = Math.min(
      top,
      ...spans.slice(Math.max(0, index - neighborCount), index + neighborCount + 1).map((span) => scaleY(span.to)),
    );
    if (neighborCount)
      barMarks.unshift(createLine([left + slotWidth / 2, labelBottom, left + slotWidth / 2, bottom + 3], "divider"));
    return [
      ...barMarks,
      createText(centerX, labelBottom - 7, formatSigned(value), { ...style, size: 11.5, bold: true }),
      ...createTextLines(centerX, bottom + 11, lines, LABEL_LINE_HEIGHT, {
        ...style,
        size: LABEL_SIZE,
        fill: isSelected ? "foreground" : "muted",
        bold: isSelected,
      }),
    ];
  });
  return {
    width,
    height,
    marks: [createLine([0, scaleY(0), width, scaleY(0)], "divider"), ...marks],
  };
}

/**
 * With `showsAll`, draw every step in the given order. Otherwise draw the largest steps that fit.
 * @param {{name: string, steps: WaterfallStep[], total: number, legend: LegendItem[], showsAll?: boolean,
 *   onShowAll?: () => void}} content
 * @returns {Figure}
 */
export function createWaterfallFigure({ name, steps, total, legend, showsAll, onShowAll }) {
  const labelWidth = measureLabelWidth(steps);
  const computeMaxStepCount = (/** @type {Size} */ availableSize) =>
    Math.max(3, Math.floor(availableSize.width / labelWidth) - 1);
  return {
    name,
    legend,
    fill: true,
    drawFigure: (availableSize) =>
      drawWaterfall(
        showsAll ? steps : groupSmallSteps(steps, computeMaxStepCount(availableSize), onShowAll),
        total,
        labelWidth,
        availableSize,
      ),
    getTable: () => ({
      columns: [_("part"), _("adds")],
      rows: [...steps.map((step) => [step.label, step.value]), [_("the sum"), total]],
    }),
  };
}
