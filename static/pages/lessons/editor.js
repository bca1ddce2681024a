// The draft lesson editor. The source text is the only state: the step list reorders and removes its sections.

/** @import { Lesson } from "../../api/types.js" */
/** @import { ArchivedDraft } from "../../state/lesson-storage.js" */
import { catchApiError } from "../../api/errors.js";
import { getPageUrl } from "../../api/page-urls.js";
import { openShareDialog } from "../../components/share-dialog.js";
import { createSignalSource, sleep } from "../../lib/async.js";
import { buildElement, getElement, renderChildren } from "../../lib/dom.js";
import { _, locale } from "../../lib/i18n.js";
import { draftArchive, draftLesson } from "../../state/lesson-storage.js";
import { DRAFT_SLUG, getLessonUrl, parseLessonFile } from "../../state/lessons.js";
import { shareTarget } from "../../state/share-target.js";
import { buildButton, buildNote } from "../../ui/controls.js";
import { downloadLessonFile } from "./page-lesson.js";

const TYPING_DEBOUNCE_MS = 300;
const MAX_TITLE_CHARACTERS = 80;

const content = getElement("content");
const renewSignal = createSignalSource();
let source = "";
/** The parsed `source`, or undefined if it is empty or invalid. @type {Lesson | undefined} */
let lesson;
let errorMessage = "";
/** Reverts the last change other than typing. @type {(() => void) | undefined} */
let undoAction;

/** Parse and display the stored draft. @param {number} debounceMs */
async function loadDraft(debounceMs = 0) {
  const signal = renewSignal();
  const text = (source = draftLesson.readSource());
  content.ariaBusy = "true";
  await sleep(debounceMs);
  const parsed = text.trim() ? await parseLessonFile(text, signal).catch(catchApiError) : undefined;
  if (signal.aborted) return;
  lesson = parsed instanceof Error ? undefined : parsed?.lesson;
  const storageError = draftLesson.isPersisted()
    ? ""
    : _("This browser does not let the page keep anything, so the lesson would be lost.");
  errorMessage = parsed instanceof Error ? parsed.message : storageError;
  renderPage();
  content.ariaBusy = "false";
}

/** @param {string} text @param {number} [debounceMs] */
function setSource(text, debounceMs) {
  draftLesson.writeSource(text);
  return loadDraft(debounceMs);
}

/** Replace the draft with a revision of it. If it changes again, Undo archives it. @param {string} text */
function reviseDraft(text) {
  const previousSource = source;
  undoAction = () => (source === text ? reviseDraft(previousSource) : switchDraft(previousSource));
  return setSource(text);
}

/** Archive the draft, and replace it with another lesson. @param {string} text */
function switchDraft(text) {
  const previousSource = source;
  const archivedDrafts = draftArchive.listDrafts();
  const previousDraft = {
    title: lesson?.title ?? source.trim().split("\n")[0].slice(0, MAX_TITLE_CHARACTERS),
    source,
    time: Date.now(),
  };
  const otherDrafts = archivedDrafts.filter((draft) => draft.source !== source && draft.source !== text);
  const needsArchiving = Boolean(source.trim()) && source !== text;
  const isPersisted = draftArchive.writeDrafts(needsArchiving ? [previousDraft, ...otherDrafts] : otherDrafts);
  if (needsArchiving && !isPersisted && draftLesson.isPersisted()) {
    draftArchive.writeDrafts(archivedDrafts);
    errorMessage = _(
      "This browser has no room to keep both lessons. Delete an earlier lesson first, or save this one and empty its text.",
    );
    return renderPage();
  }
  undoAction = needsArchiving ? () => switchDraft(previousSource) : undefined;
  return setSource(text);
}

/** @param {ArchivedDraft} deletedDraft */
function deleteArchivedDraft(deletedDraft) {
  draftArchive.writeDrafts(draftArchive.listDrafts().filter((draft) => draft.source !== deletedDraft.source));
  undoAction = () => {
    draftArchive.writeDrafts([deletedDraft, ...draftArchive.listDrafts()]);
    undoAction = undefined;
    renderPage();
  };
  renderPage();
}

/** An invalid file does not replace the draft. @param {any} event */
async function handleFileChange({ target }) {
  const [file] = target.files;
  if (!file) return;
  const parsed = await parseLessonFile(new Blob([await file.arrayBuffer()])).catch(catchApiError);
  target.value = ""; // Allows selecting the same file again.
  if (parsed && !(parsed instanceof Error)) return switchDraft(parsed.source);
  errorMessage = `${file.name}: ${parsed?.message}`;
  return renderPage();
}

/**
 * Move the step at `fromIndex` to `toIndex`, or remove it if `toIndex` is undefined.
 * @param {Lesson} parsedLesson @param {number} fromIndex @param {number} [toIndex]
 */
