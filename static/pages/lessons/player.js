// The lesson player: one step's text beside its live views. state/lesson-link.js describes the URL fragment.

/** @import { SourceTopic } from "../../api/types.js" */
import { connection } from "../../api/connection.js";
import { getPageUrl } from "../../api/page-urls.js";
import { buildConnectionMessage } from "../../components/connection-message.js";
import { buildGenerationControls } from "../../components/generation-controls.js";
import { buildInputHint } from "../../components/input-hints.js";
import { buildInterventionChips, buildInterventionMenu } from "../../components/intervention-controls.js";
import { buildStatusMessages } from "../../components/status-messages.js";
import { buildTextInputs } from "../../components/text-input.js";
import { createSignalSource } from "../../lib/async.js";
import { clampNumber } from "../../lib/collections.js";
import { buildElement, getElement, renderChildren } from "../../lib/dom.js";
import { isEmbedded } from "../../lib/embedding.js";
import { _, locale } from "../../lib/i18n.js";
import { mountView } from "../../panel/mount.js";
import { GenerationController } from "../../state/generation.js";
import { appendEncodedLesson, decodeStepFragment, encodeStepFragment } from "../../state/lesson-link.js";
import { LessonProgress } from "../../state/lesson-progress.js";
import { DRAFT_SLUG, SHARED_SLUG, getLessonUrl, loadCourse, loadCourseLesson } from "../../state/lessons.js";
import { lmsSession } from "../../state/lms-session.js";
import { shareTarget } from "../../state/share-target.js";
import { encodeFragment } from "../../state/link.js";
import { ModelStore } from "../../state/model-store.js";
import { hasUploads } from "../../state/private-media.js";
import { dependsOnExamples, isValidStepRecord } from "../../state/step-record.js";
import { buildButton, buildIconButton } from "../../ui/controls.js";
import { REPEATABLE_PROPS } from "../../ui/double-click.js";
import { getPresenterDirection } from "../../ui/keyboard.js";
import { createSourceView } from "../../views/shared/source-code.js";
import { openAnswerDialog } from "./answer-export.js";
import { fitText } from "./fit-text.js";
import { evaluateLiveValues } from "./live-values.js";
import { downloadLessonFile, encodedLesson, loadPageLesson } from "./page-lesson.js";
import { buildRecordingNote, hasRecording } from "./recorded-runs.js";
import { setSampleLanguage } from "./sample-language.js";
import { StepState } from "./step-state.js";
import { StepStore, hashText } from "./step-store.js";
import { StepViews } from "./step-views.js";
import { observeArrangement } from "./view-arrangement.js";

const page = getElement("lesson");
const slug = page.dataset.slug ?? DRAFT_SLUG;
const dialog = /** @type {HTMLDialogElement} */ (getElement("source-dialog"));
const renewSignal = createSignalSource();
const [{ lesson, source }, course, models] = await Promise.all([
  loadPageLesson(slug),
  loadCourse(),
  ModelStore.fetchModels(),
]);
const summary = course.find((candidate) => candidate.slug === slug);
/** The bundled lessons and a teacher's own are separate sequences. */
const sequence = course.filter((candidate) => candidate.is_custom === summary?.is_custom);
const lessonIndex = sequence.findIndex((candidate) => candidate === summary);
const [previousLesson, nextLesson] = isEmbedded ? [] : [sequence[lessonIndex - 1], sequence[lessonIndex + 1]];
const progress = new LessonProgress(
  summary ?? {
    slug: slug === SHARED_SLUG ? `${slug}.${hashText(source)}` : slug,
    outline: lesson.steps.map(({ choices }, key) => ({
      key,
      correct_choice: choices.length ? choices.findIndex((choice) => choice.right) : null,
    })),
  },
);
const stepStore = new StepStore(progress, lesson.steps);
if (slug === DRAFT_SLUG) shareTarget.getDraftSource = () => source;

let stepIndex = -1;
/** @type {StepState | undefined} */
let stepState;
/** @type {GenerationController | undefined} */
let generator;

function getRequestedStepIndex() {
  return clampNumber(decodeStepFragment(location.hash).stepIndex, 0, lesson.steps.length - 1);
}

