// The URL fragment of a lesson step: `#7`, optionally followed by `&examples=ca` and `&state=` with percent-encoded JSON.
// A shared lesson's fragment ends in `&lesson=` and its file, as shared-lesson.js encodes it.

/** @import { StepRecord } from "./step-record.js" */
import { parseJson } from "../lib/collections.js";

/**
 * `exampleLanguage` selects the texts that the models read, and is empty for the page's language. `record` is the
 * unvalidated state of the step, or null if the link has none.
 * @param {string} fragment
 */
export function decodeStepFragment(fragment) {
  const parameters = new URLSearchParams(fragment.slice(1));
  const stateJson = parameters.get("state");
  return {
    stepIndex: (Number.parseInt(fragment.slice(1)) || 1) - 1,
    exampleLanguage: parameters.get("examples") ?? "",
    encodedLesson: parameters.get("lesson") ?? "",
    record: stateJson === null ? null : { value: parseJson(stateJson) },
  };
}

/** @param {number} stepIndex @param {string} exampleLanguage @param {StepRecord} [record] */
export function encodeStepFragment(stepIndex, exampleLanguage, record) {
  const examples = exampleLanguage && `&examples=${encodeURIComponent(exampleLanguage)}`;
  return `#${stepIndex + 1}${examples}${record ? `&state=${encodeURIComponent(JSON.stringify(record))}` : ""}`;
}

/** @param {string} fragment @param {string} encodedLesson */
export function appendEncodedLesson(fragment, encodedLesson) {
  return encodedLesson ? `${fragment || "#1"}&lesson=${encodeURIComponent(encodedLesson)}` : fragment;
}
