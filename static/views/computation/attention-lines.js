// Attention weights as lines from query tokens to key tokens.

/** @import { Drawing, LegendItem, Mark, Size } from "../../charts/marks.js" */
/** @import { Child } from "../../lib/dom.js" */
/** @import { ViewContext } from "../../panel/mount.js" */
import { buildFigure } from "../../charts/figure.js";
import { createBox, createLine, createText } from "../../charts/marks.js";
import { measureMaxWidth } from "../../charts/text-metrics.js";
import { clampNumber, createRange, findTopIndices } from "../../lib/collections.js";
import { _ } from "../../lib/i18n.js";
import { formatPercent } from "../../lib/number-format.js";
import { formatToken, quoteToken } from "../../lib/text-format.js";
import { getAttentionTokens } from "../../state/sublayers.js";
import { buildChoiceGroup, buildNote } from "../../ui/controls.js";

/** Above this many weights, only the selected query is drawn, because the lines would be illegible. */
const MAX_WEIGHT_COUNT = 20000;
const MIN_VISIBLE_WEIGHT = 0.01;
const SERIES_COLOR_COUNT = 12;

/**
 * One row of one head's attention pattern.
 * @typedef {{head: number, query: number, weights: number[], color: string}} PatternRow
 */

/**
 * Without `selectedHead`, all heads are drawn.
 * @param {ViewContext} context @param {string} sublayer @param {number} [selectedHead] @returns {Promise<Child[]>}
 */
export async function buildAttentionLines(context, sublayer, selectedHead) {
  const { run, model, scene, selection, position, fetchForExperiment } = context;
  const { queries, keys } = getAttentionTokens(run, sublayer);
  const heads = selectedHead === undefined ? createRange(model.config.heads) : [selectedHead];
  const getHeadColor = (/** @type {number} */ head) =>
    selectedHead === undefined ? `series-${head % SERIES_COLOR_COUNT}` : "attention";
  const canShowAllQueries = heads.length * queries.length * keys.length <= MAX_WEIGHT_COUNT;
  const showsAllQueries = canShowAllQueries && selection.everyToken === true;
  const { values } = await fetchForExperiment("POST /api/tensor", {
    name: `${sublayer}.pattern`,
    position: showsAllQueries ? undefined : position,
  });
  /** `values` is [head, query, key], or [head, key] for one query. @param {number} head @param {number} query */
  const getWeights = (head, query) =>
    showsAllQueries ? /** @type {number[][][]} */ (values)[head][query] : /** @type {number[][]} */ (values)[head];
  const patternRows = heads.flatMap((head) =>
    (showsAllQueries ? createRange(queries.length) : [position]).map((query) => {
      return { head, query, weights: getWeights(head, query), color: getHeadColor(head) };
    }),
  );
  /** @type {LegendItem[]} */
  const legend = heads.map((head) => ({ label: _("head {head}", { head }), color: getHeadColor(head), shape: "line" }));
  const getTable = () => ({
    columns: [_("token"), _("head"), ...keys.map(formatToken)],
    rows: patternRows.map(({ query, head, weights }) => [formatToken(queries[query]), head, ...weights]),
  });
  const options = { one: _("Selected token"), all: _("Every token") };
  const setQueryMode = (/** @type {string} */ mode) =>
    scene.updateSelection({ everyToken: mode === "all" || undefined });
  return [
    canShowAllQueries
      ? buildChoiceGroup(_("Lines from"), options, showsAllQueries ? "all" : "one", setQueryMode)
      : buildNote(_("This text is long, so lines leave only the selected token.")),
    buildFigure({
      name: _("Attention lines"),
      fill: true,
      legend,
      getTable,
      drawFigure: (availableSize) => drawAttentionLines(context, sublayer, patternRows, availableSize),
    }),
  ];
}

/**
 * @param {ViewContext} context
 * @param {string} sublayer
 * @param {PatternRow[]} patternRows
 * @param {Size} availableSize
 * @returns {Drawing}
 */
function drawAttentionLines({ run, scene, position }, sublayer, patternRows, availableSize) {
  const { queries, keys } = getAttentionTokens(run, sublayer);
  const rowCount = Math.max(queries.length, keys.length);
  const rowHeight = clampNumber(availableSize.height / rowCount, 14, 28);
  const getRowY = (/** @type {number} */ index) => (index + 0.5) * rowHeight;
  const left = measureMaxWidth(queries.map(formatToken), 90, 12) + 14;
  const right = Math.min(availableSize.width, 620) - measureMaxWidth(keys.map(formatToken), 90, 12) - 14;
  const centerX = (left + right) / 2;
  const selectedRows = patternRows.filter(({ query }) => query === position);

  /** @type {Mark[]} */
  const marks = patternRows.flatMap(({ head, query, weights, color }) => {
    // Each head has a vertical offset, so that its lines do not cover those of other heads.
    const headOffset = selectedRows.length > 1 ? (head / (selectedRows.length - 1) - 0.5) * rowHeight * 0.6 : 0;
    const queryY = getRowY(query) + headOffset;
    return weights.flatMap((weight, key) => {
      const style = {
        curved: true,
        thickness: 0.6 + weight * (selectedRows.length > 1 ? 2.5 : 5),
        opacity: 0.9 * Math.sqrt(weight),
      };
      const keyY = getRowY(key) + headOffset;
      return weight < MIN_VISIBLE_WEIGHT
        ? []
        : [createLine([left, queryY, centerX, queryY, centerX, keyY, right, keyY], color, style)];
    });
  });
  queries.forEach((token, index) => {
    const target = {
      id: `query ${index}`,
      getTooltip: () => _("Show whom {token} looks at", { token: quoteToken(token) }),
      onActivate: () => scene.updateSelection({ position: index }),
    };
    marks.push(
      createBox(0, index * rowHeight, left - 4, rowHeight, {
        fill: index === position ? "selected" : undefined,
        radius: 4,
        target,
      }),
      createText(left - 8, getRowY(index), formatToken(token), {
        align: "right",
        size: 12,
        bold: index === position,
        maxWidth: left - 10,
      }),
    );
  });
  keys.forEach((token, index) => {
    const getTooltip = () => {
      const weightLines = findTopIndices(
        selectedRows.map(({ weights }) => weights[index]),
        4,
      ).map((rowIndex) =>
        _("head {head}: {weight}", {
          head: selectedRows[rowIndex].head,
          weight: formatPercent(selectedRows[rowIndex].weights[index]),
        }),
      );
      return [`${quoteToken(queries[position])} → ${quoteToken(token)}`, ...weightLines].join("\n");
    };
    marks.push(
      createText(right + 8, getRowY(index), formatToken(token), {
        size: 12,
        maxWidth: availableSize.width - right - 10,
      }),
      createBox(right + 4, index * rowHeight, Math.min(104, availableSize.width - right - 4), rowHeight, {
        target: { id: `key ${index}`, getTooltip },
      }),
    );
  });
  return {
    width: availableSize.width,
    height: rowCount * rowHeight,
    marks,
    scrollTarget: { x: 0, y: getRowY(position), width: 0, height: 0, key: `${position}` },
  };
}
