// The residual stream view: each token's vector from the embedding to the output, and what each sublayer adds to it.

/** @import { LegendItem } from "../../charts/marks.js" */
/** @import { ColorScale } from "../../charts/scales.js" */
/** @import { View, ViewContext } from "../../panel/mount.js" */
/** @import { TableData } from "../../ui/table.js" */
/** @import { StreamData } from "./types.js" */
import { buildFigure } from "../../charts/figure.js";
import { createSequentialScale } from "../../charts/scales.js";
import { _ } from "../../lib/i18n.js";
import { formatInteger } from "../../lib/number-format.js";
import { formatToken } from "../../lib/text-format.js";
import { answerVisibility } from "../../state/answer-visibility.js";
import { findSublayer, formatHeadLabel, formatSublayerLabel, listStacks } from "../../state/sublayers.js";
import { buildChoiceGroup } from "../../ui/controls.js";
import { linkGlossaryTerms } from "../../ui/glossary-link.js";
import { listColumnNorms } from "./cells.js";
import { drawResidualStream } from "./drawing.js";
import { listLensSublayers } from "./lens-row.js";
import { poolSnapshot, poolWeights } from "./pooled-rows.js";
import { fetchVectors } from "./vectors.js";

/** @param {ViewContext} context @param {boolean} showsDifference @returns {ColorScale} */
function createNormScale({ run }, showsDifference) {
  const norms = listStacks(run).flatMap((stack) =>
    listColumnNorms(run, stack, showsDifference).map((column) => column.norms),
  );
  // The scale excludes the first token, whose norm in GPT-2 is about 100 times that of the others.
  const normsWithoutFirst = norms.map((column) => (column.length > 1 ? column.slice(1) : column));
  const { limit } = createSequentialScale(
    normsWithoutFirst.flat().some(Boolean) ? normsWithoutFirst : norms,
    "attention",
    0.93,
  );
  return { limit, isClipped: norms.some((column) => column.some((norm) => norm > limit)) };
}

/** @param {ViewContext} context */
function listPendingNames({ run, selection }) {
  if (!selection.ride || !(selection.station || selection.tool === "merges")) return null;
  const names = listStacks(run).flatMap((stack) => [
    ...listColumnNorms(run, stack, false).map(({ name }) => name),
    `${stack}.out`,
  ]);
  return names.slice(names.indexOf(selection.station ?? "") + 1);
}

/** @param {ViewContext} context @param {StreamData} data @returns {LegendItem[]} */
function createLegend(context, { showsDifference, scale, weights, vectors }) {
  const { selection } = context;
  /** @type {LegendItem[]} */
  const legend = vectors.sharedScale
    ? [{ label: showsDifference ? _("change") : _("numbers"), scale: vectors.sharedScale }]
    : [{ label: _("numbers (scaled per column)"), scale: { limit: 1, isRelative: true } }];
  if (showsDifference)
    legend.push({ label: _("distance from the baseline"), scale: { ...scale, color: "difference" } });
  else {
    legend.push(
      { label: _("attention adds"), scale: { ...scale, color: "attention" } },
      { label: _("FFN adds"), scale: { ...scale, color: "ffn" } },
    );
  }
  if (context.experiment.chat) legend.push({ label: _("chat template"), color: "masked" });
  if (weights && selection.station) {
    const head =
      selection.head === undefined ? _("mean of the heads") : formatHeadLabel(selection.station, selection.head);
    legend.push({ label: _("attention weight ({head})", { head }), shape: "line" });
  }
  return legend;
}

/** @type {View} */
export async function renderResidualStream(unpooledContext) {
  const { run, model, scene, selection, fetchForExperiment, position, outputPosition } = unpooledContext;
  const context = poolSnapshot(unpooledContext);
  const sublayer = findSublayer(run, selection.station);
  const showsDifference = run.changed && Boolean(selection.difference);
  scene.showsStream = true;
  const [vectors, lens, attention] = await Promise.all([
    fetchVectors(context, showsDifference),
    model.output_head &&
      fetchForExperiment("POST /api/lens", { position: outputPosition, after: listLensSublayers(context) }),
    sublayer?.thumbnails && fetchForExperiment("POST /api/attention", { station: sublayer.name, position }),
  ]);
  const keyStack = sublayer?.kind === "cross_attn" ? "encoder" : context.stack;
  const weights = attention
    ? poolWeights(run, keyStack, attention.heads[selection.head ?? -1] ?? attention.mean)
    : null;
  const pendingNames = listPendingNames(context);
  const predictions = (lens?.guesses ?? []).filter(
    ({ name }) => !answerVisibility.isHidden && !pendingNames?.includes(name),
  );
  const scale = createNormScale(context, showsDifference);
  const data = { showsDifference, scale, predictions, weights, pendingNames, vectors };

  const modes = { additions: _("Additions"), difference: _("What changed") };
  const setMode = (/** @type {string} */ mode) =>
    scene.updateSelection({ difference: mode === "difference" || undefined });
  const caption = showsDifference
    ? _("Each strip is a [token's](token) vector minus the baseline's, which is the same model without your changes.")
    : run.layouts.encoder
      ? _(
          "Each piece of the input is a vector of {width} numbers, its [residual stream](belt), to which every [sublayer](station) adds. A row stands for several pieces, and shows their largest values.",
          { width: formatInteger(model.config.width) },
        )
      : model.config.parallel_blocks
        ? _(
            "Each [token](token) is a vector of {width} numbers, its [residual stream](belt). In each block, [attention](attention) and an [FFN](ffn) read it side by side, and both add to it. Pick a block to open it.",
            { width: formatInteger(model.config.width) },
          )
        : _(
            "Each [token](token) is a vector of {width} numbers, its [residual stream](belt), to which every [sublayer](station) adds: [attention](attention), then an [FFN](ffn). Pick a block to open it.",
            { width: formatInteger(model.config.width) },
          );
  return {
    title: _("Residual stream"),
    caption: linkGlossaryTerms(caption),
    controls: [
      run.changed &&
        buildChoiceGroup(_("The cells show"), modes, showsDifference ? "difference" : "additions", setMode),
    ],
    body: [
      buildFigure({
        name: _("Residual stream"),
        fill: true,
        legend: createLegend(context, data),
        drawFigure: (availableSize) => drawResidualStream(context, data, availableSize),
        getTable: () => createStreamTable(context, data),
      }),
    ],
  };
}

/** @param {ViewContext} context @param {StreamData} data @returns {TableData} */
function createStreamTable({ run }, { showsDifference, predictions }) {
  const stacks = listStacks(run);
  const columns = stacks.flatMap((stack) =>
    listColumnNorms(run, stack, showsDifference).map((item) => ({ ...item, stack })),
  );
  const rows = stacks.flatMap((stack) =>
    run.tokens[stack].map((token, index) => [
      formatToken(token),
      ...columns.map((item) => (item.stack === stack ? item.norms[index] : null)),
    ]),
  );
  const lens = columns.map(({ name }) => predictions.find((prediction) => prediction.name === name));
  return {
    columns: [_("token"), ...columns.map(({ name }) => formatSublayerLabel(name, run.family))],
    rows: [
      ...rows,
      [_("logit lens"), ...lens.map((prediction) => (prediction ? formatToken(prediction) : null))],
      [_("its probability"), ...lens.map((prediction) => prediction?.probability ?? null)],
    ],
  };
}