/** The example language of a shared link also applies to the lesson's other steps. @param {number} index */
function getStepFragment(index) {
  return appendEncodedLesson(
    encodeStepFragment(index, decodeStepFragment(location.hash).exampleLanguage),
    encodedLesson,
  );
}

/** Return the record and the example language to load. A link's record takes precedence over the stored one. */
function readRequestedRecord() {
  const index = getRequestedStepIndex();
  const link = decodeStepFragment(location.hash);
  const linkRecord = link.record?.value;
  const isShared = isValidStepRecord(linkRecord, lesson.steps[index]);
  const record = isShared ? linkRecord : stepStore.readRecord(index);
  const exampleLanguage = String(record.language || link.exampleLanguage || locale);
  return { record, exampleLanguage, isLinkDamaged: Boolean(link.record) && !isShared };
}

/** @param {number} index @param {string} exampleLanguage */
async function loadStep(index, exampleLanguage) {
  if (!summary || exampleLanguage === locale) return { step: lesson.steps[index], names: lesson.names };
  const { steps, names } = await loadCourseLesson(slug, exampleLanguage);
  return { step: setSampleLanguage(steps[index], exampleLanguage), names };
}

/**
 * Return a function that stores the record of `state` if it has changed. So a shared link replaces the stored record
 * only when the learner changes the step.
 * @param {StepState} state @param {number} index @param {string} exampleLanguage
 */
function createRecordSaver(state, index, exampleLanguage) {
  let savedJson = JSON.stringify(state.createRecord());
  return () => {
    const record = state.createRecord();
    if (JSON.stringify(record) === savedJson) return;
    if (record.checked && record.choice !== undefined) progress.markAnswered(index, record.choice);
    if (state.isBusy) return;
    savedJson = JSON.stringify(record);
    stepStore.writeRecord(index, dependsOnExamples(record) ? { ...record, language: exampleLanguage } : record);
    if (index === getRequestedStepIndex()) removeLinkRecord();
  };
}

function removeLinkRecord() {
  if (decodeStepFragment(location.hash).record)
    history.replaceState(null, "", getStepFragment(getRequestedStepIndex()));
}

async function loadRequestedStep() {
  const signal = renewSignal();
  const requestedIndex = getRequestedStepIndex();
  const { record, exampleLanguage, isLinkDamaged } = readRequestedRecord();
  page.ariaBusy = "true";
  const { step, names } = await loadStep(requestedIndex, exampleLanguage);
  const [liveValues, stepViews] = await Promise.all([
    evaluateLiveValues(step.scene, names),
    step.scene && StepViews.createViews(getElement("views"), step.scene),
  ]);
  if (signal.aborted) return;
  const isFirstStep = !stepState;
  generator?.pausePlayback();
  stepState?.stepViews?.unmountViews();
  stepIndex = requestedIndex;
  const handleChange = () => {
    saveRecord();
    renderPage();
  };
  const state = (stepState = new StepState(step, liveValues, stepViews, handleChange));
  state.restoreRecord(record);
  const saveRecord = createRecordSaver(state, stepIndex, exampleLanguage);
  // The choice is the learner's own, so a link omits it.
  shareTarget.getFragment = () =>
    appendEncodedLesson(
      encodeStepFragment(requestedIndex, exampleLanguage, { ...state.createRecord(), choice: undefined }),
      encodedLesson,
    );
  shareTarget.hasUploads = () => Boolean(stepViews && hasUploads(stepViews.scene.state));
  generator = stepViews ? new GenerationController(stepViews.scene, renderPage) : undefined;
  if (isLinkDamaged)
    stepViews?.scene.setNotice(_("This link is cut short or damaged. Ask for it again, and copy all of it."));
  stepViews?.scene.addListener("change", saveRecord, signal);
  for (const scene of stepViews ? [stepViews.scene, ...stepViews.otherScenes.values()] : [])
    scene.addListener("status", renderPage, signal);
  progress.markVisited(stepIndex);
  renderPage();
  document.title = `${step.title} · ${lesson.title} · Streamglass`;
  if (isFirstStep) return;
  getElement("step-content").scrollTop = 0;
  window.scrollTo(0, 0);
  getElement("step-title").focus();
}

