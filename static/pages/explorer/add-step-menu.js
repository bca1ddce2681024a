// The Collect menu, which appends the current scene to the user's draft lesson.

/** @import { RequestBody } from "../../api/types.js" */
/** @import { Child } from "../../lib/dom.js" */
/** @import { Scene } from "../../state/scene.js" */
import { fetchJson } from "../../api/client.js";
import { catchApiError } from "../../api/errors.js";
import { buildElement } from "../../lib/dom.js";
import { _, ngettext } from "../../lib/i18n.js";
import { draftLesson } from "../../state/lesson-storage.js";
import { getLessonUrl } from "../../state/lessons.js";
import { hasUploads } from "../../state/private-media.js";
import { buildNote } from "../../ui/controls.js";
import { createDraftProps, discardDrafts } from "../../ui/drafts.js";
import { buildMenu } from "../../ui/menu.js";

/** The result of the last submission. @type {Child} */
let statusNote = null;
/** The scene state that `statusNote` refers to. @type {Scene["state"] | undefined} */
let statusState;
let isSubmitting = false;

/** @param {HTMLFormElement} form */
function readFormFields(form) {
  return /** @type {Record<string, string>} */ (Object.fromEntries(new FormData(form)));
}

/** @param {Scene} scene @param {HTMLFormElement} form @returns {Promise<Child>} */
async function appendDraftStep(scene, form) {
  const { experiment, selection } = scene.state;
  const { title, caption } = readFormFields(form);
  /** @type {RequestBody<"POST /api/lesson-file/step">} */
  const body = {
    source: draftLesson.readSource(),
    lesson_title: _("My lesson"),
    title,
    caption,
    experiment,
    selection: { ...selection, example: undefined },
  };
  try {
    const { source, lesson } = await fetchJson("POST /api/lesson-file/step", { body });
    if (draftLesson.readSource() !== body.source) return appendDraftStep(scene, form); // Another tab changed it.
    if (!draftLesson.writeSource(source))
      return buildNote(_("This browser does not let the page keep anything, so the lesson would be lost."), "error");
    form.reset();
    discardDrafts(["title", "caption"]);
    return buildNote(
      ngettext("Added. Your lesson has {count} step.", "Added. Your lesson has {count} steps.", lesson.steps.length),
      "success",
    );
  } catch (error) {
    return buildNote(catchApiError(error)?.message, "error");
  }
}

/** @param {Scene} scene @param {() => void} onChange */
export function buildAddStepMenu(scene, onChange) {
  const handleSubmit = async (/** @type {any} */ event) => {
    event.preventDefault();
    if (isSubmitting) return;
    isSubmitting = true;
    statusNote = await appendDraftStep(scene, event.target).finally(() => (isSubmitting = false));
    statusState = scene.state;
    onChange();
  };
  if (statusState !== scene.state) statusNote = null;
  if (hasUploads(scene.state))
    return buildMenu(_("Collect"), [
      buildNote(_("A lesson, like a link, cannot carry your picture or sound. Choose a sample to keep this scene.")),
    ]);
  return buildMenu(_("Collect"), [
    buildElement(
      "form",
      { class: "add-step-form", onsubmit: handleSubmit },
      buildElement("p", {}, _("Keep this scene as a step of a lesson of your own.")),
      buildElement(
        "label",
        {},
        _("Title"),
        buildElement("input", {
          type: "text",
          ...createDraftProps("title", ""),
          required: true,
          maxlength: 200,
          pattern: ".*\\S.*",
          dir: "auto",
        }),
      ),
      buildElement(
        "label",
        {},
        _("Caption"),
        buildElement("textarea", { ...createDraftProps("caption", ""), rows: 3, maxlength: 4000, dir: "auto" }),
      ),
      buildElement(
        "div",
        { class: "row" },
        buildElement("button", { class: "primary" }, _("Add to my lesson")),
        buildElement("a", { href: getLessonUrl("/editor") }, _("See my lesson")),
      ),
      buildElement("div", { role: "status" }, statusNote),
    ),
  ]);
}
