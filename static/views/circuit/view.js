// Circuit discovery: the strongest edges as a graph, their faithfulness, and the exact effect of a selected edge.

/** @import { RequestBody } from "../../api/types.js" */
/** @import { Child } from "../../lib/dom.js" */
/** @import { View, ViewContext } from "../../panel/mount.js" */
/** @import { Circuit, CircuitEdge, CircuitNode } from "./edges.js" */
import { buildFigure } from "../../charts/figure.js";
import { createRange, sumValues } from "../../lib/collections.js";
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { formatInteger, formatNumber, formatRoundedPercent } from "../../lib/number-format.js";
import { capitalizeText } from "../../lib/text-format.js";
import { subscribeToRequest } from "../../panel/job-progress.js";
import { removeInterventions } from "../../state/interventions.js";
import { listSublayers } from "../../state/sublayers.js";
import { buildButton, buildNote, buildSwitch } from "../../ui/controls.js";
import { linkGlossaryTerms } from "../../ui/glossary-link.js";
import { buildSlider } from "../../ui/slider.js";
import { buildPromptSetChooser } from "../analysis/prompt-sets/chooser.js";
import { createHeadScoreFigure } from "../shared/head-scores.js";
import { formatEdgeLabel, getEdgeId, getNodeId, getNodeSelection } from "./edges.js";
import { createFaithfulnessFigure } from "./faithfulness-figure.js";
import { createGraphFigure } from "./graph-figure.js";

/** @typedef {Pick<RequestBody<"POST /api/circuit">, "model" | "pairs" | "metric">} CircuitTask */

/** The default size is the smallest that reaches this faithfulness, or else the largest of up to this many edges. */
const [DEFAULT_FAITHFULNESS, MAX_DEFAULT_EDGE_COUNT] = [0.8, 24];

/** Return the index of the point of `curve` to show. @param {Circuit["curve"]} curve @param {unknown} requestedCount */
function findCurveIndex(curve, requestedCount) {
  if (typeof requestedCount === "number") {
    const distances = curve.map((point) => Math.abs(point.edge_count - requestedCount));
    return distances.indexOf(Math.min(...distances));
  }
  return curve.findIndex(
    ({ faithfulness }, index) =>
      faithfulness >= DEFAULT_FAITHFULNESS || (curve[index + 1]?.edge_count ?? Infinity) > MAX_DEFAULT_EDGE_COUNT,
  );
}

/** @param {ViewContext} context @param {CircuitEdge[]} edges @param {CircuitEdge | undefined} selectedEdge */
function createInteractiveGraph({ scene, selection }, edges, selectedEdge) {
  const isSelected = (/** @type {CircuitNode} */ node) =>
    getNodeSelection(node).station === selection.station && node.head === selection.head;
  return createGraphFigure({
    edges,
    selectedEdge,
    selectedNode: edges.flatMap(({ source, target }) => [source, target]).find(isSelected),
    onSelectEdge: (edge) =>
      scene.updateSelection({
        edge: edge === selectedEdge ? undefined : { source: edge.source, target: edge.target, input: edge.input },
      }),
    onSelectNode: (node) =>
      isSelected(node) ? scene.clearSelection() : scene.selectSublayer(getNodeSelection(node).station, node.head),
  });
}

/** Score each head by the sum of its outgoing `edges`. @param {ViewContext} context @param {CircuitEdge[]} edges */
function createCircuitHeadGrid(context, edges) {
  const edgesBySource = Map.groupBy(edges, ({ source }) => getNodeId(source));
  const scores = listSublayers(context.run).flatMap(({ name, thumbnails }) =>
    createRange(thumbnails?.heads ?? 0).map((head) => {
      const outgoingEdges = edgesBySource.get(getNodeId({ name, head })) ?? [];
      return { sublayer: name, head, value: sumValues(outgoingEdges.map(({ score }) => score)) };
    }),
  );
  // The search ignores the scene's ablations, so the grid must not mark them.
  return createHeadScoreFigure(
    { ...context, experiment: removeInterventions(context.experiment) },
    { name: _("Heads"), unit: _("estimated effect"), scores },
  );
}

/** @param {ViewContext} context @param {CircuitTask} task @param {CircuitEdge} edge @returns {Child} */
function buildEdgeEffect(context, task, edge) {
  const { source, target, input } = edge;
  const { result, status } = subscribeToRequest(context, "POST /api/circuit/edge", {
    ...task,
    edge: { source, target, input },
  });
  if (!result) return status;
  const text = _(
    "With only this edge corrupted, the metric goes from {clean} to {patched}: an exact effect of {effect}. The search estimated {score}.",
    {
      clean: formatNumber(result.clean),
      patched: formatNumber(result.patched),
      effect: formatNumber(result.effect),
      score: formatNumber(edge.score),
    },
  );
  return buildNote([buildElement("b", {}, capitalizeText(formatEdgeLabel(edge))), " ", text], "edge-effect");
}

/**
 * A selected node shows the scene's text. If that is in no pair, offer the first clean text.
 * @param {ViewContext} context @param {CircuitTask} task @returns {Child}
 */
