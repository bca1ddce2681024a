// Activation steering: the texts that define a direction, its strength, and the steered output beside the baseline's.

/** @import { Experiment, ResponseBody, Steering } from "../../api/types.js" */
/** @import { Child } from "../../lib/dom.js" */
/** @import { View, ViewContext } from "../../panel/mount.js" */
import { findTopIndices } from "../../lib/collections.js";
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { formatNumber, formatPercent } from "../../lib/number-format.js";
import { sessionStore } from "../../lib/storage.js";
import { capitalizeText, formatToken, quoteToken } from "../../lib/text-format.js";
import { subscribeToJob } from "../../panel/job-progress.js";
import { listExamples } from "../../state/examples.js";
import { getSamplingSettings, getStopReason } from "../../state/generation.js";
import { listInterventions, removeInterventions } from "../../state/interventions.js";
import { isPooled } from "../../state/output-head.js";
import { formatSublayerLabel, listStacks } from "../../state/sublayers.js";
import { buildNote, buildSelect } from "../../ui/controls.js";
import { buildForm, buildTextField } from "../../ui/forms.js";
import { buildSlider, mergeSliderValues } from "../../ui/slider.js";
import { buildPositionNote } from "./logit-metric.js";

/** @typedef {ResponseBody<"POST /api/next">} Predictions */

const GENERATED_TOKEN_COUNT = 20;
const LISTED_PREDICTION_COUNT = 3;
/** The lists that were last submitted in this tab. They outlast a steering that is removed, dropped or rejected. */
const LISTS_STORAGE_KEY = "steering-lists";
const POSITIVE_SCALES = [0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8];
const SCALES = [0, ...POSITIVE_SCALES.flatMap((scale) => [scale, -scale])];

/** Return the names of the streams that can be steered, in execution order. @param {ViewContext} context */
function listStreamNames({ run }) {
  return listStacks(run)
    .flatMap((stack) => [`${stack}.embed`, ...run.stacks[stack].stations.map(({ name }) => name)])
    .map((name) => `${name}.stream`);
}

/**
 * Return the experiment's last steering, else the settings that have not been applied, else those of an example.
 * This reads the requested state, so that texts which the server rejects remain in the form.
 * @param {ViewContext} context @returns {Steering}
 */
function getDisplayedSteering(context) {
  const { scene, model, run } = context;
  const applied = scene.state.experiment.steering?.at(-1);
  if (applied) return { scale: 1, ...applied };
  const { stations } = run.stacks[listStacks(run)[0]];
  const example = listExamples(model).find(({ interventions }) => interventions?.steering);
  // A sequence classifier's first token has gathered little by the middle, so the default is the last block's input.
  const defaultIndex = isPooled(model) ? Math.max(0, stations.length - 3) : Math.floor((stations.length - 1) / 2);
  const defaultName = `${stations[defaultIndex].name}.stream`;
  const defaults = {
    name: defaultName,
    positive: [],
    negative: [],
    scale: 1,
    ...(isPooled(model) && { token: /** @type {const} */ ("first") }),
    ...example?.interventions?.steering?.[0],
  };
  const { steeringName, steeringScale } = scene.state.selection;
  return {
    ...defaults,
    ...sessionStore.readJson(LISTS_STORAGE_KEY),
    name: listStreamNames(context).includes(steeringName) ? steeringName : defaults.name,
    scale: SCALES.includes(steeringScale) ? steeringScale : defaults.scale,
  };
}

/**
 * Replace the last item of the experiment's `steering`. Without one, only submitting both lists adds it. Submitting an
 * empty list removes it.
 * @param {ViewContext} context @param {Partial<Steering>} fields @param {string} [gesture]
 */
function updateSteering(context, fields, gesture) {
  const { scene } = context;
  const items = scene.state.experiment.steering ?? [];
  const item = { ...getDisplayedSteering(context), ...fields };
  const isApplied = fields.positive ? item.positive.length && item.negative.length : items.length;
  const steering = [...items.slice(0, -1), ...(isApplied ? [item] : [])];
  const settings = isApplied ? {} : { steeringName: item.name, steeringScale: item.scale };
  scene.updateState({ steering: steering.length ? steering : undefined }, settings, { gesture });
}

/** @param {ViewContext} context @param {Steering} steering */
function buildDirectionForm(context, { positive, negative }) {
  const splitLines = (/** @type {string} */ text) => text.split(/\r?\n/).filter((line) => line.trim());
  const submitLists = (/** @type {Record<string, string>} */ values) => {
    const lists = { positive: splitLines(values.positive), negative: splitLines(values.negative) };
    sessionStore.writeJson(LISTS_STORAGE_KEY, lists);
    updateSteering(context, lists);
  };
  return buildForm(submitLists, [
    buildTextField(_("Toward these texts, one a line"), "positive", positive.join("\n"), 3),
    buildTextField(_("Away from these"), "negative", negative.join("\n"), 3),
    buildElement("button", { class: "primary" }, _("Steer")),
  ]);
}

