// Ablates each head in turn, and compares its total effect with its direct effect.

/** @import { Attribution } from "../../api/types.js" */
/** @import { View, ViewContext } from "../../panel/mount.js" */
/** @import { SweepCell } from "./sweep-job.js" */
import { buildFigure } from "../../charts/figure.js";
import { ESTIMATE_SIGN } from "../../charts/matrix.js";
import { createRange, resolveKey } from "../../lib/collections.js";
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { formatFixed, formatNumber } from "../../lib/number-format.js";
import { capitalizeText } from "../../lib/text-format.js";
import { formatHeadLabel, listSublayers } from "../../state/sublayers.js";
import { formatAttributionTitle } from "../../state/output-head.js";
import { buildButton, buildChoiceGroup, buildNote } from "../../ui/controls.js";
import { buildTable } from "../../ui/table.js";
import { createHeadScoreFigure, formatScore } from "../shared/head-scores.js";
import { buildHeadLink } from "./head-link.js";
import { buildLogitMetric } from "./logit-metric.js";
import { addScopeChoice } from "./prompt-sets/scope.js";
import { renderSetSweep } from "./prompt-sets/views.js";
import { subscribeToSweep } from "./sweep-job.js";

/**
 * `ablatedMetric` is the metric with the head ablated, and `total` is the unablated metric minus `ablatedMetric`.
 * `isEstimate` applies to both.
 * @typedef {{sublayer: string, head: number, name: string, direct?: number, ablatedMetric?: number,
 *   total?: number, isEstimate?: boolean}} HeadEffect
 */

const MAX_TABLE_ROWS = 7;

/**
 * @param {ViewContext} context
 * @param {Attribution} attribution
 * @param {Map<string, (SweepCell | null)[]>} sweepRows
 * @returns {HeadEffect[]}
 */
function listHeadEffects({ run }, { parts }, sweepRows) {
  const directEffects = new Map(parts.map(({ name, head, value }) => [`${name}/${head}`, value]));
  return listSublayers(run).flatMap(({ name: sublayer, thumbnails }) =>
    createRange(thumbnails?.heads ?? 0).map((head) => {
      const cell = sweepRows.get(sublayer)?.[head];
      const name = formatHeadLabel(sublayer, head, run.family);
      return {
        sublayer,
        head,
        name,
        direct: directEffects.get(`${sublayer}/${head}`),
        ablatedMetric: cell?.metric,
        total: cell ? 0 - cell.change : undefined,
        isEstimate: cell?.isEstimate,
      };
    }),
  );
}

/** @param {ViewContext} context @param {HeadEffect[]} effects @param {"total" | "direct"} effectKind */
function buildEffectGrid(context, effects, effectKind) {
  const scores = effects.map((effect) => ({
    sublayer: effect.sublayer,
    head: effect.head,
    value: effect[effectKind],
    isEstimate: effectKind === "total" && effect.isEstimate,
    tooltip: _("total effect {total}, direct effect {direct}", {
      total: formatScore(effect.total, effect.isEstimate),
      direct: formatScore(effect.direct),
    }),
  }));
  const figure = createHeadScoreFigure(context, {
    name: _("Each head's effect"),
    unit: effectKind === "total" ? _("total effect") : _("direct effect"),
    scores,
    getTable: () => ({
      columns: [_("head"), _("with it off"), _("total effect"), _("direct effect")],
      rows: effects.map(({ name, ablatedMetric, total, direct, isEstimate }) => [
        name,
        ...[ablatedMetric, total].map((value) =>
          isEstimate ? ESTIMATE_SIGN + formatNumber(value ?? 0) : (value ?? null),
        ),
        direct ?? null,
      ]),
    }),
  });
  const signLegend = [
    { label: _("helps"), color: "positive" },
    { label: _("hinders"), color: "negative" },
  ];
  return buildFigure({ ...figure, legend: [...(figure.legend ?? []), ...signLegend] });
}

/** @type {View} */
async function renderTextSweep(context) {
  const { scene, selection, fetchForExperiment } = context;
  const metric = await buildLogitMetric(context);
  const modes = { zero: _("zeros"), mean: _("its average") };
  const mode = resolveKey(modes, selection.sweepMode, "zero");
  // Nothing is drawn without the attribution, so it must not queue behind the sweep.
  const attribution = await fetchForExperiment("POST /api/attribution", metric.fields);
  const { rows: sweepRows, status } = subscribeToSweep(context, "POST /api/sweep", { ...metric.fields, mode });
  const effects = listHeadEffects(context, attribution, sweepRows);
  const effectKind = selection.painted === "direct" ? "direct" : "total";
  const rankEffects = (/** @type {"total" | "direct"} */ kind) =>
    effects.toSorted((a, b) => Math.abs(b[kind] ?? 0) - Math.abs(a[kind] ?? 0));

  const [topEffect] = rankEffects("total");
  const placeholders = {
    head: topEffect.name,
    measure: metric.label,
    before: formatFixed(attribution.total),
    after: formatFixed(topEffect.ablatedMetric ?? 0),
    direct: rankEffects("direct")[0].name,
  };
  const summary = _(
    "{head} matters most: without it, {measure} goes from {before} to {after}. The largest direct effect is that of {direct}.",
    placeholders,
  );
  const rows = rankEffects(effectKind)
    .slice(0, MAX_TABLE_ROWS)
    .map((effect) => [
      buildHeadLink(context, effect.sublayer, effect.head),
      formatScore(effect.total, effect.isEstimate),
      formatScore(effect.direct),
    ]);
  const kindLabels = { total: _("Total effect"), direct: _("Direct effect") };
  return {
    title: _("Try every head"),
    caption: _(
      "A head's total effect is what is lost when it alone is off. Its direct effect is what it adds to the logit itself. They differ because later sublayers read its work, or make up for its loss. Heads that stand in for each other can all look idle.",
    ),
    controls: metric.controls,
    body: [
      ...metric.notes,
      status || buildNote(capitalizeText(summary), "summary"),
      buildElement(
        "div",
        { class: "row" },
        buildChoiceGroup(_("Colour by"), kindLabels, effectKind, (selected) =>
          scene.updateSelection({ painted: selected }),
        ),
        _("In its place:"),
        buildChoiceGroup(_("In its place"), modes, mode, (sweepMode) => scene.updateSelection({ sweepMode })),
        buildButton(formatAttributionTitle(context.model), () => scene.updateSelection({ tool: "why" }), {
          class: "link align-end",
        }),
      ),
      buildElement(
        "div",
        { class: "columns" },
        buildElement("div", { class: "wide" }, buildEffectGrid(context, effects, effectKind)),
        buildElement(
          "div",
          { class: "narrow effects" },
          buildTable(_("The heads that matter most"), [_("head"), _("total effect"), _("direct effect")], rows),
          mode === "zero" &&
            buildNote(
              _("Later sublayers never met zeros in training, so early heads can look more important than they are."),
            ),
        ),
      ),
    ],
  };
}

export const renderAblationSweep = addScopeChoice(renderTextSweep, renderSetSweep);
