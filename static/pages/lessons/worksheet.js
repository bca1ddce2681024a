// A printable lesson: each step with its views and writing space, and the solutions on a separate page.

/** @import { LessonStep, StepScene } from "../../api/types.js" */
/** @import { LiveValues } from "./live-values.js" */
import { buildElement, getElement, renderChildren } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { getProvenance } from "../../export/provenance.js";
import { appendEncodedLesson } from "../../state/lesson-link.js";
import { DRAFT_SLUG, getLessonUrl } from "../../state/lessons.js";
import { shareTarget } from "../../state/share-target.js";
import { buildButton, buildNote, buildSwitch } from "../../ui/controls.js";
import { evaluateLiveValues } from "./live-values.js";
import { encodedLesson, loadPageLesson } from "./page-lesson.js";
import { buildProse } from "../../ui/prose.js";
import { buildBasisNote } from "./step-state.js";
import { buildRecordingNote } from "./recorded-runs.js";
import { StepViews } from "./step-views.js";
import { arrangeViews, observeArrangement } from "./view-arrangement.js";

const content = getElement("content");
const slug = content.dataset.slug ?? DRAFT_SLUG;
const { lesson, source } = await loadPageLesson(slug);
const { title, about: description, steps, names } = lesson;
if (slug === DRAFT_SLUG) shareTarget.getDraftSource = () => source;
const stepValues = await Promise.all(steps.map((step) => evaluateLiveValues(step.scene, names)));
/** For each step, the model, text and interventions of each scene in its picture. @type {string[][]} */
const provenanceLines = steps.map(() => []);
let showsViews = true;

/** Whether `step` is an exercise. Otherwise its outcome is printed with its text. @param {LessonStep} step */
function isExercise({ choices, outcome, scene }) {
  return choices.length > 0 || (outcome.length > 0 && Object.keys(scene?.tries ?? {}).length > 0);
}

/** @param {LessonStep} step @param {number} index @param {LiveValues} liveValues */
function buildStepSection(step, index, liveValues) {
  return buildElement(
    "section",
    { class: "worksheet-step" },
    buildElement("h2", {}, `${index + 1}. ${step.title}`),
    buildProse(step.prose, liveValues),
    step.choices.length > 0 &&
      buildElement(
        "ul",
        { class: "checkbox-list" },
        step.choices.map(({ text }) => buildElement("li", {}, buildProse(text, liveValues))),
      ),
    !isExercise(step) && buildProse(step.outcome, liveValues),
    step.scene &&
      buildElement(
        "figure",
        { hidden: !showsViews },
        buildElement("div", { class: "views", id: `views-${index}`, foreign: true, inert: true }),
        buildElement(
          "figcaption",
          {},
          provenanceLines[index].map((line) => buildElement("p", {}, line)),
        ),
      ),
    step.scene &&
      buildRecordingNote(
        [step.scene, ...step.scene.show].map((spec) => (typeof spec === "string" ? "" : spec.run.model)),
      ),
    isExercise(step) && buildElement("p", { class: "writing-lines" }, _("What happened, and why?")),
    liveValues.errorMessages.map((errorMessage) => buildNote(errorMessage, "error")),
  );
}

/** @param {LessonStep} step @param {number} index @param {LiveValues} liveValues */
function buildSolution(step, index, liveValues) {
  const correctChoices = step.choices
    .filter((option) => option.right)
    .map(({ text }) => buildElement("p", {}, buildElement("b", {}, "✓ ", buildProse(text, liveValues))));
  return (
    isExercise(step) &&
    buildElement(
      "section",
      { class: "worksheet-step" },
      buildElement("h3", {}, `${index + 1}. ${step.title}`),
      correctChoices,
      buildProse(step.outcome, liveValues),
      buildBasisNote(step.scene?.basis),
    )
  );
}

/** Mount the views of step `index`, and caption them with their provenance. @param {StepScene} scene @param {number} index */
async function mountStepViews(scene, index) {
  const container = getElement(`views-${index}`);
  const stepViews = await StepViews.createViews(container, scene);
  stepViews.mountViews();
  await stepViews.waitUntilRendered();
  const lines = [...container.querySelectorAll(".view")].map(getProvenance);
  provenanceLines[index] = [...new Set(lines)].filter(Boolean);
  arrangeViews(container);
  observeArrangement(container);
}

function renderPage() {
  const setShowsViews = (/** @type {boolean} */ isEnabled) => {
    showsViews = isEnabled;
    renderPage();
  };
  renderChildren(
    content,
    buildElement(
      "div",
      { class: "row screen-only" },
      buildButton(_("Print"), () => window.print(), { class: "primary" }),
      buildElement(
        "a",
        { class: "button", href: getLessonUrl(`/${slug}`) + appendEncodedLesson("", encodedLesson) },
        _("Open the lesson"),
      ),
      buildSwitch(_("Pictures"), showsViews, setShowsViews),
    ),
    buildElement("p", { class: "writing-lines name-line" }, _("Name")),
    buildElement("h1", {}, title),
    buildElement("div", {}, buildProse(description)),
    steps.map((step, index) => buildStepSection(step, index, stepValues[index])),
    steps.some(isExercise) &&
      buildElement(
        "div",
        { class: "solutions" },
        buildElement("h2", {}, _("Answers: {title}", { title })),
        steps.map((step, index) => buildSolution(step, index, stepValues[index])),
      ),
  );
}

renderPage();
await Promise.all(steps.map(({ scene }, index) => scene && mountStepViews(scene, index)));
renderPage();
content.ariaBusy = "false";
