// What a learner has done in a lesson step, as localStorage and share links store it. The scene is stored as its
// differences from the last try, so that a record also applies to the step in another language.

/** @import { LessonStep } from "../api/types.js" */
/** @import { SceneState } from "./types.js" */
import { isRecord } from "../lib/collections.js";
import { isValidExperiment } from "./interventions.js";
import { omitUploads } from "./private-media.js";

/** Each entry sets a field, or removes it if the entry has no value. @typedef {([string] | [string, any])[]} Changes */
/**
 * `tries` are in order of their last run. `language` is that of the examples, if the changes depend on them.
 * @typedef {{tries?: string[], choice?: number, checked?: boolean, generated?: number, experiment?: Changes,
 *   selection?: Changes, language?: string}} StepRecord
 */

/** The experiment fields that refer to the tokens or the words of its text. */
const TEXT_DEPENDENT_FIELDS = ["continuation", "patches", "target", "chat"];

/** @param {Record<string, any>} base @param {Record<string, any>} current @returns {Changes | undefined} */
function listChanges(base, current) {
  /** @type {Changes} */
  const changes = Object.keys({ ...base, ...current })
    .filter((name) => JSON.stringify(base[name]) !== JSON.stringify(current[name]))
    .map((name) => (current[name] === undefined ? [name] : [name, current[name]]));
  return changes.length ? changes : undefined;
}

/** @param {SceneState} base @param {SceneState} current @returns {StepRecord} */
export function recordSceneChanges(base, current) {
  const { experiment, selection } = omitUploads(current);
  return {
    experiment: listChanges(base.experiment, experiment),
    selection: listChanges(base.selection, selection),
  };
}

/** @param {SceneState} base @param {StepRecord} record @returns {SceneState} */
export function applySceneChanges(base, { experiment = [], selection = [] }) {
  return {
    experiment: { ...base.experiment, ...Object.fromEntries(experiment) },
    selection: { ...base.selection, ...Object.fromEntries(selection) },
  };
}

/** Whether `record` has changes, such as generated tokens, that refer to an example's text. @param {StepRecord} record */
export function dependsOnExamples({ experiment = [] }) {
  const names = experiment.map(([name]) => name);
  return !names.includes("text") && names.some((name) => TEXT_DEPENDENT_FIELDS.includes(name));
}

/** @param {unknown} value @param {(item: any) => boolean} isValidItem */
function isOptionalList(value, isValidItem) {
  return value === undefined || (Array.isArray(value) && value.every(isValidItem));
}

/** @param {unknown} value @param {LessonStep} step @returns {value is StepRecord} */
export function isValidStepRecord(value, { scene, choices }) {
  if (!isRecord(value)) return false;
  const isChange = (/** @type {unknown} */ entry) => Array.isArray(entry) && typeof entry[0] === "string";
  if (
    !isOptionalList(value.tries, (name) => Object.hasOwn(scene?.tries ?? {}, name)) ||
    ![value.experiment, value.selection].every((changes) => isOptionalList(changes, isChange)) ||
    !(value.choice === undefined || (Number.isInteger(value.choice) && value.choice in choices)) ||
    !Number.isInteger(value.generated ?? 0)
  )
    return false;
  if (!scene) return true;
  // The JSON round trip removes the fields that the changes set to undefined.
  const { experiment } = applySceneChanges({ experiment: scene.run, selection: {} }, value);
  return isValidExperiment(JSON.parse(JSON.stringify(experiment)));
}
