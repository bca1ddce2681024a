// The head grid with one number per head. Every analysis that scores heads uses this figure.

/** @import { Figure, Mark, Rect } from "../../charts/marks.js" */
/** @import { ColorScale } from "../../charts/scales.js" */
/** @import { ViewContext } from "../../panel/mount.js" */
import { createBox, createText } from "../../charts/marks.js";
import { ESTIMATE_SIGN } from "../../charts/matrix.js";
import { mapValueToColor } from "../../charts/scales.js";
import { measureTextWidth } from "../../charts/text-metrics.js";
import { _ } from "../../lib/i18n.js";
import { formatNumber, formatRoundedPercent, formatSigned } from "../../lib/number-format.js";
import { formatHeadLabel, listSublayers } from "../../state/sublayers.js";
import { createHeadGridFigure } from "./head-grid.js";

/**
 * A head with no `value` is pending, and shows its attention pattern. `tooltip` replaces the value in the tooltip.
 * @typedef {{sublayer: string, head: number, value?: number, isEstimate?: boolean, tooltip?: string}} HeadScore
 */

/**
 * @typedef {object} HeadScores
 * @property {string} name
 * @property {string} unit What a value measures, for the legend, the tooltips and the table.
 * @property {HeadScore[]} scores The grid has the sublayers that occur here, or all of them if it is empty.
 * @property {number} [badgeThreshold] The values are fractions, and those from this one up are badges on the attention
 *   patterns. By default they are signed, and color the cells.
 * @property {(sublayer: string, head: number) => void} [onActivate] Default: select the head.
 * @property {Figure["getTable"]} [getTable] Default: one row per head, with its value.
 */

const MIN_LABELED_WIDTH = 44;
const [BADGE_FONT_SIZE, BADGE_HEIGHT, DOT_SIZE] = [10.5, 13, 9];

/** @param {number | undefined} value */
export function formatScore(value, isEstimate = false) {
  return value === undefined ? "–" : (isEstimate ? ESTIMATE_SIGN : "") + formatSigned(value);
}

/** @param {Rect} rect @param {number} value @param {boolean | undefined} isEstimate @param {ColorScale} scale */
function drawColoredCell({ x, y, width, height }, value, isEstimate, scale) {
  const cell = createBox(x, y, width, height, { fill: mapValueToColor(scale, value) });
  const label = width >= MIN_LABELED_WIDTH ? formatScore(value, isEstimate) : isEstimate && ESTIMATE_SIGN;
  if (!label) return [cell];
  const fill = Math.abs(value) > 0.7 * scale.limit ? "surface" : "foreground";
  return [cell, createText(x + width / 2, y + height / 2, label, { align: "center", size: 12, fill, maxWidth: width })];
}

/** @param {Rect} rect @param {number} fraction @returns {Mark[]} */
function drawBadge({ x, y, width, height }, fraction) {
  const label = formatRoundedPercent(fraction);
  const badgeWidth = measureTextWidth(label, BADGE_FONT_SIZE, true) + 3;
  const outline = createBox(x, y, width, height, { stroke: "difference", thickness: 2 });
  const style = { fill: "difference", radius: 2 };
  if (badgeWidth > width) return [outline, createBox(x + width - DOT_SIZE, y, DOT_SIZE, DOT_SIZE, style)];
  return [
    outline,
    createBox(x + width - badgeWidth, y, badgeWidth, BADGE_HEIGHT, style),
    createText(x + width - badgeWidth / 2, y + 7, label, {
      align: "center",
      size: BADGE_FONT_SIZE,
      bold: true,
      fill: "surface",
    }),
  ];
}

/** @param {ViewContext} context @param {HeadScores} headScores @returns {Figure} */
export function createHeadScoreFigure(context, { name, unit, scores, badgeThreshold, onActivate, getTable }) {
  const { run } = context;
  const scoresByHead = new Map(scores.map((score) => [`${score.sublayer}/${score.head}`, score]));
  const scoredSublayers = new Set(scores.map(({ sublayer }) => sublayer));
  const scale = { limit: Math.max(0, ...scores.map(({ value = 0 }) => Math.abs(value))) };
  const hasBadges = badgeThreshold !== undefined;
  const sublayers = listSublayers(run).filter((sublayer) => !scores.length || scoredSublayers.has(sublayer.name));
  const grid = createHeadGridFigure(context, sublayers, {
    onActivate,
    drawCell(sublayer, head, rect, pattern) {
      const { value, isEstimate } = scoresByHead.get(`${sublayer}/${head}`) ?? {};
      if (value === undefined) return [pattern];
      if (!hasBadges) return drawColoredCell(rect, value, isEstimate, scale);
      return [pattern, ...(value < badgeThreshold ? [] : drawBadge(rect, value))];
    },
    getAnnotation(sublayer, head) {
      const { value, isEstimate, tooltip } = scoresByHead.get(`${sublayer}/${head}`) ?? {};
      if (tooltip || value === undefined) return tooltip ?? "";
      return _("{name}: {value}", {
        name: unit,
        value: hasBadges ? formatRoundedPercent(value) : formatScore(value, isEstimate),
      });
    },
  });
  const getScoreTable = () => ({
    columns: [_("head"), unit],
    rows: scores.map(({ sublayer, head, value = null, isEstimate }) => [
      formatHeadLabel(sublayer, head, run.family),
      isEstimate ? ESTIMATE_SIGN + formatNumber(value ?? 0) : value,
    ]),
  });
  const legend = hasBadges
    ? [
        ...(grid.legend ?? []),
        { label: _("scores {share} or more", { share: formatRoundedPercent(badgeThreshold) }), color: "difference" },
      ]
    : [{ label: unit, scale }];
  return { ...grid, name, legend, getTable: getTable ?? getScoreTable };
}
