// Lists the steps of "Follow a token", and finds the step that a selection displays.

/** @import { Snapshot } from "../../state/types.js" */
import { _ } from "../../lib/i18n.js";
import { capitalizeText } from "../../lib/text-format.js";
import { getStopReason } from "../../state/generation.js";
import { formatSublayerLabel, isStackEnd, parseSublayerName } from "../../state/sublayers.js";
import { listStageNames, listSteps } from "../../views/computation/stages/describe.js";

/**
 * A step displays either `focus` of the stage `station`, or `tool`. The steps of one block have the same `section`.
 * @typedef {{station?: string, focus?: string, tool?: string, section: string, title: string, caption: string}} RouteStep
 */

/** @param {Snapshot} snapshot @param {string} stageName @returns {RouteStep[]} */
function listStageSteps(snapshot, stageName) {
  const { stack, block, kind } = parseSublayerName(stageName);
  const stage = capitalizeText(formatSublayerLabel(stageName, snapshot.run.family));
  return listSteps(snapshot, stageName).map(({ name, title, caption }) => ({
    station: stageName,
    focus: name,
    section: isStackEnd(kind) ? stageName : `${stack}.${block}`,
    title: `${stage} · ${title}`,
    caption,
  }));
}

/** @param {string} tool @param {string} title @param {string} caption @returns {RouteStep} */
function createToolStep(tool, title, caption) {
  return { tool, section: tool, title, caption };
}

/** Only the decoder's last token is sampled from, so the route of any other ends at its softmax. @param {Snapshot} snapshot */
export function listRouteSteps(snapshot) {
  const { run, outputStack, outputPosition, selection } = snapshot;
  const tokenizationStep = createToolStep(
    "merges",
    _("Tokenization"),
    _("The text becomes a list of token ids, which is all that the model reads."),
  );
  const steps = [
    ...(snapshot.experiment.media ? [] : [tokenizationStep]),
    ...listStageNames(run).flatMap((name) => listStageSteps(snapshot, name)),
  ];
  if (outputStack !== "decoder" || outputPosition < run.tokens.decoder.length - 1) return steps;
  steps.push(createToolStep("sampling", _("Sampling"), _("Sampling picks one token from the probabilities.")));
  if (!getStopReason(snapshot) || selection.tool === "cache")
    steps.push(
      createToolStep("cache", _("KV cache"), _("The picked token joins the text, and the next pass starts from it.")),
    );
  return steps;
}

/**
 * Return the index of the step that `selection` displays, or −1. A stage with no focus, as in a version 1 link, or with
 * a focus that is no step, counts as its first step.
 * @param {RouteStep[]} steps @param {Snapshot} snapshot
 */
export function findStepIndex(steps, { selection: { ride, station, focus, tool } }) {
  if (!ride) return -1;
  if (!station) return tool ? steps.findIndex((step) => step.tool === tool) : -1;
  const index = steps.findIndex((step) => step.station === station && step.focus === focus);
  return index >= 0 ? index : steps.findIndex((step) => step.station === station);
}
