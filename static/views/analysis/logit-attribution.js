// Direct logit attribution: the contribution of each component to a logit or logit difference.

/** @import { Attribution, ExperimentFields, Token } from "../../api/types.js" */
/** @import { WaterfallStep } from "../../charts/waterfall.js" */
/** @import { Child } from "../../lib/dom.js" */
/** @import { View, ViewContext } from "../../panel/mount.js" */
import { catchApiError } from "../../api/errors.js";
import { buildFigure } from "../../charts/figure.js";
import { createWaterfallFigure } from "../../charts/waterfall.js";
import { findTopIndices } from "../../lib/collections.js";
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { formatFixed, formatSigned } from "../../lib/number-format.js";
import { capitalizeText, formatToken, quoteToken } from "../../lib/text-format.js";
import { findAblation } from "../../state/interventions.js";
import { hasLabels } from "../../state/output-head.js";
import { formatHeadLabel, getAttentionTokens, getKindColor, parseSublayerName } from "../../state/sublayers.js";
import { buildButton, buildNote, buildSwitch } from "../../ui/controls.js";
import { createHeadScoreFigure } from "../shared/head-scores.js";
import { formatPartLabel } from "../shared/part-label.js";
import { buildLogitMetric } from "./logit-metric.js";
import { addScopeChoice } from "./prompt-sets/scope.js";
import { renderSetAttribution } from "./prompt-sets/views.js";

/** @typedef {Attribution["parts"][number]} Contribution */

const SUM_TOLERANCE = 1e-3;

/**
 * Return one step per component, and one for the sum of the biases, which do not depend on the input.
 * @param {ViewContext} context @param {Contribution[]} parts @returns {WaterfallStep[]}
 */
function listWaterfallSteps({ scene, selection }, parts) {
  const biases = parts.filter(({ name }) => name.endsWith(".bias"));
  const steps = parts
    .filter((part) => !biases.includes(part))
    .map((part) => {
      const { stack, kind } = parseSublayerName(part.name);
      const sublayer = kind === "embed" ? `${stack}.embed` : part.name.replace(/\.steering$/, "");
      const isSelected = sublayer === selection.station && part.head === selection.head;
      const handleActivate = () =>
        isSelected
          ? scene.updateSelection({ station: undefined, head: undefined })
          : scene.selectSublayer(sublayer, part.head);
      const id = part.head === undefined ? part.name : `${part.name}/${part.head}`;
      return {
        id,
        label: formatPartLabel(part),
        value: part.value,
        color: getKindColor(part.patched || part.name.endsWith(".steering") ? "embed" : kind),
        isSelected,
        onActivate: handleActivate,
      };
    });
  const value = biases.reduce((sum, part) => sum + part.value, 0);
  return biases.length ? [...steps, { id: "biases", label: _("biases"), value, color: "embedding" }] : steps;
}

/** Append the position if the token occurs more than once. @param {Token[]} keys @param {number} key */
function formatKeyLabel(keys, key) {
  const name = formatToken(keys[key]);
  return keys.some(({ id }, index) => id === keys[key].id && index !== key) ? `${name} (${key})` : name;
}

/**
 * Decompose a head's contribution by key token.
 * @param {ViewContext} context
 * @param {ExperimentFields<"POST /api/attribution">} fields
 * @param {string} sublayer
 * @param {number} head
 * @returns {Promise<Child[]>}
 */
async function buildKeyBreakdown({ fetchForExperiment, run, scene, experiment }, fields, sublayer, head) {
  const headLabel = formatHeadLabel(sublayer, head);
  if (findAblation(experiment, sublayer, head))
    return [buildNote(capitalizeText(_("{head} is off, so it reads nothing.", { head: headLabel })))];
  try {
    const { total, values, weights } = await fetchForExperiment("POST /api/attribution/sources", {
      ...fields,
      station: sublayer,
      head,
    });
    const { keys } = getAttentionTokens(run, sublayer);
    const steps = values
      .map((value, key) => ({
        id: `key ${key}`,
        label: formatKeyLabel(keys, key),
        value,
        color: "attention",
        onActivate: () => scene.updateSelection({ key }),
      }))
      .filter((step, key) => weights[key] > 0);
    const [maxIndex] = findTopIndices(values.map(Math.abs), 1);
    const placeholders = { head: headLabel, value: formatSigned(values[maxIndex]), token: quoteToken(keys[maxIndex]) };
    return [
      buildNote(capitalizeText(_("{head} gets {value} from reading {token}.", placeholders)), "summary"),
      buildFigure(
        createWaterfallFigure({
          name: _("By the token it read"),
          steps,
          total,
          legend: [{ label: _("by the token it read"), color: "attention" }],
        }),
      ),
    ];
  } catch (error) {
    return [buildNote(catchApiError(error)?.message)];
  }
}

