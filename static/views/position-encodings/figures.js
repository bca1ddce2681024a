// Figures for position encodings: rotation angles per dimension pair, and attention score by key position.

/** @import { RotationPair } from "../../api/types.js" */
/** @import { Drawing, Figure, Mark, Size } from "../../charts/marks.js" */
import { createBox, createLine, createText, createTextLines } from "../../charts/marks.js";
import { measureTextWidth, wrapText } from "../../charts/text-metrics.js";
import { clampNumber } from "../../lib/collections.js";
import { _ } from "../../lib/i18n.js";
import { formatFixed, formatInteger, formatNumber } from "../../lib/number-format.js";

const [QUERY_COLOR, KEY_COLOR] = ["attention", "difference"];
const [LABEL_SIZE, LINE_HEIGHT, MIN_RADIUS, MAX_RADIUS] = [10.5, 13, 16, 120];
const SCORE_CHART_LAYOUT = { left: 32, top: 20, bottom: 16, height: 104 };

/**
 * Return the label lines of each pair for a cell of `width`. A narrow cell has only the angle.
 * @param {RotationPair[]} pairs @param {number} width
 */
function createRotationLabels(pairs, width) {
  const labels = pairs.map(({ between, wavelength }) => [
    _("{angle}° apart", { angle: formatNumber(between) }),
    ...wrapText(_("{tokens} tokens a turn", { tokens: formatNumber(wavelength) }), width - 6, LABEL_SIZE),
  ]);
  const isFitting = labels.every(
    (lines) => lines.length <= 3 && measureTextWidth(lines[0], LABEL_SIZE, true) < width - 4,
  );
  return isFitting ? labels : pairs.map(({ between }) => [`${formatNumber(between)}°`]);
}

/** @param {RotationPair[]} pairs @param {Size} availableSize @returns {Drawing} */
function drawRotations(pairs, availableSize) {
  const isNarrow = availableSize.width < Math.max(2.2 * availableSize.height, pairs.length * 3 * MIN_RADIUS);
  const columnCount = isNarrow ? 2 : pairs.length;
  const [width, rowCount] = [availableSize.width / columnCount, pairs.length / columnCount];
  const labels = createRotationLabels(pairs, width);
  const labelHeight = LINE_HEIGHT * Math.max(...labels.map(({ length }) => length)) + 10;
  const maxRadius = Math.min(width / 2 - 4, (availableSize.height / rowCount - labelHeight) / 2);
  const radius = clampNumber(maxRadius, MIN_RADIUS, MAX_RADIUS);
  const height = 2 * radius + labelHeight;
  const marks = pairs.flatMap((pair, index) => {
    const [x, y] = [((index % columnCount) + 0.5) * width, Math.floor(index / columnCount) * height + radius + 2];
    /** @type {(degrees: number, color: string, relativeLength: number) => Mark} */
    const drawVector = (degrees, color, relativeLength) => {
      const angle = (degrees * Math.PI) / 180;
      return createLine(
        [x, y, x + relativeLength * radius * Math.sin(angle), y - relativeLength * radius * Math.cos(angle)],
        color,
        { thickness: 3.5 },
      );
    };
    const placeholders = { tokens: formatNumber(pair.wavelength), angle: formatNumber(pair.between) };
    const target = {
      id: `pair ${index}`,
      getTooltip: () => _("One turn takes {tokens} tokens. The hands are {angle}° apart.", placeholders),
    };
    return [
      createBox(x - radius, y - radius, 2 * radius, 2 * radius, { fill: "band", stroke: "subtle", radius, target }),
      drawVector(pair.query, QUERY_COLOR, 0.92),
      drawVector(pair.key, KEY_COLOR, 0.66),
      createBox(x - 3, y - 3, 6, 6, { fill: "foreground", radius: 3 }),
      createText(x, y + radius + 10, labels[index][0], { align: "center", size: LABEL_SIZE, bold: true }),
      ...createTextLines(x, y + radius + 10 + LINE_HEIGHT, labels[index].slice(1), LINE_HEIGHT, {
        align: "center",
        size: LABEL_SIZE,
        fill: "muted",
      }),
    ];
  });
  return { width: availableSize.width, height: rowCount * height, marks };
}

