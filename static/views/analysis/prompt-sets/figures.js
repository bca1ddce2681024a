// The figures of an analysis over a prompt set: the mean of every part, and the spread of the largest.

/** @import { JobResult, SetPart, SetResult } from "../../../api/types.js" */
/** @import { Figure } from "../../../charts/marks.js" */
/** @import { ViewContext } from "../../../panel/mount.js" */
import { createMatrixFigure } from "../../../charts/matrix.js";
import { drawStripPlot } from "../../../charts/strip-plot.js";
import { _ } from "../../../lib/i18n.js";
import { formatSigned } from "../../../lib/number-format.js";
import { formatToken } from "../../../lib/text-format.js";
import { formatSublayerLabel, getKindColor, parseSublayerName } from "../../../state/sublayers.js";
import { createHeadScoreFigure } from "../../shared/head-scores.js";

/** @typedef {SetPart & {label: string}} LabeledPart */

const MAX_STRIP_COUNT = 16;

/** @param {SetResult["baseline"]} distribution */
export function formatDistribution({ mean, std }) {
  return std === null ? formatSigned(mean) : `${formatSigned(mean)}\u00a0±\u00a0${formatSigned(std).replace("+", "")}`;
}

/** @param {SetPart} part */
function listValues({ values }) {
  return values.filter((value) => value !== null);
}

/** @param {SetPart} part */
function formatSpread(part) {
  const values = listValues(part);
  return _("mean {mean}, from {min} to {max}", {
    mean: formatDistribution(part),
    min: formatSigned(Math.min(...values)),
    max: formatSigned(Math.max(...values)),
  });
}

/** Sort by descending magnitude of the mean. @param {LabeledPart[]} parts */
export function rankParts(parts) {
  return parts.toSorted((a, b) => Math.abs(b.mean) - Math.abs(a.mean));
}

/** @param {ViewContext} context @param {LabeledPart[]} parts @returns {Figure} */
export function createSpreadFigure({ scene, selection }, parts) {
  const rankedParts = rankParts(parts);
  const strips = rankedParts.slice(0, MAX_STRIP_COUNT).map((part) => {
    const { stack, kind } = parseSublayerName(part.name);
    const sublayer = kind === "embed" ? `${stack}.embed` : part.name;
    return {
      id: [part.name, part.head ?? part.position].filter((item) => item !== undefined).join("/"),
      label: part.label,
      values: listValues(part),
      mean: part.mean,
      std: part.std ?? 0,
      valueLabel: formatDistribution(part),
      tooltip: `${part.label}\n${formatSpread(part)}`,
      color: getKindColor(kind),
      bold: sublayer === selection.station && part.head === selection.head,
      onActivate: () => scene.selectSublayer(sublayer, part.head),
    };
  });
  const pairLabels = parts[0].values.map((value, index) => _("pair {number}", { number: index + 1 }));
  return {
    name: _("The spread over the pairs"),
    fill: true,
    legend: [
      { label: _("mean"), color: "foreground", shape: "tick" },
      { label: _("± standard deviation. Each dot is a pair"), color: ["foreground", 0.12] },
    ],
    drawFigure: (availableSize) => drawStripPlot(strips, availableSize),
    getTable: () => ({
      columns: [_("part"), _("mean"), _("standard deviation"), ...pairLabels],
      rows: rankedParts.map(({ label, mean, std, values }) => [label, mean, std, ...values]),
    }),
  };
}

/** @param {ViewContext} context @param {LabeledPart[]} parts @param {string} unit */
export function createMeanHeadFigure(context, parts, unit) {
  const scores = parts.flatMap((part) =>
    part.head === undefined
      ? []
      : { sublayer: part.name, head: part.head, value: part.mean, tooltip: formatSpread(part) },
  );
  return createHeadScoreFigure(context, { name: _("The mean of each head"), unit, scores });
}

/**
 * Create the [token, sublayer] matrix of mean changes in `stack`. The rows have the tokens of the longest pair.
 * @param {JobResult<"POST /api/prompt-set/patching">} result @param {LabeledPart[]} parts @param {string} stack
 * @param {string} unit
 */
export function createMeanPositionFigure({ tokens, source_tokens: sourceTokens }, parts, stack, unit) {
  const names = [...new Set(parts.map(({ name }) => name))].filter((name) => parseSublayerName(name).stack === stack);
  const partsByCell = new Map(parts.map((part) => [`${part.name}/${part.position}`, part]));
  // A partial result lacks the first positions until it has a pair that long.
  const cells = tokens[stack].map((token, position) => names.map((name) => partsByCell.get(`${name}/${position}`)));
  const rows = tokens[stack].map((token, position) =>
    [...new Set([token, sourceTokens[stack][position]].map(formatToken))].join("/"),
  );
  return createMatrixFigure({
    name: _("Each patch's effect"),
    unit,
    rows,
    columns: names.map((name) => formatSublayerLabel(name)),
    values: cells.map((row) => row.map((part) => part?.mean ?? 0)),
    scale: { limit: Math.max(...cells.flat().map((part) => Math.abs(part?.mean ?? 0))) },
    fill: true,
    getCellState: (row, column) => (cells[row][column] ? undefined : "pending"),
    getTooltip(row, column) {
      const part = cells[row][column];
      return part ? `${part.label}\n${formatSpread(part)}` : "…";
    },
  });
}
