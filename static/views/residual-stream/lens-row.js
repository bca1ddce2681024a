// The logit lens row at the bottom of the residual stream figure.

/** @import { LensPrediction } from "../../api/types.js" */
/** @import { Mark, TextMark } from "../../charts/marks.js" */
/** @import { ViewContext } from "../../panel/mount.js" */
/** @import { ColumnSpan } from "./columns.js" */
/** @import { SegmentLayout, StreamLayout } from "./layout.js" */
import { createBox, createText } from "../../charts/marks.js";
import { measureTextWidth } from "../../charts/text-metrics.js";
import { _ } from "../../lib/i18n.js";
import { formatPercent, formatRoundedPercent } from "../../lib/number-format.js";
import { formatToken, quoteToken } from "../../lib/text-format.js";
import { formatSublayerLabel } from "../../state/sublayers.js";
import { getCenterX } from "./columns.js";
import { LENS_HEIGHTS, isInOpenBlock } from "./layout.js";

/** @typedef {ColumnSpan & {name: string, prediction?: LensPrediction, isFinal: boolean}} LensEntry */

const LABEL_SIZE = 12;
const LABEL_GAP = 3;
const PERCENT_SIZE = 10.5;
const MIN_INLINE_PERCENT_WIDTH = 90;
/** Text shrinks to this fraction of its size before it is omitted. */
const MIN_TEXT_SCALE = 0.8;

/**
 * Return the sublayers to apply the logit lens after: each block's last, and all of the open block's.
 * @param {ViewContext} context
 */
export function listLensSublayers({ run, outputStack, selection }) {
  const { stations: sublayers } = run.stacks[outputStack];
  return sublayers.filter(({ kind, name }) => kind === "ffn" || isInOpenBlock(selection, name)).map(({ name }) => name);
}

/** @param {LensEntry} entry */
function measureLabel({ prediction, isFinal }) {
  return measureTextWidth(prediction ? formatToken(prediction) : "?", LABEL_SIZE, isFinal);
}

/** @param {LensEntry} entry */
function isLabelTooWide(entry) {
  return measureLabel(entry) * MIN_TEXT_SCALE > entry.width - 1;
}

/** @param {LensEntry} entry @param {number} height */
function isLabelRotated(entry, height) {
  const labelWidth = measureLabel(entry);
  return (
    height === LENS_HEIGHTS.rotated && labelWidth > entry.width && entry.width >= 11 && labelWidth * MIN_TEXT_SCALE < 48
  );
}

/**
 * Return one entry per label. If a label is too wide, consecutive entries with its token share one label, which may
 * also use the unused width of the adjacent entries.
 * @param {LensEntry[]} entries @param {number} height @returns {LensEntry[]}
 */
function layOutLabels(entries, height) {
  const needsWidth = (/** @type {LensEntry} */ entry) => isLabelTooWide(entry) && !isLabelRotated(entry, height);
  /** @type {LensEntry[][]} */
  const groups = [];
  for (const entry of entries) {
    const group = groups.at(-1);
    if (group && entry.prediction && entry.prediction.id === group[0].prediction?.id) group.push(entry);
    else groups.push([entry]);
  }
  const merged = groups.flatMap((group) => {
    const [first, last] = [group[0], group[group.length - 1]];
    return group.some(needsWidth) ? [{ ...last, x: first.x, width: last.x + last.width - first.x }] : group;
  });
  const measureUnusedWidth = (/** @type {LensEntry | undefined} */ entry) =>
    entry && entry.width < MIN_INLINE_PERCENT_WIDTH
      ? Math.max(0, (entry.width - measureLabel(entry)) / 2 - LABEL_GAP)
      : 0;
  return merged.map((entry, index) => {
    if (!needsWidth(entry)) return entry;
    const [left, right] = [merged[index - 1], merged[index + 1]].map(measureUnusedWidth);
    return { ...entry, x: entry.x - left, width: entry.width + left + right };
  });
}

/**
 * Return the width of the probability of `entry` if it is drawn beside the token, or else 0.
 * @param {LensEntry} entry @param {number} height
 */
function measureInlinePercent(entry, height) {
  if (height !== LENS_HEIGHTS.compact || !entry.prediction) return 0;
  const percentWidth = measureTextWidth(formatProbability(entry.prediction), PERCENT_SIZE) + 5;
  return entry.width < Math.max(MIN_INLINE_PERCENT_WIDTH, measureLabel(entry) + percentWidth + 10) ? 0 : percentWidth;
}

