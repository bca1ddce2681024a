// The lesson list, with the progress that this browser or the LMS stores.

/** @import { LessonSummary } from "../../api/types.js" */
import { buildElement, getElement, renderChildren } from "../../lib/dom.js";
import { _, ngettext } from "../../lib/i18n.js";
import { LessonProgress, computeScore, listAssignedLessons } from "../../state/lesson-progress.js";
import { getLessonUrl, loadCourse, loadCourseLesson } from "../../state/lessons.js";
import { lmsSession } from "../../state/lms-session.js";
import { buildButton, buildNote } from "../../ui/controls.js";
import { openDialog } from "../../ui/dialog.js";
import { buildProse } from "../../ui/prose.js";
import { openAnswerDialog } from "./answer-export.js";

const course = (await loadCourse()).map((summary) => ({ ...summary, progress: new LessonProgress(summary) }));
const assignedLessons = listAssignedLessons(course);
const otherLessons = course.filter((entry) => !assignedLessons.includes(entry));

/** @typedef {LessonSummary & {progress: LessonProgress}} CourseEntry */

/** @param {LessonProgress} progress */
function getResumeUrl({ slug, resumeIndex }) {
  return getLessonUrl(`/${slug}${resumeIndex === undefined ? "" : `#${resumeIndex + 1}`}`);
}

/** @param {LessonProgress} progress */
function formatProgress({ isCompleted, visitedIndices, unansweredIndices, outline }) {
  const [visitedCount, stepCount] = [visitedIndices.length, outline.length];
  if (isCompleted) return _("✓ Done");
  if (!visitedCount) return ngettext("{count} step", "{count} steps", stepCount);
  if (visitedCount < stepCount) return _("{seen} of {steps} steps", { seen: visitedCount, steps: stepCount });
  return ngettext("{count} question left", "{count} questions left", unansweredIndices.length);
}

/** @param {CourseEntry} entry @param {number} index */
function buildLessonCard({ slug, title, about: description, progress }, index) {
  const href = getResumeUrl(progress);
  const buildLink = (/** @type {string} */ path, /** @type {string} */ name) =>
    buildElement("a", { href: getLessonUrl(path), "aria-label": `${name}: ${title}` }, name);
  return buildElement(
    "li",
    { class: progress.isCompleted ? "card completed" : "card" },
    buildElement(
      "h2",
      {},
      buildElement("a", { href }, buildElement("span", { class: "lesson-number" }, String(index + 1)), title),
    ),
    buildProse(description),
    buildElement(
      "div",
      { class: "row" },
      buildElement("span", { class: "lesson-progress" }, formatProgress(progress)),
      // Both contain the answers, which an LMS grades.
      !lmsSession && [buildLink(`/${slug}/worksheet`, _("Worksheet")), buildLink(`/${slug}.md`, _("File"))],
    ),
  );
}

function confirmProgressDeletion() {
  const closeDialog = (/** @type {any} */ event) => event.target.closest("dialog").close();
  const clearAllProgress = (/** @type {Event} */ event) => {
    closeDialog(event);
    course.forEach(({ progress }) => progress.clearProgress());
    renderPage();
    getElement("content").querySelector("a")?.focus();
  };
  openDialog(_("Forget your progress?"))(
    buildElement("p", {}, _("This clears your answers and tries in every lesson. It cannot be undone.")),
    buildElement(
      "div",
      { class: "row" },
      buildButton(_("Cancel"), closeDialog),
      buildButton(_("Forget it"), clearAllProgress, { class: "danger" }),
    ),
  );
}

function listStartedLessons() {
  return [...assignedLessons, ...otherLessons].filter(({ progress }) => progress.visitedIndices.length);
}

function downloadAnswers() {
  openAnswerDialog(() =>
    Promise.all(
      listStartedLessons().map(async ({ slug, progress }) => ({ progress, lesson: await loadCourseLesson(slug) })),
    ),
  );
}

function buildScoreNote() {
  const { correctCount, questionCount } = computeScore(assignedLessons.map(({ progress }) => progress));
  const message = _(
    "These lessons are graded, and your first answer to each question counts: {correct} of {total} are right so far.",
    {
      correct: correctCount,
      total: questionCount,
    },
  );
  return questionCount > 0 && buildNote(message, "hint");
}

function renderPage() {
  const hasProgress = listStartedLessons().length > 0;
  const isIncomplete = (/** @type {CourseEntry} */ { progress }) => !progress.isCompleted;
  const nextLesson = [...assignedLessons, ...otherLessons].find(isIncomplete) ?? assignedLessons[0];
  renderChildren(
    getElement("content"),
    buildElement(
      "div",
      { class: "row" },
      buildElement(
        "a",
        { class: "button primary", href: getResumeUrl(nextLesson.progress) },
        hasProgress ? _("Continue: {title}", { title: nextLesson.title }) : _("Start with lesson 1"),
      ),
      buildElement("a", { class: "button", href: getLessonUrl("/glossary") }, _("Glossary")),
      buildElement("a", { class: "button", href: getLessonUrl("/editor") }, _("Make a lesson of your own")),
      hasProgress && buildButton(_("Download my answers"), downloadAnswers),
      hasProgress && !lmsSession && buildButton(_("Forget my progress"), confirmProgressDeletion, { class: "link" }),
    ),
    otherLessons.length > 0 && buildElement("h2", {}, _("For this course")),
    lmsSession && buildScoreNote(),
    buildElement("ol", { class: "cards" }, assignedLessons.map(buildLessonCard)),
    otherLessons.length > 0 && [
      buildElement("h2", {}, _("The twelve lessons of Streamglass")),
      buildElement("ol", { class: "cards" }, otherLessons.map(buildLessonCard)),
    ],
  );
  getElement("content").ariaBusy = "false";
}

window.addEventListener("pageshow", renderPage);
renderPage();
