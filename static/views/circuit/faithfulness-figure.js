// Faithfulness against the number of edges. Each point is a real run.

/** @import { Drawing, Figure, LegendItem, Size } from "../../charts/marks.js" */
/** @import { Circuit } from "./edges.js" */
import { createBox, createLine, createText } from "../../charts/marks.js";
import { measureMaxWidth, measureTextWidth } from "../../charts/text-metrics.js";
import { _, ngettext } from "../../lib/i18n.js";
import { formatInteger, formatRoundedPercent } from "../../lib/number-format.js";

/**
 * `heldOutCurve` has the same edge counts as `curve`, on pairs that the search did not use.
 * @typedef {{curve: Circuit["curve"], heldOutCurve?: Circuit["curve"], edgeCount: number,
 *   onSelect: (edgeCount: number) => void}} FaithfulnessCurve
 */

const FONT_SIZE = 10.5;
const MIN_HEIGHT = 64;
const MARGIN = { top: 8, right: 12, bottom: 20 };
const EDGE_COUNT_TICKS = [1, 3, 10, 30, 100, 300];
/** @type {LegendItem[]} */
const LEGEND = [
  { label: _("faithfulness"), color: "output", shape: "line" },
  { label: _("on unseen pairs"), color: "ffn", shape: "line" },
];

/** @param {FaithfulnessCurve} faithfulnessCurve @param {Size} availableSize @returns {Drawing} */
function drawCurve({ curve, heldOutCurve = [], edgeCount, onSelect }, { width, height: availableHeight }) {
  const height = Math.max(MIN_HEIGHT, availableHeight);
  const left = measureMaxWidth([formatRoundedPercent(1)], Infinity, FONT_SIZE) + 10;
  const [right, top, bottom] = [width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
  // A circuit can do worse than the corrupted run, or better than the clean one.
  const values = [...curve, ...heldOutCurve].map(({ faithfulness }) => faithfulness);
  const [low, high] = [Math.min(0, ...values), Math.max(1, ...values)];
  const maxEdgeCount = Math.max(2, curve[curve.length - 1].edge_count);
  const scaleX = (/** @type {number} */ count) => left + ((right - left) * Math.log(count)) / Math.log(maxEdgeCount);
  const scaleY = (/** @type {number} */ value) => bottom - ((bottom - top) * (value - low)) / (high - low);
  const style = { size: FONT_SIZE, fill: "muted" };

  const unitHeight = scaleY(0) - scaleY(1);
  const yTicks = unitHeight > 5 * FONT_SIZE ? [0, 0.5, 1] : unitHeight > 1.4 * FONT_SIZE ? [0, 1] : [1];
  const yAxis = yTicks.flatMap((value) => [
    createLine([left, scaleY(value), right, scaleY(value)], value === 0.5 ? "divider" : "subtle", {
      dashed: value === 1,
    }),
    createText(left - 8, scaleY(value), formatRoundedPercent(value), { ...style, align: "right" }),
  ]);
  const axisLabel = _("edges");
  const axisLabelX = width - measureTextWidth(axisLabel, FONT_SIZE) - 1;
  const xAxis = EDGE_COUNT_TICKS.filter((count) => scaleX(count) < axisLabelX - 14).map((count) =>
    createText(scaleX(count), bottom + 13, formatInteger(count), { ...style, align: "center" }),
  );
  const [points, heldOutPoints] = [curve, heldOutCurve].map((series) =>
    series.map((point) => [scaleX(point.edge_count), scaleY(point.faithfulness)]),
  );
  const dots = curve.flatMap(({ edge_count: count }, index) => {
    const [x, y] = points[index];
    const radius = count === edgeCount ? 5.5 : 2.5;
    const [start, end] = [(x + (points[index - 1]?.[0] ?? x - 16)) / 2, (x + (points[index + 1]?.[0] ?? x + 16)) / 2];
    const target = {
      id: `size ${count}`,
      getTooltip: () =>
        [
          ngettext("{count} edge", "{count} edges", count),
          ...[curve[index], heldOutCurve[index]]
            .filter(Boolean)
            .map(({ faithfulness }, seriesIndex) =>
              _("{name}: {value}", { name: LEGEND[seriesIndex].label, value: formatRoundedPercent(faithfulness) }),
            ),
        ].join("\n"),
      onActivate: () => onSelect(count),
    };
    return [
      createBox(x - radius, y - radius, 2 * radius, 2 * radius, { fill: "output", radius }),
      createBox(start, 0, end - start, height, { target }),
    ];
  });
  const marks = [
    ...yAxis,
    ...xAxis,
    createText(axisLabelX, bottom + 13, axisLabel, style),
    createLine([scaleX(edgeCount), top, scaleX(edgeCount), bottom], "hatch"),
    ...(heldOutPoints.length ? [createLine(heldOutPoints.flat(), "ffn", { thickness: 1.5 })] : []),
    createLine(points.flat(), "output", { thickness: 1.5 }),
    ...dots,
  ];
  return { width, height, marks };
}

/** @param {FaithfulnessCurve} faithfulnessCurve @returns {Figure} */
export function createFaithfulnessFigure(faithfulnessCurve) {
  const { curve, heldOutCurve } = faithfulnessCurve;
  const legend = LEGEND.slice(0, heldOutCurve ? 2 : 1);
  return {
    name: _("Faithfulness against size"),
    fill: true,
    legend,
    drawFigure: (availableSize) => drawCurve(faithfulnessCurve, availableSize),
    getTable: () => ({
      columns: [_("edges"), _("metric"), ...legend.map(({ label }) => label)],
      rows: curve.map((point, index) => [
        point.edge_count,
        point.circuit,
        point.faithfulness,
        ...(heldOutCurve ? [heldOutCurve[index].faithfulness] : []),
      ]),
    }),
  };
}
