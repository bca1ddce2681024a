// A grid of the effect of every patch of one kind. Activating a cell applies its patch.

/** @import { StreamComparison, JobResult, Patch, StackComparison } from "../../api/types.js" */
/** @import { Figure } from "../../charts/marks.js" */
/** @import { Matrix } from "../../charts/matrix.js" */
/** @import { Child } from "../../lib/dom.js" */
/** @import { ViewContext } from "../../panel/mount.js" */
/** @import { SweepCell } from "./sweep-job.js" */
import { buildFigure } from "../../charts/figure.js";
import { ESTIMATE_SIGN, createMatrixFigure } from "../../charts/matrix.js";
import { createRange, findTopIndices } from "../../lib/collections.js";
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { formatFixed, formatSigned } from "../../lib/number-format.js";
import { capitalizeText, formatToken, quoteToken } from "../../lib/text-format.js";
import { getLayout } from "../../state/media.js";
import { formatHeadLabel, formatSublayerLabel } from "../../state/sublayers.js";
import { buildChoiceGroup, buildNote, buildSelect } from "../../ui/controls.js";
import { createHeadScoreFigure } from "../shared/head-scores.js";
import { createPositionFigure } from "../shared/position-figure.js";
import { buildLogitMetric } from "./logit-metric.js";
import { subscribeToSweep } from "./sweep-job.js";

/**
 * Create a [token, sublayer] matrix whose row labels show both texts' tokens where they differ.
 * @param {ViewContext} context
 * @param {StackComparison} stackComparison
 * @param {Matrix & {names: string[]}} matrix
 * @returns {Figure}
 */
export function createPairedMatrixFigure(
  { run, stack, position },
  { tokens: sourceTokens, pairs },
  { names, ...matrix },
) {
  const sourcePositions = new Map(pairs);
  const rows = run.tokens[stack].map((token, index) => {
    const sourceToken = sourceTokens[sourcePositions.get(index) ?? -1];
    return sourceToken && sourceToken.id !== token.id
      ? `${formatToken(token)}/${formatToken(sourceToken)}`
      : formatToken(token);
  });
  const columns = names.map((name) => formatSublayerLabel(name));
  return createMatrixFigure({
    ...matrix,
    rows,
    columns,
    selected: { row: position },
    fill: true,
    nullLabel: _("no counterpart"),
  });
}

/**
 * Build `matrix`, or for a stack that reads media its column `selection.comparedStage`, drawn over that media.
 * @param {ViewContext} context @param {StackComparison} stackComparison @param {Matrix & {names: string[]}} matrix
 * @returns {Promise<Child[]>}
 */
export async function buildStageFigure(context, stackComparison, matrix) {
  const { run, scene, selection, stack } = context;
  if (!getLayout(run, stack)) return [buildFigure(createPairedMatrixFigure(context, stackComparison, matrix))];
  const { names, values, unit = "", scale, onActivate } = matrix;
  const column = Math.max(0, names.indexOf(selection.comparedStage));
  const labels = names.map((name) => capitalizeText(formatSublayerLabel(name)));
  const figure = await createPositionFigure(context, {
    stack,
    values: values.map((row) => row[column] ?? 0),
    name: unit,
    isSigned: !scale.color,
    onSelect: onActivate && ((position) => onActivate(position, column)),
  });
  const select = buildSelect(_("Sublayer"), labels, column, (index) =>
    scene.updateSelection({ comparedStage: names[index] }),
  );
  return [buildElement("div", { class: "row" }, select), buildFigure(figure)];
}

/** Add `patch` to the experiment, or remove it if present. @param {ViewContext} context @param {Patch} patch */
function togglePatch({ scene }, patch) {
  const current = scene.state.experiment.patches ?? [];
  const others = current.filter((item) => JSON.stringify(item) !== JSON.stringify(patch));
  const patches = others.length < current.length ? others : [...current, patch];
  scene.updateState({ patches: patches.length ? patches : undefined });
}

/**
 * @param {ViewContext} context
 * @param {Patch["source"]} source
 * @param {StreamComparison} comparison
 * @param {"stream" | "write" | "head"} part
 * @returns {Promise<Child[]>}
 */