function moveStep({ steps }, fromIndex, toIndex) {
  if (content.ariaBusy === "true") return; // The steps' line numbers refer to an outdated source.
  const lines = source.split("\n");
  const startLines = [0, ...steps.map(({ line }) => line - 1)];
  const [preamble, ...sections] = startLines.map((start, index) =>
    lines
      .slice(start, startLines[index + 1])
      .join("\n")
      .trimEnd(),
  );
  const [movedSection] = sections.splice(fromIndex, 1);
  if (toIndex !== undefined) sections.splice(toIndex, 0, movedSection);
  reviseDraft(`${[preamble, ...sections].join("\n\n")}\n`);
}

/** @param {Lesson} parsedLesson */
function buildStepList(parsedLesson) {
  const items = parsedLesson.steps.map(({ title }, index) => {
    const buildMoveButton = (/** @type {string} */ name, /** @type {number | undefined} */ toIndex) =>
      buildButton(name, () => moveStep(parsedLesson, index, toIndex), {
        "aria-label": `${name}: ${title}`,
        disabled: toIndex === -1 || toIndex === parsedLesson.steps.length,
      });
    const link = buildElement("a", { href: getLessonUrl(`/${DRAFT_SLUG}#${index + 1}`) }, title);
    return buildElement(
      "li",
      {},
      buildElement(
        "div",
        { class: "row" },
        link,
        buildMoveButton(_("Up"), index - 1),
        buildMoveButton(_("Down"), index + 1),
        buildMoveButton(_("Remove"), undefined),
      ),
    );
  });
  return [buildElement("h2", {}, parsedLesson.title), buildElement("ol", { class: "draft-steps" }, items)];
}

function buildArchiveList() {
  const items = draftArchive.listDrafts().map((draft) => {
    const buildAction = (/** @type {string} */ name, /** @type {() => void} */ action) =>
      buildButton(name, action, { "aria-label": `${name}: ${draft.title}` });
    const time = new Date(draft.time).toLocaleString(locale, { dateStyle: "medium", timeStyle: "short" });
    return buildElement(
      "li",
      { class: "row" },
      buildElement("div", {}, buildElement("bdi", {}, draft.title), buildNote(time)),
      buildAction(_("Open"), () => switchDraft(draft.source)),
      buildAction(_("Delete"), () => deleteArchivedDraft(draft)),
    );
  });
  return (
    items.length > 0 &&
    buildElement(
      "section",
      { class: "card draft-archive" },
      buildElement("h2", {}, _("Earlier lessons")),
      buildElement("ul", {}, items),
    )
  );
}

function renderPage() {
  const hasSteps = Boolean(lesson?.steps.length);
  const handleInput = (/** @type {any} */ event) => setSource(event.target.value, TYPING_DEBOUNCE_MS);
  const instructions = _(
    "Set up a scene in the explorer, press Collect, and give it a caption. Or open a lesson file: each bundled lesson has one to start from.",
  );
  renderChildren(
    content,
    buildElement(
      "div",
      { class: "row" },
      hasSteps && buildElement("a", { class: "button primary", href: getLessonUrl(`/${DRAFT_SLUG}`) }, _("Present")),
      hasSteps &&
        buildElement("a", { class: "button", href: getLessonUrl(`/${DRAFT_SLUG}/worksheet`) }, _("Worksheet")),
      hasSteps && buildButton(_("Share"), openShareDialog),
      buildButton(_("Save the file"), () => downloadLessonFile(lesson?.title ?? "", source), {
        disabled: !source.trim(),
      }),
      buildElement(
        "label",
        { class: "file-button" },
        _("Open a file…"),
        buildElement("input", { type: "file", class: "visually-hidden", onchange: handleFileChange }),
      ),
      buildElement("a", { class: "button", href: getPageUrl() }, _("Collect scenes in the explorer")),
      source && buildButton(_("Start a new one"), () => switchDraft(""), { class: "link" }),
      undoAction && buildButton(_("Undo"), undoAction, { class: "link" }),
    ),
    buildElement("p", { class: "error-message", role: "alert" }, errorMessage),
    buildElement(
      "div",
      { class: "editor-layout" },
      buildElement(
        "div",
        { class: "draft-lists" },
        buildElement(
          "div",
          { class: "card" },
          lesson ? buildStepList(lesson) : buildElement("p", {}, instructions),
          buildNote(_("The lesson is kept in this browser only. Save the file to keep it or pass it on.")),
        ),
        buildArchiveList(),
      ),
      buildElement(
        "label",
        {},
        _("The file, which you can change here"),
        buildElement("textarea", { value: source, spellcheck: "false", oninput: handleInput }),
      ),
    ),
  );
}

shareTarget.getDraftSource = () => (lesson?.steps.length ? source : "");
shareTarget.getTitle = () => `${lesson?.title} · Streamglass`;
// Another tab may have changed the draft or the archive.
for (const eventName of ["storage", "pageshow"])
  window.addEventListener(eventName, () => (draftLesson.readSource() === source ? renderPage() : loadDraft()));
await loadDraft();
