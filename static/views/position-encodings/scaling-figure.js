// The figure of RoPE scaling: the divisor of each column pair's frequency, under each method.

/** @import { PositionEncodings } from "../../api/types.js" */
/** @import { Drawing, Figure, Size } from "../../charts/marks.js" */
import { createBox, createLine, createText, createTextLines } from "../../charts/marks.js";
import { DEFAULT_FONT_SIZE, wrapText } from "../../charts/text-metrics.js";
import { _ } from "../../lib/i18n.js";
import { formatNumber } from "../../lib/number-format.js";

/** @typedef {PositionEncodings["scaling"]} ScalingMethod */

const LABEL_SIZE = 10.5;
const MARGINS = { left: 34, bottom: 18 };
const TITLE_LINE_HEIGHT = 15;
const MIN_PLOT_HEIGHT = 34;
/** @type {Record<ScalingMethod, string>} */
const METHOD_COLORS = { linear: "subtle", llama3: "output", yarn: "ffn" };

/** @returns {Record<ScalingMethod, string>} */
export function getMethodLabels() {
  return { linear: _("Linear"), llama3: "Llama 3", yarn: "YaRN" };
}

/** @param {PositionEncodings} encodings @param {ScalingMethod[]} methods @param {Size} size @returns {Drawing} */
function drawDivisors({ divisors, scaling, slowdown, wavelengths }, methods, size) {
  const { left, bottom } = MARGINS;
  const titleLines = wrapText(_("How much each hand is slowed"), size.width, DEFAULT_FONT_SIZE, true);
  const top = titleLines.length * TITLE_LINE_HEIGHT + 5;
  const [width, height] = [size.width, Math.max(top + MIN_PLOT_HEIGHT + bottom, size.height)];
  const [plotWidth, plotHeight] = [width - left - 2, height - top - bottom];
  const columnWidth = plotWidth / wavelengths.length;
  const scaleY = (/** @type {number} */ divisor) =>
    top + 6 + ((slowdown - divisor) / (slowdown - 1 || 1)) * (plotHeight - 12);
  const labels = getMethodLabels();
  const tickStyle = { size: LABEL_SIZE, fill: "muted" };
  const drawMethod = (/** @type {ScalingMethod} */ method) =>
    createLine(
      divisors[method].flatMap((divisor, pair) => [left + (pair + 0.5) * columnWidth, scaleY(divisor)]),
      METHOD_COLORS[method],
      { thickness: method === scaling ? 4 : 1.5 },
    );
  const targets = wavelengths.map((wavelength, pair) => {
    const getTooltip = () =>
      [
        _("{tokens} tokens a turn", { tokens: formatNumber(wavelength) }),
        ...methods.map((method) => `${labels[method]}: ÷ ${formatNumber(divisors[method][pair])}`),
      ].join("\n");
    return createBox(left + pair * columnWidth, top, columnWidth, plotHeight, {
      target: { id: `divisor ${pair}`, getTooltip },
    });
  });
  const tickY = height - bottom + 10;
  const marks = [
    createBox(left, top, plotWidth, plotHeight, { fill: "band", radius: 3 }),
    ...createTextLines(0, 9, titleLines, TITLE_LINE_HEIGHT, { bold: true }),
    ...[...new Set([1, slowdown])].map((divisor) =>
      createText(left - 4, scaleY(divisor), `÷ ${formatNumber(divisor)}`, { ...tickStyle, align: "right" }),
    ),
    createText(left, tickY, _("fast"), tickStyle),
    createText(width - 2, tickY, _("slow"), { ...tickStyle, align: "right" }),
    ...methods.filter((method) => method !== scaling).map(drawMethod),
    drawMethod(scaling),
    ...targets,
  ];
  return { width, height, marks };
}

/** @param {PositionEncodings} encodings @returns {Figure} */
export function createScalingFigure(encodings) {
  const labels = getMethodLabels();
  const methods = /** @type {ScalingMethod[]} */ (Object.keys(labels));
  return {
    name: _("How much each hand is slowed"),
    fill: true,
    legend: methods.map((method) => ({ label: labels[method], color: METHOD_COLORS[method], shape: "line" })),
    drawFigure: (availableSize) => drawDivisors(encodings, methods, availableSize),
    getTable: () => ({
      columns: [_("tokens a turn"), ...Object.values(labels)],
      rows: encodings.wavelengths.map((wavelength, pair) => [
        wavelength,
        ...methods.map((method) => encodings.divisors[method][pair]),
      ]),
    }),
  };
}
