// The figure of a computation, and the explanation of its picked cell.

/** @import { AvailableSize, LegendItem } from "../../charts/marks.js" */
/** @import { Color } from "../../charts/scales.js" */
/** @import { Child } from "../../lib/dom.js" */
/** @import { ViewContext } from "../../panel/mount.js" */
/** @import { Cell } from "./cells.js" */
/** @import { Flow } from "./layout.js" */
/** @import { MatrixValues, Predictions } from "./matrices.js" */
/** @import { MatrixNode } from "./stages/items.js" */
import { buildFigure } from "../../charts/figure.js";
import { ATTENTION_SCALE } from "../../charts/scales.js";
import { _ } from "../../lib/i18n.js";
import { drawFlows } from "./draw-flow.js";
import { buildEmptyBar, buildExplanationBar } from "./explanation-bar.js";
import { prefetchOnIntervention } from "./image-requests.js";
import { fitFlows } from "./layout.js";
import { createMatrixTable, fetchMatrices } from "./matrices.js";
import { describeStage, findOwnerStage, listStageNodes } from "./stages/describe.js";
import { listNodes } from "./stages/items.js";
import { addTabs, listCollapsedStages, measureTabs } from "./sublayer-tabs.js";

/**
 * `candidates` are alternative sets of flows, the largest first. `tableNode` provides the figure's table.
 * @typedef {{candidates: Flow[][], tableNode: MatrixNode, predictions: Predictions, caption: Child[], focus?: string,
 *   cell?: Cell}} FlowContent
 */

/** @type {Color} */
const NO_SWATCH_COLOR = ["surface", 0];

/** @param {MatrixNode[]} nodes @param {Map<MatrixNode, MatrixValues>} matrices @returns {LegendItem[]} */
function createLegend(nodes, matrices) {
  const hasMaskedCells = nodes.some(
    (node) => node.maskName && matrices.get(node)?.values.some((row) => row.includes(null)),
  );
  const { weights, signed } = Object.groupBy(nodes, ({ name }) => (name.endsWith(".pattern") ? "weights" : "signed"));
  return [
    ...(signed
      ? [
          { label: _("negative"), color: "negative" },
          { label: _("positive"), color: "positive" },
        ]
      : []),
    ...(weights ? [{ label: _("attention weight"), scale: ATTENTION_SCALE }] : []),
    ...(hasMaskedCells ? [{ label: _("masked"), shape: /** @type {const} */ ("hatch") }] : []),
    ...(nodes.some(({ isCropped }) => isCropped)
      ? [{ label: _("The padding after the sound is not drawn."), color: NO_SWATCH_COLOR }]
      : []),
  ];
}

/** @param {ViewContext} context @param {FlowContent} content @returns {Promise<Child[]>} */
export async function buildFlowFigure(context, { candidates, tableNode, predictions, caption, focus, cell }) {
  const nodes = candidates[0].flatMap(({ segments }) => listNodes(segments));
  if (cell) prefetchOnIntervention(context, "POST /api/explain", cell);
  const [matrices, explanation] = await Promise.all([
    fetchMatrices(
      context,
      nodes,
      predictions,
      focus !== undefined || !candidates[0].some(({ stage }) => "neurons" in stage.parts),
    ),
    cell && context.fetchForExperiment("POST /api/explain", cell),
  ]);
  const highlights = cell && explanation ? [{ kind: "tensor", ...cell }, ...explanation.inputs] : [];

  /** @param {AvailableSize} size */
  function drawFigure(size) {
    const listCollapsed = (/** @type {Flow[]} */ flows) => listCollapsedStages(candidates[0], flows, size);
    const fitted = fitFlows(candidates, size, context.model.config.width, (flows) => measureTabs(listCollapsed(flows)));
    const flows = fitted.wrappedFlows.map(({ flow }) => flow);
    const drawing = drawFlows({ context, matrices, highlights, focus }, fitted, size.canShrink);
    const legend = createLegend(
      flows.flatMap(({ segments }) => listNodes(segments)),
      matrices,
    );
    return { ...addTabs(context, drawing, listCollapsed(flows)), legend };
  }
  const figure = buildFigure({
    name: _("Computation"),
    fill: true,
    legend: createLegend(nodes, matrices),
    getTable: () => createMatrixTable(context, tableNode, predictions),
    drawFigure,
  });
  if (!cell || !explanation) return [figure, buildEmptyBar(caption)];
  const ownerNodes = listStageNodes(describeStage(context, findOwnerStage(context, cell.name)));
  return [figure, buildExplanationBar(context, ownerNodes, cell, explanation)];
}
