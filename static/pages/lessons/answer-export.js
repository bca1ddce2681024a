// Downloads a learner's answers as CSV, with one row for each step.

/** @import { Lesson, LessonStep } from "../../api/types.js" */
/** @import { Child } from "../../lib/dom.js" */
/** @import { LessonProgress } from "../../state/lesson-progress.js" */
import { catchApiError } from "../../api/errors.js";
import { formatCsvRows } from "../../export/csv.js";
import { buildElement, createDiv, renderChildren } from "../../lib/dom.js";
import { downloadFile, sanitizeFileName } from "../../lib/download.js";
import { _ } from "../../lib/i18n.js";
import { buildNote } from "../../ui/controls.js";
import { openDialog } from "../../ui/dialog.js";
import { buildProse } from "../../ui/prose.js";
import { evaluateLiveValues } from "./live-values.js";

/** They are not translated, so that the files of a class can be concatenated. */
const COLUMNS = ["name", "lesson", "lesson_title", "step", "step_title", "seen", "choice", "answer", "correct"];

/** @typedef {{progress: LessonProgress, lesson: Lesson}} LessonWithProgress */

/** Return the plain text of a choice. @param {LessonStep} step @param {number} choiceIndex @param {Lesson} lesson */
async function formatChoice(step, choiceIndex, lesson) {
  const { text } = step.choices[choiceIndex];
  const hasPlaceholder = /\{\w+\}/.test(JSON.stringify(text));
  const container = createDiv("");
  renderChildren(container, buildProse(text, hasPlaceholder ? await evaluateLiveValues(step.scene, lesson.names) : {}));
  return container.textContent;
}

/** @param {string} learnerName @param {LessonWithProgress} entry */
function listRows(learnerName, { progress, lesson }) {
  return lesson.steps.map(async (step, index) => {
    const isSeen = progress.visitedIndices.includes(index);
    const choiceIndex = progress.getFirstChoice(index) ?? -1;
    const choice = step.choices[choiceIndex];
    const answer = choice
      ? [choiceIndex + 1, await formatChoice(step, choiceIndex, lesson), Number(choice.right)]
      : [null, null, null];
    return [learnerName, progress.slug, lesson.title, index + 1, step.title, Number(isSeen), ...answer];
  });
}

/** Ask for the learner's name, then download the answers. @param {() => Promise<LessonWithProgress[]>} loadEntries */
export function openAnswerDialog(loadEntries) {
  const setContent = openDialog(_("Download my answers"));

  /** @param {any} event */
  async function handleSubmit(event) {
    event.preventDefault();
    const form = event.target;
    const learnerName = form.elements.learner.value.trim();
    try {
      const rows = await Promise.all((await loadEntries()).flatMap((entry) => listRows(learnerName, entry)));
      const csv = formatCsvRows([COLUMNS, ...rows]);
      downloadFile(`${sanitizeFileName(`answers ${learnerName}`)}.csv`, new Blob([csv], { type: "text/csv" }));
      form.closest("dialog")?.close();
    } catch (error) {
      renderForm(buildNote(catchApiError(error)?.message, "error"));
    }
  }

  /** @param {Child} errorNote */
  function renderForm(errorNote) {
    const input = buildElement("input", { type: "text", name: "learner", maxlength: 80, dir: "auto" });
    setContent(
      buildElement("p", {}, _("The file lists the steps that you have seen, and your first answer to each question.")),
      buildElement(
        "form",
        { class: "row answer-form", onsubmit: handleSubmit },
        buildElement("label", {}, _("Name"), input),
        buildElement("button", { class: "primary" }, _("Save the file")),
      ),
      errorNote,
    );
  }
  renderForm(null);
}
