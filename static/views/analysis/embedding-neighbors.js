// The nearest neighbors of a token in the embedding matrix, as a bar chart and a PCA projection.

/** @import { ResponseBody } from "../../api/types.js" */
/** @import { Drawing, Mark, Rect, Size } from "../../charts/marks.js" */
/** @import { View } from "../../panel/mount.js" */
import { fetchCached } from "../../api/cache.js";
import { drawBars } from "../../charts/bars.js";
import { buildFigure } from "../../charts/figure.js";
import { createBox, createLine, createText } from "../../charts/marks.js";
import { measureTextWidth } from "../../charts/text-metrics.js";
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { formatNumber, formatRoundedPercent } from "../../lib/number-format.js";
import { formatToken, quoteToken } from "../../lib/text-format.js";
import { buildNote } from "../../ui/controls.js";
import { buildTokenPicker } from "./token-picker.js";

/** @typedef {ResponseBody<"POST /api/neighbours">["neighbours"][number]} Neighbor */

const [MARGIN, LINE_HEIGHT] = [14, 14];

/** @param {Rect} a @param {Rect} b */
function doLabelsOverlap(a, b) {
  return a.x < b.x + b.width && b.x < a.x + a.width && Math.abs(a.y - b.y) < LINE_HEIGHT;
}

/**
 * Both axes share one scale, so distances are comparable.
 * @param {Neighbor[]} neighbors
 * @param {(neighbor: Neighbor) => {tooltip: string, onActivate: () => void}} getInteraction
 * @param {Size} availableSize
 * @returns {Drawing}
 */
function drawProjection(neighbors, getInteraction, availableSize) {
  const computeExtent = (/** @type {"x" | "y"} */ axis) => {
    const [low, high] = [Math.min, Math.max].map((findExtreme) =>
      findExtreme(...neighbors.map((neighbor) => neighbor[axis])),
    );
    return { center: (low + high) / 2, size: high - low || 1 };
  };
  const [extentX, extentY] = [computeExtent("x"), computeExtent("y")];
  const scale = Math.min(
    (availableSize.width - 2 * MARGIN) / extentX.size,
    (availableSize.height - 2 * MARGIN) / extentY.size,
  );
  const points = neighbors.map((neighbor) => ({
    x: availableSize.width / 2 + (neighbor.x - extentX.center) * scale,
    y: availableSize.height / 2 - (neighbor.y - extentY.center) * scale,
  }));
  /** @type {Rect[]} */
  const occupiedRects = points.map(({ x, y }) => ({ x: x - 4, y, width: 8, height: LINE_HEIGHT }));
  /** @type {Mark[]} */
  const leaderLines = [];
  /** @type {Mark[]} */
  const marks = neighbors.flatMap((neighbor, index) => {
    const { x, y } = points[index];
    const width = measureTextWidth(formatToken(neighbor), 12, true);
    // A label takes the nearest free position. If there is none, only the point's tooltip names the token.
    const candidateRects = [0, -1, 1, -2, 2, -3, 3, -4, 4].flatMap((lineOffset) =>
      [x + 7, x - 7 - width].map((left) => ({ x: left, y: y + lineOffset * LINE_HEIGHT, width, height: LINE_HEIGHT })),
    );
    const visibleRects = candidateRects.filter(
      (rect) =>
        rect.x >= 0 &&
        rect.x + width <= availableSize.width &&
        rect.y > LINE_HEIGHT / 2 &&
        rect.y < availableSize.height - LINE_HEIGHT / 2,
    );
    const labelRect = visibleRects.find((rect) => !occupiedRects.some((other) => doLabelsOverlap(rect, other)));
    const { tooltip, onActivate } = getInteraction(neighbor);
    const target = { id: `token ${neighbor.id}`, getTooltip: () => tooltip, onActivate };
    const pointMark = createBox(x - 4, y - 4, 8, 8, {
      fill: index ? "output" : "foreground",
      radius: 4,
      target: labelRect ? undefined : target,
    });
    if (!labelRect) return [pointMark];
    occupiedRects.push(labelRect);
    leaderLines.push(
      createLine([x, y, labelRect.x > x ? labelRect.x - 1 : labelRect.x + width + 1, labelRect.y], "subtle"),
    );
    return [
      pointMark,
      createBox(labelRect.x, labelRect.y - LINE_HEIGHT / 2, width, LINE_HEIGHT, { fill: "band", target }),
      createText(labelRect.x, labelRect.y, formatToken(neighbor), { size: 12, bold: !index, maxWidth: width }),
    ];
  });
  return {
    ...availableSize,
    marks: [
      createBox(0, 0, availableSize.width, availableSize.height, { fill: "band", radius: 6 }),
      ...leaderLines,
      ...marks,
    ],
  };
}

/** @type {View} */
export async function renderEmbeddingNeighbors(context) {
  const { run, model, scene, stack, position, signal } = context;
  const candidates = [run.tokens[stack][position], ...run.tokens[stack]];
  const picker = await buildTokenPicker(context, "row", _("Token"), candidates);
  const body = { model: model.id, token: (picker.token ?? candidates[0]).id };
  const { neighbours: neighbors, kept: explainedVariance } = await fetchCached("POST /api/neighbours", {
    body,
    signal,
  });
  const [queryToken, ...nearest] = neighbors;
  const getInteraction = (/** @type {Neighbor} */ neighbor) => ({
    tooltip: _("{token}: similarity {similarity}", {
      token: quoteToken(neighbor),
      similarity: formatNumber(neighbor.similarity),
    }),
    onActivate: () => scene.updateSelection({ row: { id: neighbor.id, text: neighbor.text } }),
  });
  const bars = nearest.map((neighbor) => ({
    id: `token ${neighbor.id}`,
    label: formatToken(neighbor),
    value: Math.max(0, neighbor.similarity),
    valueLabel: formatNumber(neighbor.similarity),
    ...getInteraction(neighbor),
  }));
  const barFigure = buildFigure({
    name: _("Nearest rows"),
    fill: true,
    legend: [{ label: _("similarity (cosine)"), color: "output" }],
    drawFigure: (availableSize) => drawBars(bars, availableSize, 1),
    getTable: () => ({
      columns: [_("token"), _("similarity (cosine)")],
      rows: nearest.map((neighbor) => [formatToken(neighbor), neighbor.similarity]),
    }),
  });
  const projectionFigure = buildFigure({
    name: _("Map of the rows"),
    fill: true,
    legend: [
      {
        label: _("PCA projection, with {share} of the variance", {
          share: formatRoundedPercent(explainedVariance),
        }),
        color: "output",
      },
    ],
    drawFigure: (availableSize) => drawProjection(neighbors, getInteraction, availableSize),
    getTable: () => ({
      columns: [_("token"), "x", "y"],
      rows: neighbors.map((neighbor) => [formatToken(neighbor), neighbor.x, neighbor.y]),
    }),
  });
  return {
    title: _("Tokens like {token}", { token: quoteToken(queryToken) }),
    caption: _(
      "Each token starts as its embedding, one row of the embedding matrix, and training pulls rows that are used alike together. A row knows nothing of the sentence, and opposites are often near. Pick a token to go there.",
    ),
    controls: picker.control,
    body: [
      picker.note,
      nearest[0] &&
        buildNote(
          _("The row nearest to {token} is that of {other}.", {
            token: quoteToken(queryToken),
            other: quoteToken(nearest[0]),
          }),
          "summary",
        ),
      buildElement(
        "div",
        { class: "columns" },
        buildElement("div", {}, barFigure),
        buildElement("div", { class: "wide" }, projectionFigure),
      ),
    ],
  };
}
