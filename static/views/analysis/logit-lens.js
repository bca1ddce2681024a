// The logit lens: the top prediction at every sublayer and position, and the rank of one token by sublayer.

/** @import { Prediction } from "../../api/types.js" */
/** @import { View, ViewContext } from "../../panel/mount.js" */
import { drawBars } from "../../charts/bars.js";
import { buildFigure } from "../../charts/figure.js";
import { createMatrixFigure } from "../../charts/matrix.js";
import { resolveKey } from "../../lib/collections.js";
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { formatInteger, formatPercent } from "../../lib/number-format.js";
import { formatToken, quoteToken } from "../../lib/text-format.js";
import { subscribeToJob } from "../../panel/job-progress.js";
import { hasLabels, isPooled, listOutputTokens, predictsSpan } from "../../state/output-head.js";
import { formatSublayerLabel } from "../../state/sublayers.js";
import { buildChoiceGroup, buildNote } from "../../ui/controls.js";
import { buildTokenPicker, fetchCandidateTokens } from "./token-picker.js";

/** Return the first index from which all `flags` are true. @param {boolean[]} flags */
function findStableIndex(flags) {
  return flags.lastIndexOf(false) + 1;
}

/** The position at which each run's job started. Selecting another one must not restart it. @type {WeakMap<object, number>} */
const startPositions = new WeakMap();

/** The figure scrolls to the selected position, and the job reports the columns around it first. @param {ViewContext} context */
function buildLensGrid(context) {
  const { run, scene, outputStack, outputPosition } = context;
  if (!startPositions.has(run)) startPositions.set(run, outputPosition);
  const { lines, status } = subscribeToJob(context, "POST /api/lens/grid", { position: startPositions.get(run) });
  if (!lines.length) return [status];
  const columns = new Map(
    lines.flatMap((line) => line.columns ?? []).map(({ position, guesses }) => [position, guesses]),
  );
  const names = [`${outputStack}.embed`, ...run.stacks[outputStack].stations.map(({ name }) => name)];
  const [tokens, rows] = [listOutputTokens(context), names.map((name) => formatSublayerLabel(name))];
  const predictions = rows.map((label, row) => tokens.map((token, column) => columns.get(column)?.[row]));
  const formatPrediction = (/** @type {Prediction | undefined} */ prediction) =>
    prediction ? `${formatToken(prediction)} ${formatPercent(prediction.probability)}` : null;
  const grid = createMatrixFigure({
    name: _("Top predictions"),
    fill: true,
    values: predictions.map((row) => row.map((prediction) => prediction?.probability ?? 0)),
    cellLabels: predictions.map((row) => row.map((prediction) => (prediction ? formatToken(prediction) : "…"))),
    scale: { limit: 1, color: "output" },
    unit: _("probability"),
    rows,
    columns: tokens.map(formatToken),
    selected: { row: rows.length - 1, column: outputPosition },
    getTooltip: (row, column) =>
      `${quoteToken(tokens[column])}, ${rows[row]}: ${formatPrediction(predictions[row][column]) ?? "…"}`,
    onActivate: (row, column) =>
      scene.updateSelection({ stack: outputStack, position: column, station: undefined, head: undefined }),
  });
  const getTable = () => ({
    columns: [_("sublayer"), ...tokens.map(formatToken)],
    rows: predictions.map((row, index) => [rows[index], ...row.map(formatPrediction)]),
  });
  const formatSummary = (/** @type {Prediction[]} */ column) => {
    const finalPrediction = column[column.length - 1];
    return _("At {token}, the top prediction is {answer} from {station} on.", {
      token: quoteToken(tokens[outputPosition]),
      answer: quoteToken(finalPrediction),
      station: rows[findStableIndex(column.map(({ id }) => id === finalPrediction.id))],
    });
  };
  const selectedColumn = columns.get(outputPosition);
  const summary = selectedColumn && !predictsSpan(context.model) && buildNote(formatSummary(selectedColumn), "summary");
  return [buildElement("div", { class: "row job-status" }, summary, status), buildFigure({ ...grid, getTable })];
}

/** @param {ViewContext} context */
async function buildTokenTrajectory(context) {
  const { fetchForExperiment, outputPosition: position, outputStack, run, model } = context;
  const candidates = await fetchCandidateTokens(context);
  const picker = await buildTokenPicker(context, "token", _("Token to follow"), candidates, { position });
  const token = picker.token ?? candidates[0];
  const { names, ranks, probabilities } = await fetchForExperiment("POST /api/lens/track", {
    position,
    token: token.id,
  });
  const bars = names.map((name, index) => {
    const valueLabel = _("{probability}, rank {place}", {
      probability: formatPercent(probabilities[index]),
      place: formatInteger(ranks[index] + 1),
    });
    return {
      id: name,
      label: formatSublayerLabel(name),
      value: probabilities[index],
      valueLabel,
      tooltip: `${formatSublayerLabel(name)}: ${valueLabel}`,
      bold: ranks[index] === 0,
    };
  });
  const isSpan = predictsSpan(model); // Its rank is that of a position.
  const placeholders = {
    token: quoteToken(isSpan ? run.tokens[outputStack][position] : token),
    first: formatInteger(ranks[0] + 1),
    last: formatInteger(ranks[ranks.length - 1] + 1),
    count: formatInteger(isSpan ? run.tokens[outputStack].length : (model.output_head?.size ?? 0)),
  };
  return [
    buildElement(
      "div",
      { class: "row" },
      picker.control,
      buildNote(
        hasLabels(model) && !isSpan
          ? _("Among {count} labels, {token} starts at rank {first} and ends at rank {last}.", placeholders)
          : _("Among {count} tokens, {token} starts at rank {first} and ends at rank {last}.", placeholders),
        "summary",
      ),
    ),
    picker.note,
    buildFigure({
      name: _("One token along the way"),
      fill: true,
      legend: [{ label: _("probability"), color: "output" }],
      drawFigure: (availableSize) => drawBars(bars, availableSize, 1),
      getTable: () => ({
        columns: [_("sublayer"), _("probability"), _("rank")],
        rows: bars.map((bar, index) => [bar.label, bar.value, ranks[index] + 1]),
      }),
    }),
  ];
}

/** @type {View} */
export async function renderLogitLens(context) {
  const { scene, selection, model } = context;
  const followsLabel = hasLabels(model) && !predictsSpan(model);
  const names = { grid: _("Every prediction"), track: followsLabel ? _("Follow one label") : _("Follow one token") };
  const tab = resolveKey(names, selection.lens, isPooled(model) ? "track" : "grid");
  return {
    title: _("Logit lens"),
    caption: _(
      "What the model would say if it stopped after each sublayer. Only the end of the residual stream was trained to be read this way, so earlier on it may know more than it shows.",
    ),
    tabs: buildChoiceGroup(_("Show"), names, tab, (selected) => scene.updateSelection({ lens: selected }), "tabs"),
    body: tab === "grid" ? buildLensGrid(context) : await buildTokenTrajectory(context),
  };
}
