// The SCORM session of the launch page, pages/scorm/main.js, if that page frames this one.

/**
 * `store` replaces localStorage for lesson progress. `isSaved` is false while the LMS lacks some of it, and the
 * session dispatches "change" after each report.
 * @typedef {EventTarget & {store: ProgressStore, isSaved: boolean}} LmsSession
 * @typedef {{readText: (key: string) => string, writeText: (key: string, text: string) => unknown}} ProgressStore
 */

export const LMS_SESSION_PROPERTY = "streamglassLmsSession";

/** @returns {LmsSession | undefined} */
function findLmsSession() {
  try {
    return Reflect.get(window.parent, LMS_SESSION_PROPERTY);
  } catch {
    return undefined; // The parent has another origin.
  }
}

export const lmsSession = findLmsSession();
