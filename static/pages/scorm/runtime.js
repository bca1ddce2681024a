// The SCORM 1.2 run-time API of the LMS that launched this page.

/**
 * @typedef {object} ScormApi
 * @property {(argument: "") => unknown} LMSInitialize
 * @property {(argument: "") => unknown} LMSCommit
 * @property {(argument: "") => unknown} LMSFinish
 * @property {(element: string) => unknown} LMSGetValue
 * @property {(element: string, value: string) => unknown} LMSSetValue
 */

/** Return `start` and its ancestors, innermost first. @param {Window | null} start @returns {Window[]} */
function listAncestors(start) {
  if (!start) return [];
  return start.parent === start ? [start] : [start, ...listAncestors(start.parent)];
}

/** @param {Window} candidate @returns {ScormApi | undefined} */
function getApi(candidate) {
  try {
    return Reflect.get(candidate, "API");
  } catch {
    return undefined; // `candidate` has another origin.
  }
}

/** The standard's result is the string "true", and some LMSs return a boolean. @param {unknown} result */
export function isSuccess(result) {
  return String(result) === "true";
}

/** Find the API among the ancestors of this window, then of its opener. Return it if it initializes. */
export function initializeApi() {
  const candidates = [...listAncestors(window), ...listAncestors(window.top?.opener)];
  const api = candidates.map(getApi).find((candidate) => candidate?.LMSInitialize);
  return api && isSuccess(api.LMSInitialize("")) ? api : undefined;
}

/** Format a duration as a CMITimespan, `HH:MM:SS` with up to four digits of hours. @param {number} milliseconds */
export function formatTimespan(milliseconds) {
  const seconds = Math.round(milliseconds / 1000);
  const parts = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60];
  return parts.map((part) => String(part).padStart(2, "0")).join(":");
}
