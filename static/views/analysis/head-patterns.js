// Scores every head for four attention patterns: induction, previous token, duplicate token and first token.

/** @import { View, ViewContext } from "../../panel/mount.js" */
import { buildFigure } from "../../charts/figure.js";
import { resolveKey } from "../../lib/collections.js";
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { formatRoundedPercent } from "../../lib/number-format.js";
import { capitalizeText } from "../../lib/text-format.js";
import { subscribeToJob } from "../../panel/job-progress.js";
import { createAblationUpdate, findAblation, removeInterventions } from "../../state/interventions.js";
import { formatHeadLabel } from "../../state/sublayers.js";
import { buildButton, buildChoiceGroup, buildNote } from "../../ui/controls.js";
import { buildTable } from "../../ui/table.js";
import { createHeadScoreFigure } from "../shared/head-scores.js";
import { buildHeadLink } from "./head-link.js";

/** @typedef {{sublayer: string, head: number, value: number}} PatternScore */

/** The minimum score, as a fraction of attention weight, at which a head gets a badge. */
const BADGE_THRESHOLD = 0.4;
const MAX_TABLE_ROWS = 8;

/** One baseline experiment per model id. Scores depend only on the model, so text changes do not restart the job. */
const baselineExperiments = new Map();

/** @type {Record<string, {name: string, description: string}>} */
const HEAD_PATTERNS = {
  induction: {
    name: _("Induction"),
    description: _(
      "An induction head finds where this token came before, and looks at what followed it then. That is how a model copies a name that it has just met.",
    ),
  },
  previous: {
    name: _("Previous token"),
    description: _(
      "A previous-token head looks one step back. It writes into each residual stream what came before, which induction heads then search for.",
    ),
  },
  duplicate: {
    name: _("Duplicate token"),
    description: _("A duplicate-token head looks at an earlier copy of the same token, and so marks it as a repeat."),
  },
  first: {
    name: _("First token"),
    description: _(
      "A head must share out all of its attention, even when it has nothing to look for. Many learn to rest it on the first token, which every token can see and which then brings almost nothing (an attention sink). It does not mean that the first word matters.",
    ),
  },
};

/** @param {ViewContext} context @param {PatternScore[]} heads */
function buildAblateAllButton({ scene, experiment }, heads) {
  const areAllAblated = heads.every(({ sublayer, head }) => findAblation(experiment, sublayer, head));
  const toggleAblations = () => {
    const updated = heads.reduce(
      (current, { sublayer, head }) => ({
        ...current,
        ...createAblationUpdate(current, sublayer, head, areAllAblated ? null : "zero"),
      }),
      scene.state.experiment,
    );
    scene.updateState({ ablations: updated.ablations });
  };
  return buildButton(
    areAllAblated ? _("Switch the badged heads on") : _("Switch the badged heads off"),
    toggleAblations,
    { class: areAllAblated && "danger" },
  );
}

/** @type {View} */
export function renderHeadPatterns(context) {
  const { scene, selection, run, model } = context;
  if (!baselineExperiments.has(model.id)) baselineExperiments.set(model.id, removeInterventions(context.experiment));
  const { result, status } = subscribeToJob(context, "POST /api/heads", {
    experiment: baselineExperiments.get(model.id),
  });
  const pattern = resolveKey(HEAD_PATTERNS, selection.habit, "induction");
  const { name, description } = HEAD_PATTERNS[pattern];
  /** @type {PatternScore[]} */
  const headScores = Object.entries(result?.scores[pattern] ?? {})
    .flatMap(([sublayer, scores]) => scores.map((value, head) => ({ sublayer, head, value })))
    .sort((a, b) => b.value - a.value);
  const badgedHeads = headScores.filter(({ value }) => value >= BADGE_THRESHOLD);
  const placeholders = headScores[0] && {
    head: formatHeadLabel(headScores[0].sublayer, headScores[0].head, run.family),
    share: formatRoundedPercent(headScores[0].value),
    count: badgedHeads.length,
  };
  const formatSummary = () =>
    badgedHeads.length
      ? _(
          "{head} has this habit most: it puts {share} of its attention there. Heads with a badge: {count}.",
          placeholders,
        )
      : _(
          "No head of this model clearly has this habit. The closest is {head}, with {share} of its attention.",
          placeholders,
        );
  const names = Object.fromEntries(Object.entries(HEAD_PATTERNS).map(([id, item]) => [id, item.name]));
  const rows = headScores
    .slice(0, MAX_TABLE_ROWS)
    .map(({ sublayer, head, value }) => [buildHeadLink(context, sublayer, head), formatRoundedPercent(value)]);
  const grid = createHeadScoreFigure(context, {
    name: _("Heads"),
    unit: name,
    scores: headScores,
    badgeThreshold: BADGE_THRESHOLD,
  });
  return {
    title: _("Find heads"),
    caption: description,
    tabs: buildChoiceGroup(
      _("Habit"),
      names,
      pattern,
      (selected) => scene.updateSelection({ habit: selected }),
      "tabs",
    ),
    body: [
      status || buildNote(capitalizeText(formatSummary()), "summary"),
      buildElement(
        "div",
        { class: "columns" },
        buildElement("div", { class: "wide" }, buildFigure(grid)),
        buildElement(
          "div",
          { class: "narrow" },
          buildTable(_("The highest scores"), [_("head"), _("score")], rows),
          badgedHeads.length > 0 && buildAblateAllButton(context, badgedHeads),
          buildNote(
            _(
              "Scores are measured on the baseline model, reading random tokens twice. The maps show your text. A score says where a head looks, not what it does with what it finds.",
            ),
          ),
        ),
      ),
    ],
  };
}