/** Go to the adjacent step, which may be in the adjacent lesson. @param {number} offset */
function navigateByOffset(offset) {
  const targetIndex = getRequestedStepIndex() + offset;
  if (targetIndex in lesson.steps) location[isEmbedded ? "replace" : "assign"](getStepFragment(targetIndex));
  else if (stepIndex !== getRequestedStepIndex())
    return; // A press while the last step loads must not skip it.
  else if (offset > 0 && nextLesson) location.assign(getLessonUrl(`/${nextLesson.slug}`));
  else if (offset < 0 && previousLesson)
    location.assign(getLessonUrl(`/${previousLesson.slug}#${previousLesson.steps}`));
}

function clearLessonRecords() {
  progress.clearAnswers();
  removeLinkRecord();
  loadRequestedStep();
}

function buildStepLinks() {
  const { unansweredIndices } = progress;
  const visitedIndices = progress.visitedIndices.filter((index) => !unansweredIndices.includes(index));
  return lesson.steps.map(({ title, choices }, index) => {
    const name = _("Step {step}: {title}", { step: index + 1, title });
    const props = {
      href: getStepFragment(index),
      class: visitedIndices.includes(index) && "visited",
      "aria-current": index === stepIndex ? "step" : undefined,
    };
    return buildElement("a", { ...props, "aria-label": name, title: name }, choices.length ? "?" : String(index + 1));
  });
}

function buildNextButton() {
  if (stepIndex < lesson.steps.length - 1)
    return buildButton(_("Next"), () => navigateByOffset(1), { ...REPEATABLE_PROPS, class: "primary" });
  if (isEmbedded) return buildButton(_("Next"), () => {}, { disabled: true });
  if (nextLesson)
    return buildElement("a", { class: "button primary", href: getLessonUrl(`/${nextLesson.slug}`) }, _("Next lesson"));
  return buildElement("a", { class: "button primary", href: getLessonUrl("") }, _("All lessons"));
}

function formatLessonTitle() {
  const { title } = lesson;
  if (slug === SHARED_SLUG) return _("Shared lesson: {title}", { title });
  return summary ? _("Lesson {number}: {title}", { number: lessonIndex + 1, title }) : title;
}

/** Build the actions that apply to the whole lesson, which its first and last steps show. */
function buildLessonActions() {
  const buildAction = (/** @type {string} */ name, /** @type {() => void} */ action) =>
    buildButton(name, action, { class: "link" });
  const [isFirstStep, isLastStep] = [stepIndex === 0, stepIndex === lesson.steps.length - 1];
  // For the bundled lessons, the list of lessons has the same action.
  const offersAnswers = isLastStep && slug !== DRAFT_SLUG && (isEmbedded || summary?.is_custom !== false);
  return [
    isFirstStep &&
      stepStore.hasRecords &&
      !lmsSession &&
      buildAction(_("Clear my answers in this lesson"), clearLessonRecords),
    isFirstStep &&
      slug === SHARED_SLUG &&
      buildAction(_("Save the file"), () => downloadLessonFile(lesson.title, source)),
    offersAnswers && buildAction(_("Download my answers"), () => openAnswerDialog(async () => [{ progress, lesson }])),
  ];
}

/** @param {StepViews} stepViews @param {SourceTopic} topic */
function openSourceDialog(stepViews, topic) {
  const closeButton = buildIconButton("close", _("Close"), () => dialog.close());
  dialog.onclose = mountView(getElement("source-view"), createSourceView(topic), stepViews.scene, () => [closeButton]);
  dialog.showModal();
}

/** @param {StepViews} stepViews */
function buildSceneControls(stepViews) {
  const {
    scene,
    stepScene: { controls },
  } = stepViews;
  const { snapshot } = scene;
  return [
    ...(controls.includes("text") ? buildTextInputs(scene, snapshot?.run.family) : [stepViews.buildInputSummary()]),
    buildRecordingNote([scene, ...stepViews.otherScenes.values()].map(({ state }) => state.experiment.model)),
    controls.includes("generate") &&
      generator &&
      buildElement("div", { class: "generation-controls" }, buildGenerationControls(generator)),
    controls.includes("switches") && snapshot && buildInterventionMenu(scene, snapshot),
    buildElement("div", { class: "chips" }, buildInterventionChips(scene)),
  ];
}