export async function buildPatchingSweep(context, source, comparison, part) {
  const { scene, selection, experiment, run, model, stack, position } = context;
  const stackComparison = comparison.stacks[stack];
  const metric = await buildLogitMetric(context, comparison.next[0]);
  // The sweep excludes the applied patches, so that the grid stays constant while the user applies them.
  const unpatched = { ...experiment, patches: undefined };
  const { rows, result, status } = subscribeToSweep(context, "POST /api/patching", {
    experiment: unpatched,
    ...metric.fields,
    source,
    part,
  });
  const isByHead = part === "head";
  const names = isByHead
    ? run.stacks[stack].stations.flatMap(({ name, thumbnails }) => (thumbnails ? [name] : []))
    : stackComparison.names.slice(part === "write" ? 1 : 0);
  const tokens = run.tokens[stack];
  const rowIndices = createRange(isByHead ? model.config.heads : tokens.length);
  const cells = rowIndices.map((row) => names.map((name) => rows.get(name)?.[row]));
  const values = cells.map((row) => row.map((cell) => (cell === null ? null : (cell?.change ?? 0))));
  const formatChange = (/** @type {SweepCell | null | undefined} */ cell) =>
    cell === null
      ? _("no counterpart")
      : cell
        ? (cell.isEstimate ? ESTIMATE_SIGN : "") + formatSigned(cell.change)
        : "…";

  const patchesAllPositions = isByHead ? selection.patchAt !== "one" : selection.patchAt === "all";
  const formatCellLabel = (/** @type {number} */ row, /** @type {number} */ column) =>
    isByHead
      ? formatHeadLabel(names[column], row, run.family)
      : _("{token} at {station}", { token: quoteToken(tokens[row]), station: formatSublayerLabel(names[column]) });
  const magnitudes = values.flat().map((value) => Math.abs(value ?? 0));
  const [name, unit] = [_("Each patch's effect"), _("change")];
  const applyPatch = (/** @type {{name: string, head?: number}} */ target, /** @type {number} */ patchPosition) =>
    togglePatch(context, { source, ...target, position: patchesAllPositions ? undefined : patchPosition });
  const grid = isByHead
    ? [
        buildFigure(
          createHeadScoreFigure(context, {
            name,
            unit,
            scores: names.flatMap((sublayer, column) =>
              cells.map((row, head) => ({
                sublayer,
                head,
                value: row[column]?.change,
                isEstimate: row[column]?.isEstimate,
              })),
            ),
            onActivate: (sublayer, head) => applyPatch({ name: `${sublayer}.z`, head }, position),
          }),
        ),
      ]
    : await buildStageFigure(context, stackComparison, {
        name,
        unit,
        names,
        values,
        scale: { limit: magnitudes.reduce((a, b) => Math.max(a, b)) },
        getCellState: (row, column) =>
          cells[row][column] === undefined ? "pending" : cells[row][column]?.isEstimate ? "estimate" : undefined,
        getTooltip: (row, column) => `${formatCellLabel(row, column)}: ${formatChange(cells[row][column])}`,
        onActivate: (row, column) =>
          values[row][column] !== null && applyPatch({ name: `${names[column]}.${part}` }, row),
      });

  /** @param {JobResult<"POST /api/patching">} totals */
  function formatSummary({ baseline: baselineMetric, source: sourceMetric }) {
    const [maxIndex] = findTopIndices(magnitudes, 1);
    const [row, column] = [Math.floor(maxIndex / names.length), maxIndex % names.length];
    const placeholders = {
      measure: metric.label,
      here: formatFixed(baselineMetric),
      there: sourceMetric === null ? "–" : formatFixed(sourceMetric),
      piece: formatCellLabel(row, column),
      change: formatSigned(values[row][column] ?? 0),
    };
    const firstSentence = _("Here {measure} is {here}, and in the other text {there}.", placeholders);
    if (!magnitudes[maxIndex]) return `${firstSentence} ${_("None of these patches moves it.")}`;
    // A changed token's own stream initially carries the whole difference, so report where it reaches the output
    // position.
    const difference = (sourceMetric ?? 0) - baselineMetric;
    const outputEffects =
      part === "stream" && stack === context.outputStack && sourceMetric !== null ? values[context.outputPosition] : [];
    const thresholdColumn = outputEffects.findIndex((change) => (change ?? 0) / difference > 0.5);
    if (thresholdColumn < 0)
      return `${firstSentence} ${_("Copying {piece} moves it most, by {change}.", placeholders)}`;
    return `${firstSentence} ${_("Over half of that difference has reached {piece}.", { piece: formatCellLabel(context.outputPosition, thresholdColumn) })}`;
  }
  const scopeLabels = {
    one: isByHead ? _("at {token}", { token: quoteToken(tokens[position]) }) : _("at its token"),
    all: _("at every token"),
  };
  return [
    buildElement(
      "div",
      { class: "row" },
      metric.controls,
      buildElement("span", { class: "align-end" }, _("Pick a cell to patch it")),
      buildChoiceGroup(_("Where a patch goes"), scopeLabels, patchesAllPositions ? "all" : "one", (patchAt) =>
        scene.updateSelection({ patchAt }),
      ),
    ),
    ...metric.notes,
    result ? buildNote(formatSummary(result), "summary") : status,
    ...grid,
  ];
}