/** @param {LensPrediction} prediction */
function formatProbability({ probability }) {
  return formatRoundedPercent(probability).replace(/\s/, "");
}

/**
 * Draw the token of `entry`. A token that does not fit is omitted, and its tooltip names it.
 * @param {LensEntry} entry @param {number} y @param {number} height @returns {Mark[]}
 */
function drawLabel(entry, y, height) {
  const { prediction, isFinal, width } = entry;
  const x = getCenterX(entry);
  if (!prediction) return [createText(x, y + 9, "?", { align: "center", bold: true, fill: "muted" })];
  const label = formatToken(prediction);
  /** @type {Partial<TextMark>} */
  const style = { size: LABEL_SIZE, bold: isFinal, fill: isFinal ? "output" : "foreground", align: "center" };
  if (isLabelRotated(entry, height))
    return [createText(x, y + 15, label, { ...style, size: 11, angle: -90, maxWidth: 45, align: "right" })];
  if (isLabelTooWide(entry)) return [];
  const offsetY = height === LENS_HEIGHTS.compact ? 8 : height === LENS_HEIGHTS.full ? 11 : 24;
  const labelX = x - measureInlinePercent(entry, height) / 2;
  return [createText(labelX, y + offsetY, label, { ...style, maxWidth: width - 1 })];
}

/** Draw the probability of `entry`, if it fits. @param {LensEntry} entry @param {number} y @param {number} height @returns {Mark[]} */
function drawProbability(entry, y, height) {
  if (!entry.prediction) return [];
  const [x, percent] = [getCenterX(entry), formatProbability(entry.prediction)];
  if (height === LENS_HEIGHTS.compact) {
    const percentWidth = measureInlinePercent(entry, height);
    const right = x + (measureLabel(entry) + percentWidth) / 2;
    return percentWidth
      ? [createText(right, y + 8, percent, { align: "right", size: PERCENT_SIZE, fill: "muted" })]
      : [];
  }
  const [offsetY, size] = height === LENS_HEIGHTS.full ? [26, PERCENT_SIZE] : [8, 9];
  return measureTextWidth(percent, size) <= entry.width
    ? [createText(x, y + offsetY, percent, { align: "center", size, fill: "muted" })]
    : [];
}

/**
 * @param {ViewContext} context @param {StreamLayout} layout @param {SegmentLayout} segment
 * @param {LensPrediction[]} predictions @returns {Mark[]}
 */
export function drawLensRow({ run, outputStack, outputPosition }, { lensHeight }, segment, predictions) {
  const y = segment.lensY;
  const entries = segment.blocks
    .flatMap(({ isOpen, columns, x, width }) =>
      isOpen ? columns : [{ name: columns[columns.length - 1].name, x, width: width - 2 }],
    )
    .map(({ name, x, width }) => {
      const prediction = predictions.find((candidate) => candidate.name === name);
      return { name, x, width, prediction, isFinal: prediction?.id === predictions.at(-1)?.id };
    });
  const labelEntries = layOutLabels(entries, lensHeight);
  const isCompact = lensHeight === LENS_HEIGHTS.compact;
  const marks = [
    ...labelEntries.flatMap((entry) => drawLabel(entry, y, lensHeight)),
    ...(isCompact ? labelEntries : entries).flatMap((entry) => drawProbability(entry, y, lensHeight)),
  ];
  const hitBoxes = entries.flatMap(({ name, x, width, prediction }) => {
    if (!prediction) return [];
    const getTooltip = () =>
      _("If the model stopped after {sublayer}, it would predict {guess} at {token}: {probability} (logit lens)", {
        sublayer: formatSublayerLabel(name, run.family),
        token: quoteToken(run.tokens[outputStack][outputPosition]),
        guess: quoteToken(prediction),
        probability: formatPercent(prediction.probability),
      });
    return [createBox(x, y, width, lensHeight, { target: { id: `${name}.lens`, getTooltip } })];
  });
  const right = segment.blocks[0].x - 6;
  const maxWidth = right - segment.x;
  const labels = [_("logit lens"), ...(isCompact ? [] : [_("best guess so far")])]
    .filter((label, index) => index === 0 || measureTextWidth(label, 11) * MIN_TEXT_SCALE <= maxWidth)
    .map((label, index) =>
      createText(right, y + (isCompact ? 8 : 11) + 15 * index, label, {
        align: "right",
        size: 11,
        fill: "muted",
        maxWidth,
      }),
    );
  return [...marks, ...hitBoxes, ...labels];
}