/** @param {string} name @param {RotationPair[]} pairs @returns {Figure} */
export function createRotationFigure(name, pairs) {
  return {
    name,
    fill: true,
    legend: [
      { label: _("query"), color: QUERY_COLOR, shape: "line" },
      { label: _("key"), color: KEY_COLOR, shape: "line" },
    ],
    drawFigure: (availableSize) => drawRotations(pairs, availableSize),
    getTable: () => ({
      columns: [_("tokens a turn"), _("query"), _("key"), _("degrees apart")],
      rows: pairs.map(({ wavelength, query, key, between }) => [wavelength, query, key, between]),
    }),
  };
}

/**
 * `scoreRange` is the [min, max] of the y axis, which all schemes share.
 * @param {string} name
 * @param {number[]} scores
 * @param {number} start
 * @param {number[]} scoreRange
 * @param {(start: number) => void} onSelectPosition
 * @returns {Figure}
 */
export function createScoreFigure(name, scores, start, [low, high], onSelectPosition) {
  /** @param {Size} availableSize @returns {Drawing} */
  function drawScores({ width }) {
    const { left, top } = SCORE_CHART_LAYOUT;
    const axisTitle = _("the key's position");
    // If the axis title does not fit between the tick labels, it goes below them.
    const isTitleInline = measureTextWidth(axisTitle, LABEL_SIZE) < width - left - 50;
    const titleLines = wrapText(axisTitle, width, LABEL_SIZE);
    const extraHeight = isTitleInline ? 0 : titleLines.length * LINE_HEIGHT;
    const [bottom, height] = [SCORE_CHART_LAYOUT.bottom + extraHeight, SCORE_CHART_LAYOUT.height + extraHeight];
    const tickY = height - bottom + 9;
    const columnWidth = (width - left - 2) / scores.length;
    const scaleX = (/** @type {number} */ position) => left + (position + 0.5) * columnWidth;
    const scaleY = (/** @type {number} */ score) =>
      top + 6 + ((high - score) / (high - low || 1)) * (height - top - bottom - 12);
    const tickStyle = { size: LABEL_SIZE, fill: "muted" };
    const targets = scores.map((score, position) => {
      const getTooltip = () =>
        _("With the key at position {position}, the score is {score}", { position, score: formatFixed(score) });
      return createBox(left + position * columnWidth, top, columnWidth, height - top - bottom, {
        target: { id: `start ${position}`, getTooltip, onActivate: () => onSelectPosition(position) },
      });
    });
    const marks = [
      createBox(left, top, width - left - 2, height - top - bottom, { fill: "band", radius: 3 }),
      createText(0, 9, _("score {score}", { score: formatFixed(scores[start]) }), { bold: true, maxWidth: width }),
      ...[low, high].map((score) =>
        createText(left - 4, scaleY(score), formatNumber(Math.round(score * 10) / 10), {
          ...tickStyle,
          align: "right",
        }),
      ),
      ...[0, scores.length - 1].map((position) =>
        createText(position ? width - 2 : left, tickY, formatInteger(position), {
          ...tickStyle,
          align: position ? "right" : "left",
        }),
      ),
      ...(isTitleInline
        ? [createText((left + width) / 2, tickY, axisTitle, { ...tickStyle, align: "center" })]
        : createTextLines(width / 2, tickY + LINE_HEIGHT, titleLines, LINE_HEIGHT, { ...tickStyle, align: "center" })),
      createLine(
        scores.flatMap((score, position) => [scaleX(position), scaleY(score)]),
        "output",
        { thickness: 2 },
      ),
      createBox(scaleX(start) - 5, scaleY(scores[start]) - 5, 10, 10, {
        fill: "foreground",
        stroke: "surface",
        radius: 5,
      }),
      ...targets,
    ];
    return { width, height, marks };
  }
  return {
    name,
    drawFigure: drawScores,
    getTable: () => ({
      columns: [_("the key's position"), _("score")],
      rows: scores.map((score, position) => [position, score]),
    }),
  };
}