function renderPage() {
  if (!stepState) return;
  const { step, stepViews, isBusy } = stepState;
  const sourceTopic = step.scene?.code;
  page.ariaBusy = String(stepIndex !== getRequestedStepIndex() || isBusy || Boolean(stepViews?.isRunning));
  page.classList.toggle("text-only", !stepViews);
  page.classList.toggle("encoder-decoder", stepViews?.scene.snapshot?.run.family === "encoder-decoder");
  page.classList.toggle("stale", Boolean(stepViews?.scene.error));
  renderChildren(getElement("lesson-title"), formatLessonTitle());
  renderChildren(getElement("step-list"), buildStepLinks());
  renderChildren(getElement("step-title"), step.title);
  renderChildren(getElement("step"), buildElement("div", { key: stepIndex }, stepState.buildContent()));
  renderChildren(
    getElement("step-actions"),
    stepViews &&
      sourceTopic &&
      buildButton(_("Equation and Python"), () => openSourceDialog(stepViews, sourceTopic), { class: "link" }),
    stepViews && buildElement("a", { href: getPageUrl(encodeFragment(stepViews.state)) }, _("Open in the explorer")),
    (stepViews?.isModified || stepState.completedTries.length > 0) &&
      buildButton(_("Start again"), () => stepState?.resetStep(), { class: "link" }),
    buildLessonActions(),
  );
  renderChildren(
    getElement("step-navigation"),
    buildButton(_("Back"), () => navigateByOffset(-1), {
      ...REPEATABLE_PROPS,
      disabled: stepIndex === 0 && !previousLesson,
    }),
    buildNextButton(),
  );
  renderChildren(getElement("scene-controls"), stepViews ? buildSceneControls(stepViews) : []);
  // Status messages and hints apply only to user-entered text.
  const showsSceneStatus =
    stepViews &&
    (stepViews.scene.error ||
      stepViews.scene.notice ||
      (stepViews.stepScene.controls.includes("text") && !stepState.completedTries.length && stepViews.isModified));
  renderChildren(
    getElement("status"),
    showsSceneStatus
      ? [...buildStatusMessages(stepViews.scene, models), buildInputHint(stepViews.scene, models)]
      : buildConnectionMessage(),
  );
  fitText(getElement("step-content"), page);
}

/** Newly revealed content may be outside the visible part of the text column. */
new MutationObserver((mutations) => {
  const revealedElement = mutations
    .map(({ target }) => target)
    .find((node) => node instanceof Element && node.matches(".outcome:not(:empty)"));
  // Scrolling would also move the page that embeds this one, which only the learner may cause.
  const canScroll = !isEmbedded || navigator.userActivation?.hasBeenActive;
  if (canScroll && revealedElement instanceof Element) revealedElement.scrollIntoView({ block: "nearest" });
}).observe(getElement("step"), { childList: true, subtree: true });

document.addEventListener("keydown", (event) => {
  const offset = getPresenterDirection(event);
  if (!offset) return;
  event.preventDefault();
  // In an LMS, the key must not reveal the answer to a graded question.
  const isGraded = lmsSession && stepState?.step.choices.length;
  const isForward = offset > 0 && stepIndex === getRequestedStepIndex() && !isGraded;
  const isAvailable = (/** @type {string} */ id) => models.findModel(id)?.origin === "built-in" || hasRecording(id);
  const pendingAction = isForward && stepState?.getPendingAction(isAvailable, () => generator?.generateNextToken());
  if (pendingAction) pendingAction();
  else navigateByOffset(offset);
});

window.addEventListener("hashchange", loadRequestedStep);
window.addEventListener("resize", renderPage);
document.addEventListener("preferencechange", renderPage);
models.addEventListener("change", renderPage);
connection.addEventListener("change", renderPage);
observeArrangement(getElement("views"));
await loadRequestedStep();
