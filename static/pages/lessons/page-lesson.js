// Loads the lesson of a player or worksheet page: from the course, the draft, or the URL fragment.

/** @import { Lesson } from "../../api/types.js" */
import { catchApiError } from "../../api/errors.js";
import { buildElement, renderChildren } from "../../lib/dom.js";
import { downloadFile, sanitizeFileName } from "../../lib/download.js";
import { _ } from "../../lib/i18n.js";
import { decodeStepFragment } from "../../state/lesson-link.js";
import { draftLesson } from "../../state/lesson-storage.js";
import { DRAFT_SLUG, SHARED_SLUG, getLessonUrl, loadCourseLesson, parseLessonFile } from "../../state/lessons.js";
import { decodeLessonSource } from "../../state/shared-lesson.js";
import { installRecordedRuns } from "./recorded-runs.js";

/** The lesson file in the URL fragment, still encoded. Only a shared lesson's page has one. */
export const { encodedLesson } = decodeStepFragment(location.hash);

/** `source` is empty for a lesson of the course. @param {string} slug */
async function fetchLesson(slug) {
  if (slug === SHARED_SLUG) return parseLessonFile(await decodeLessonSource(encodedLesson));
  if (slug !== DRAFT_SLUG) return { lesson: await loadCourseLesson(slug), source: "" };
  return draftLesson.readSource().trim() ? parseLessonFile(draftLesson.readSource()) : undefined;
}

/** Replace the page's content with `message`. @param {string} message */
function showLoadError(message) {
  const main = Object.assign(document.createElement("main"), { className: "document-page", ariaBusy: "false" });
  renderChildren(
    main,
    buildElement("p", { class: "error-message", role: "alert" }, message),
    buildElement(
      "div",
      { class: "row" },
      buildElement("a", { class: "button", href: getLessonUrl("") }, _("All lessons")),
    ),
  );
  document.querySelector("main")?.replaceWith(main);
}

/**
 * If the lesson is invalid or has no step, the cause is shown and the promise never settles.
 * @param {string} slug @returns {Promise<{lesson: Lesson, source: string}>}
 */
export async function loadPageLesson(slug) {
  // A link to another shared lesson differs only in its fragment, so following it does not load a new document.
  window.addEventListener("hashchange", (event) => {
    if (slug !== SHARED_SLUG || decodeStepFragment(location.hash).encodedLesson === encodedLesson) return;
    event.stopImmediatePropagation();
    location.reload();
  });
  installRecordedRuns();
  const result = await fetchLesson(slug).catch(catchApiError);
  if (result && !(result instanceof Error) && result.lesson.steps.length) return result;
  if (slug === DRAFT_SLUG)
    location.replace(getLessonUrl("/editor")); // The editor reports the cause.
  else showLoadError(result instanceof Error ? result.message : _("This lesson has no steps."));
  return new Promise(() => {});
}

/** @param {string} title @param {string} source */
export function downloadLessonFile(title, source) {
  downloadFile(`${sanitizeFileName(title) || "lesson"}.md`, new Blob([source], { type: "text/markdown" }));
}