function buildLoadTextButton({ scene, selection, experiment }, { pairs }) {
  if (!selection.station || pairs.some(({ clean, corrupted }) => [clean, corrupted].includes(experiment.text ?? "")))
    return false;
  const loadText = () => scene.updateState({ text: pairs[0].clean, chat: undefined, continuation: undefined });
  return buildButton(_("Open it on the first pair"), loadText, { class: "link" });
}

/** @param {Circuit} circuit @param {Circuit["curve"][number]} point @param {string} metricLabel */
function formatSummary({ clean, corrupted, total_edge_count: totalEdgeCount }, point, metricLabel) {
  return _(
    "With {count} of {total} edges, [faithfulness](faithfulness) is {share}: {measure} is {circuit}, against {clean} with all edges and {corrupted} with none.",
    {
      count: formatInteger(point.edge_count),
      total: formatInteger(totalEdgeCount),
      share: formatRoundedPercent(point.faithfulness),
      measure: metricLabel,
      circuit: formatNumber(point.circuit),
      clean: formatNumber(clean),
      corrupted: formatNumber(corrupted),
    },
  );
}

/** @param {{result?: unknown, error?: unknown, status: Child}} job @param {string} progressLabel */
function buildStatus({ result, error, status }, progressLabel) {
  return [!result && !error && buildNote(progressLabel, "screen-only"), status];
}

/** Return why the model has no circuits, if it has none. @param {ViewContext} context */
function explainUnsupportedModel({ model, run }) {
  if (run.family !== "decoder")
    return _("The search follows a decoder to its next token, and this model has an encoder. Pick Tiny GPT or GPT-2.");
  if (!model.config.pre_norm)
    return _(
      "The search needs a residual stream that is a plain sum, and this model normalizes it after each sublayer. Pick Tiny GPT or GPT-2.",
    );
  return undefined;
}

/** @type {View} */
export async function renderCircuit(context) {
  const { scene, selection, model, run } = context;
  const title = _("Find the circuit");
  const explanation = explainUnsupportedModel(context);
  if (explanation) return { title, caption: "", body: [buildNote(explanation, "hint")] };
  const { controls, notes, promptSet } = await buildPromptSetChooser(context);
  const header = {
    title,
    caption: [
      ...linkGlossaryTerms(
        _(
          "A [circuit](circuit) explains only what differs within these pairs, and need not be the only one or the smallest.",
        ),
      ),
      buildElement("span", { class: "screen-only" }, " ", _("Pick a box to open it, or a dot to test its edge.")),
    ],
    controls,
    inputLabel: promptSet?.title,
  };
  if (!promptSet) return { ...header, body: notes };
  const task = { model: model.id, pairs: promptSet.pairs, metric: promptSet.metric };
  const search = subscribeToRequest(context, "POST /api/circuit", task);
  const { result: circuit } = search;
  if (!circuit)
    return { ...header, body: [...notes, ...buildStatus(search, _("Scoring every edge, then testing the best…"))] };

  const { curve } = circuit;
  const edgeCounts = curve.map((point) => point.edge_count);
  const point = curve[findCurveIndex(curve, selection.edgeCount)];
  const edges = circuit.edges.slice(0, point.edge_count);
  const selectedEdge = edges.find((edge) => getEdgeId(edge) === getEdgeId(selection.edge));
  const selectEdgeCount = (/** @type {number} */ edgeCount) =>
    scene.updateSelection({ edgeCount }, { gesture: "edgeCount" });
  const heldOut =
    promptSet.heldOutPairs.length > 0
      ? subscribeToRequest(context, "POST /api/circuit/evaluate", {
          ...task,
          pairs: promptSet.heldOutPairs,
          edges: circuit.edges,
          edge_counts: edgeCounts,
        })
      : undefined;
  const showsGrid = selection.headGrid === true;
  const mainFigure = showsGrid
    ? createCircuitHeadGrid(context, edges)
    : createInteractiveGraph(context, edges, selectedEdge);
  const curveFigure = createFaithfulnessFigure({
    curve,
    heldOutCurve: heldOut?.result?.curve,
    edgeCount: point.edge_count,
    onSelect: selectEdgeCount,
  });
  return {
    ...header,
    controls: [
      ...controls,
      buildLoadTextButton(context, task),
      buildSwitch(_("Head grid"), showsGrid, (isOn) => scene.updateSelection({ headGrid: isOn || undefined })),
    ],
    body: [
      ...notes,
      buildNote(linkGlossaryTerms(formatSummary(circuit, point, promptSet.metricLabel)), "summary"),
      circuit.clean < circuit.corrupted &&
        buildNote(_("This model fails at this set: it scores the clean texts below the corrupted ones."), "hint"),
      run.changed && buildNote(_("The search runs on the baseline model, without your interventions."), "hint"),
      buildElement(
        "div",
        { class: "circuit" },
        buildElement("div", { class: "circuit-graph" }, buildFigure(mainFigure)),
        buildElement(
          "div",
          { class: "circuit-size" },
          buildSlider(_("Edges"), edgeCounts, point.edge_count, formatInteger, selectEdgeCount),
          buildFigure(curveFigure),
          heldOut ? buildStatus(heldOut, _("Testing on unseen pairs…")) : [],
          selectedEdge && buildEdgeEffect(context, task, selectedEdge),
        ),
      ),
    ],
  };
}
