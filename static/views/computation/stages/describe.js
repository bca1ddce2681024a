// Describes any stage of a run, and lists the stages and their steps in execution order.

/** @import { RunResponse, Token } from "../../../api/types.js" */
/** @import { Snapshot } from "../../../state/types.js" */
/** @import { Stage } from "./items.js" */
import { listStacks, parseSublayerName } from "../../../state/sublayers.js";
import { describeEmbedding } from "./embedding.js";
import { listNodes } from "./items.js";
import { describeOutput } from "./output.js";
import { describeSublayer } from "./sublayer.js";

/** Return every value that `selection.station` can have, in execution order. @param {RunResponse} run */
export function listStageNames(run) {
  return listStacks(run).flatMap((stack) => [
    `${stack}.embed`,
    ...run.stacks[stack].stations.map(({ name }) => name),
    `${stack}.out`,
  ]);
}

/** Return the name of the stage that computes the tensor `tensorName`. @param {Snapshot} snapshot @param {string} tensorName */
export function findOwnerStage({ run, outputStack }, tensorName) {
  return listStageNames(run).find((name) => `${tensorName}.`.startsWith(`${name}.`)) ?? `${outputStack}.out`;
}

/** Return `snapshot` with the config of its run, in which the experiment may switch parts off. @param {Snapshot} snapshot @returns {Snapshot} */
function applyConfigSwitches(snapshot) {
  const { experiment, model } = snapshot;
  const config = { ...model.config };
  if (experiment.positions === false) config.positions = "none";
  if (experiment.scaling === false) config.scale_scores = false;
  return { ...snapshot, model: { ...model, config } };
}

/**
 * `head` applies to attention, and `topTokens` to the output.
 * @param {Snapshot} snapshot @param {string} name @param {{head?: number, topTokens?: Token[]}} options @returns {Stage}
 */
export function describeStage(snapshot, name, { head = 0, topTokens = [] } = {}) {
  const { stack } = parseSublayerName(name);
  const runSnapshot = applyConfigSwitches(snapshot);
  if (name === `${stack}.embed`) return describeEmbedding(runSnapshot, stack);
  if (name === `${stack}.out`) return describeOutput(runSnapshot, stack, topTokens);
  return describeSublayer(runSnapshot, name, head);
}

/**
 * Return the steps of the stage `stageName` in execution order. Setting `selection.focus` to a `name` displays that step.
 * @param {Snapshot} snapshot @param {string} stageName @returns {{name: string, title: string, caption: string}[]}
 */
export function listSteps(snapshot, stageName) {
  const { steps } = describeStage(snapshot, stageName, { head: snapshot.selection.head });
  return steps.map(({ name, title, caption }) => ({ name, title, caption }));
}

/** Return every matrix that `stage` can display. @param {Stage} stage */
export function listStageNodes({ steps }) {
  return listNodes(steps.flatMap(({ inputs, segments }) => [...inputs, ...segments]));
}