/** @param {ViewContext} context @param {Experiment} experiment @returns {{text?: string, element: Child}} */
function subscribeToGeneration(context, experiment) {
  const { run, model, selection } = context;
  if (getStopReason(context)) return { element: null };
  const maxTokenCount = Math.min(GENERATED_TOKEN_COUNT, model.max_tokens - run.tokens.decoder.length);
  const fields = { experiment, max_tokens: maxTokenCount, ...getSamplingSettings(selection) };
  const { result, status } = subscribeToJob(context, "POST /api/generate", fields);
  if (!result) return { element: status };
  const text = result.text.trim();
  return { text, element: buildElement("p", { class: "steered-text", dir: "auto" }, text || "∅") };
}

/**
 * @param {string} heading @param {Child} generatedText
 * @param {Predictions["next"] | NonNullable<Predictions["before"]>} [predictions]
 */
function buildOutputColumn(heading, generatedText, predictions = []) {
  const labels = predictions
    .slice(0, LISTED_PREDICTION_COUNT)
    .map((token) => `${formatToken(token)}\u00a0${formatPercent(token.probability)}`);
  const predictionNote =
    labels.length > 0 &&
    buildNote(
      predictions[0].is_label ? _("Top labels: {labels}", { labels }) : _("Top tokens: {tokens}", { tokens: labels }),
    );
  return buildElement("div", {}, buildElement("h3", {}, heading), generatedText, predictionNote);
}

/** @param {Predictions} predictions */
function describeLargestGain({ next }) {
  const gains = next.map(({ probability, before }) => probability - (before ?? probability));
  const token = next[findTopIndices(gains, 1)[0]];
  const [before, after] = [token.before ?? token.probability, token.probability].map(formatPercent);
  return Math.max(...gains) > 0 && before !== after
    ? _("{token} gains most, from {before} to {after}.", { token: quoteToken(token), before, after })
    : token.is_label
      ? _("The top labels barely move.")
      : _("The top tokens barely move.");
}

/** Return the sentences about the result, and the columns that show it. @param {ViewContext} context */
async function compareOutputs(context) {
  const { run, experiment, outputPosition, selection, fetchForExperiment } = context;
  const hasPrediction = run.position !== null || selection.position !== undefined;
  const predictions = hasPrediction ? await fetchForExperiment("POST /api/next", { position: outputPosition }) : null;
  const baseline = subscribeToGeneration(context, removeInterventions(experiment));
  const baselineColumn = buildOutputColumn(
    _("Baseline (no changes)"),
    baseline.element,
    predictions?.before ?? predictions?.next,
  );
  if (!experiment.steering?.length) {
    const hint = buildElement("div", {}, buildNote(_("Fill both lists, and press Steer."), "hint"));
    return { sentences: [], columns: [baselineColumn, hint] };
  }
  const steered = subscribeToGeneration(context, experiment);
  const hasOtherChanges = listInterventions(experiment).length > experiment.steering.length;
  const heading = hasOtherChanges ? _("Steered, with your other changes") : _("Steered");
  return {
    sentences: [
      predictions && describeLargestGain(predictions),
      steered.text !== undefined && steered.text === baseline.text && _("The generated text is the same."),
    ],
    columns: [baselineColumn, buildOutputColumn(heading, steered.element, predictions?.next)],
  };
}

/** @type {View} */
export async function renderSteering(context) {
  const { sentences, columns } = await compareOutputs(context);
  const steering = getDisplayedSteering(context);
  const names = listStreamNames(context);
  const streamSelect = buildSelect(
    _("Residual stream to steer"),
    names.map((name) =>
      capitalizeText(_("after {station}", { station: formatSublayerLabel(name, context.run.family) })),
    ),
    names.indexOf(steering.name),
    (index) => updateSteering(context, { name: names[index] }),
  );
  const slider = buildSlider(
    _("Strength"),
    mergeSliderValues(SCALES, steering.scale),
    steering.scale,
    formatNumber,
    (scale) => updateSteering(context, { scale }, "steering"),
  );
  const methodDescription =
    getDisplayedSteering(context).token === "first"
      ? _(
          "The difference between the two lists, at their first tokens, is added to every token's residual stream. It carries all that differs between them, so it need not be one concept.",
        )
      : _(
          "The difference between the two lists, at their last tokens, is added to every token's residual stream. It carries all that differs between them, so it need not be one concept.",
        );
  return {
    title: _("Steering"),
    caption: [...sentences, methodDescription].filter(Boolean).join(" "),
    controls: [buildElement("div", { class: "steering-strength" }, slider), streamSelect],
    body: [
      buildPositionNote(context),
      buildElement("div", { class: "columns steered-outputs" }, columns),
      buildDirectionForm(context, steering),
    ],
  };
}