/** A classifier's activation function has more effect than a norm, so its linearization is stated. @param {ViewContext} context */
function buildLinearizationNote({ model }) {
  return (
    hasLabels(model) &&
    model.output_head?.steps.includes("output.act") &&
    buildNote(
      _(
        "The output head is not linear. Its gates are held as they are in this run, so the parts add up, but switching one off can change the logit by another amount.",
      ),
    )
  );
}

/** @type {View} */
async function renderTextAttribution(context) {
  const { scene, selection, fetchForExperiment } = context;
  const metric = await buildLogitMetric(context);
  const { total, sum, parts } = await fetchForExperiment("POST /api/attribution", metric.fields);
  const steps = listWaterfallSteps(context, parts);
  const [maxIndex] = findTopIndices(
    steps.map(({ id, value }) => (id === "biases" ? -Infinity : value)),
    1,
  );
  const showsAll = selection.allParts === true;
  const toggleShowAll = () => scene.updateSelection({ allParts: !showsAll || undefined });
  const legend = [
    { label: _("head"), color: "attention" },
    { label: _("FFN"), color: "ffn" },
    { label: _("start, biases"), color: "embedding" },
  ];
  const name = _("What each part adds");
  const scores = parts.flatMap(({ name: sublayer, head, value }) =>
    head === undefined ? [] : { sublayer, head, value },
  );
  const showsGrid = selection.headGrid === true && scores.length > 0;
  const figure = showsGrid
    ? createHeadScoreFigure(context, { name, unit: _("direct effect"), scores })
    : createWaterfallFigure({ name, steps, total, legend, showsAll, onShowAll: toggleShowAll });
  const isConsistent = Math.abs(sum - total) < SUM_TOLERANCE;
  const sumNote = buildNote(
    _("The parts add up to {sum}. The model says {total}.", { sum: formatFixed(sum), total: formatFixed(total) }),
    isConsistent ? "success" : "error",
  );
  const selectedPart = parts.find(
    (part) => part.head !== undefined && part.name === selection.station && part.head === selection.head,
  );
  const keyBreakdown =
    selectedPart && (await buildKeyBreakdown(context, metric.fields, selectedPart.name, selectedPart.head ?? 0));
  return {
    title: metric.versus ? _("Why {token}, not {versus}?", metric) : _("Why {token}?", metric),
    caption: capitalizeText(
      _(
        "{part} adds most to {measure}. The bars are logits, which each part adds directly: one that works through later parts gets no credit. Pick a bar to open it.",
        { measure: metric.label, part: steps[maxIndex].label },
      ),
    ),
    controls: [
      ...metric.controls,
      scores.length > 0 &&
        buildSwitch(_("Head grid"), showsGrid, (isOn) => scene.updateSelection({ headGrid: isOn || undefined })),
      buildButton(_("Try every head"), () => scene.updateSelection({ tool: "sweep" })),
    ],
    body: [
      ...metric.notes,
      buildElement(
        "div",
        { class: "columns" },
        buildElement(
          "div",
          { class: "wide" },
          buildElement(
            "div",
            { class: "row" },
            sumNote,
            !showsGrid &&
              buildButton(showsAll ? _("Show the largest") : _("Show all, in order"), toggleShowAll, { class: "link" }),
          ),
          buildFigure(figure),
          buildLinearizationNote(context),
        ),
        keyBreakdown && buildElement("div", {}, keyBreakdown),
      ),
    ],
  };
}

export const renderLogitAttribution = addScopeChoice(renderTextAttribution, renderSetAttribution);
