// Decides which of a step's sentences about results are true of the run on screen.

/** @import { Experiment, LessonStep, StepScene } from "../../api/types.js" */
/** @import { SceneSelection, SceneState } from "../../state/types.js" */
import { isRecord } from "../../lib/collections.js";
import { locale } from "../../lib/i18n.js";
import { readsExperiment } from "./live-values.js";

/** Selection fields that change how a result is displayed, and not which one. */
const DISPLAY_FIELDS = ["difference", "focus", "ride", "tab", "tool", "unfilled"];
/** The API's defaults, which an experiment may state or omit. @type {Record<string, unknown>} */
const DEFAULT_VALUES = { mode: "zero", scale: 0, positions: true, scaling: true };

/** Serialize `value` independently of key order, empty fields and defaults. @param {unknown} value */
function serializeCanonically(value) {
  const isOmitted = (/** @type {[string, any]} */ [name, item]) =>
    item == null || item === DEFAULT_VALUES[name] || (typeof item === "object" && !Object.keys(item).length);
  return JSON.stringify(value, (key, inner) =>
    isRecord(inner)
      ? Object.fromEntries(
          Object.entries(inner)
            .filter((entry) => !isOmitted(entry))
            .sort(([a], [b]) => (a < b ? -1 : 1)),
        )
      : inner,
  );
}

/** @param {Experiment} first @param {Experiment} second */
export function isSameExperiment(first, second) {
  // Ablations apply jointly, so their order is irrelevant. An empty `chat` differs from none.
  const [firstJson, secondJson] = [first, second].map((experiment) =>
    serializeCanonically({
      ...experiment,
      hasChat: Boolean(experiment.chat),
      ablations: experiment.ablations?.map(serializeCanonically).sort(),
    }),
  );
  return firstJson === secondJson;
}

/** Return the name of the try that reveals the outcome of `step`, if it has tries. @param {LessonStep} step */
export function getRevealingTry({ scene, choices }) {
  return Object.keys(scene?.tries ?? {}).at(choices.length ? 0 : -1);
}

/**
 * Whether the outcome of `step` describes `state`. It describes its revealing try, or the initial scene if there is
 * none, and any try whose figures it quotes. An outcome with figures also depends on what that try selects.
 * @param {LessonStep} step @param {SceneState} state @param {Map<string, SceneState>} tryStates
 */
export function isOutcomeTrue(step, { experiment, selection }, tryStates) {
  const { scene } = step;
  if (!scene) return true;
  const revealingTry = getRevealingTry(step);
  if (revealingTry === undefined) return isSameExperiment(experiment, scene.run);
  const outcomeJson = JSON.stringify(step.outcome);
  const quotedFigures = Object.entries(scene.figures).filter(([name]) => outcomeJson.includes(`{${name}}`));
  return [...tryStates].some(([name, tryState]) => {
    const isDescribed =
      name === revealingTry ||
      quotedFigures.some(([, { after }]) => after === name) ||
      isSameExperiment(tryState.experiment, scene.tries[revealingTry].run);
    const fields = quotedFigures.length ? Object.keys(scene.tries[name].select) : [];
    return (
      isDescribed &&
      isSameExperiment(experiment, tryState.experiment) &&
      hasSameSelection(selection, tryState.selection, fields)
    );
  });
}

/** @param {SceneSelection} first @param {SceneSelection} second @param {string[]} fields */
function hasSameSelection(first, second, fields) {
  return fields.every(
    (name) => DISPLAY_FIELDS.includes(name) || serializeCanonically(first[name]) === serializeCanonically(second[name]),
  );
}

/** Whether `experiment` is `original` with other generated tokens. @param {Experiment} experiment @param {Experiment} original */
export function differsOnlyByGeneration(experiment, original) {
  return (
    !isSameExperiment(experiment, original) &&
    isSameExperiment({ ...experiment, continuation: original.continuation }, original)
  );
}

/**
 * Return the names of the figures that were read from the run, the recording or the prompt set of `initialState`, if
 * `state` shows another one. A generated text stays valid while the learner generates it.
 * @param {StepScene} scene @param {SceneState} initialState @param {SceneState} state
 */
export function listOutdatedFigures(scene, initialState, state) {
  const isRunChanged = !isSameExperiment(state.experiment, scene.run);
  const isRecordingChanged = (state.selection.sample ?? locale) !== (initialState.selection.sample ?? locale);
  const isGenerating = differsOnlyByGeneration(state.experiment, scene.run);
  const isSetChanged = !hasSameSelection(state.selection, initialState.selection, ["prompts"]);
  return Object.entries(scene.figures)
    .filter(([, query]) => !(isGenerating && query.ask === "generate"))
    .filter(([, query]) =>
      query.ask === "recording"
        ? isRecordingChanged
        : query.fields.prompts
          ? isSetChanged && hasSameSelection(query.fields, initialState.selection, ["prompts"])
          : isRunChanged && readsExperiment(query) && isSameExperiment(query.run, scene.run),
    )
    .map(([name]) => name);
}
