// The state of the current lesson step: the tries run, the selected choice, and the resulting text.

/** @import { LessonStep } from "../../api/types.js" */
/** @import { Child } from "../../lib/dom.js" */
/** @import { StepRecord } from "../../state/step-record.js" */
/** @import { LiveValues } from "./live-values.js" */
/** @import { ProseOptions } from "../../ui/prose.js" */
/** @import { StepViews } from "./step-views.js" */
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { buildButton, buildNote } from "../../ui/controls.js";
import { buildGlossaryLink } from "../../ui/glossary-link.js";
import { buildProse } from "../../ui/prose.js";
import {
  differsOnlyByGeneration,
  getRevealingTry,
  isOutcomeTrue,
  isSameExperiment,
  listOutdatedFigures,
} from "./result-validity.js";

/** @param {string | null | undefined} basis */
export function buildBasisNote(basis) {
  const descriptions = {
    construction: _("True by construction: it holds for any weights."),
    research: _("A finding of research: trained models tend to do this, but their design does not force it."),
    measured: _("Measured on this model: another one may differ."),
  };
  return basis && buildNote(Reflect.get(descriptions, basis), `basis ${basis}`);
}

export class StepState {
  /** The names of the tries that have run, most recent last. @type {string[]} */
  completedTries = [];
  /** @type {number | undefined} */
  choiceIndex;
  isChecked = false;
  isBusy = false;
  /** The number of tokens generated with the presentation remote. */
  generatedCount = 0;

  /**
   * @param {LessonStep} step
   * @param {LiveValues} liveValues
   * @param {StepViews | null} stepViews
   * @param {() => void} onChange
   */
  constructor(step, liveValues, stepViews, onChange) {
    this.step = step;
    this.liveValues = liveValues;
    this.stepViews = stepViews;
    this.onChange = onChange;
  }

  get #tryNames() {
    return Object.keys(this.step.scene?.tries ?? {});
  }

  /**
   * Whether the outcome is visible. A question requires `isChecked`. Any other step requires that its last try has run,
   * or that the scene's experiment equals that try's.
   */
  get isRevealed() {
    if (this.step.choices.length) return this.isChecked;
    const { step, stepViews } = this;
    const lastTry = getRevealingTry(step);
    if (!stepViews || lastTry === undefined || this.completedTries.includes(lastTry)) return true;
    const { experiment } = stepViews.scene.state;
    const { run, tries } = stepViews.stepScene;
    return !isSameExperiment(experiment, run) && isSameExperiment(experiment, tries[lastTry].run);
  }

  /** Whether the outcome describes the scene's run on screen, or its requested run. @param {"snapshot" | "state"} source */
  #isOutcomeTrue(source) {
    if (!this.stepViews) return true;
    const { scene, tryStates } = this.stepViews;
    const experiment = scene[source]?.experiment;
    return Boolean(experiment && isOutcomeTrue(this.step, { experiment, selection: scene.state.selection }, tryStates));
  }

  /** @returns {StepRecord} */
  createRecord() {
    return {
      tries: this.completedTries.length ? this.completedTries : undefined,
      choice: this.choiceIndex,
      checked: this.isChecked || undefined,
      generated: this.generatedCount || undefined,
      ...this.stepViews?.recordChanges(),
    };
  }

  /** Load `record`, and mount the views. An empty record resets the step. @param {StepRecord} record */
  restoreRecord(record) {
    this.completedTries = record.tries ?? [];
    this.choiceIndex = record.choice;
    this.isChecked = Boolean(record.checked);
    this.generatedCount = record.generated ?? 0;
    this.stepViews?.restoreScene(record);
  }

  /**
   * Return the action that the presentation remote's forward key runs before it leaves the step, if any.
   * @param {(model: string) => boolean} isModelAvailable @param {() => void} generateToken
   */
  getPendingAction(isModelAvailable, generateToken) {
    if (this.step.choices.length) return this.isChecked ? undefined : () => this.checkChoice();
    const nextTry = this.#tryNames.find(
      (name) => !this.completedTries.includes(name) && isModelAvailable(this.step.scene?.tries[name].run.model ?? ""),
    );
    if (nextTry !== undefined) return () => this.applyTry(nextTry);
    if (this.generatedCount >= (this.step.scene?.clicks ?? 0)) return undefined;
    return () => {
      this.generatedCount += 1;
      generateToken();
    };
  }

  /** @param {string} name */
  async applyTry(name) {
    this.completedTries = [...this.completedTries.filter((item) => item !== name), name];
    this.isBusy = true;
    this.onChange();
    await this.stepViews?.applyTry(name);
    this.isBusy = false;
    this.onChange();
    await this.stepViews?.scrollIntoView();
  }

  /** Reveal the correct choice, and run the step's first try. */
  checkChoice() {
    this.isChecked = true;
    return this.#tryNames.length ? this.applyTry(this.#tryNames[0]) : this.onChange();
  }

  resetStep() {
    this.restoreRecord({});
    this.onChange();
  }

  /** Discard the changes to the scene, and keep the answer and the tries. */
  #restoreOutcomeScene() {
    const tryName = getRevealingTry(this.step);
    const tries = tryName && [...this.completedTries.filter((name) => name !== tryName), tryName];
    this.restoreRecord({ tries: tries || undefined, choice: this.choiceIndex, checked: this.isChecked });
    this.onChange();
  }

  /** @param {Partial<StepState>} fields */
  #updateFields(fields) {
    Object.assign(this, fields);
    this.onChange();
  }

  /** @returns {Child[]} */
  buildContent() {
    const { step, stepViews, liveValues } = this;
    const activeTry = stepViews?.recordChanges().experiment ? undefined : this.completedTries.at(-1);
    /** @type {ProseOptions} */
    const proseOptions = {
      texts: liveValues.texts,
      buildTryLink: (name, label) =>
        buildButton(buildElement("span", {}, label), () => this.applyTry(name), {
          class: "try",
          "aria-pressed": name === activeTry,
        }),
      buildTermLink: buildGlossaryLink,
    };
    const { isRevealed } = this;
    const showsOutcome = isRevealed && this.#isOutcomeTrue("snapshot");
    const outcome = showsOutcome ? [this.#buildFeedback(), ...buildProse(step.outcome, proseOptions)] : [];
    const isSceneChanged = isRevealed && !showsOutcome && !this.isBusy && !this.#isOutcomeTrue("state");
    const snapshot = stepViews?.scene.snapshot;
    const outdatedNames = snapshot && listOutdatedFigures(stepViews.stepScene, stepViews.initialState, snapshot);
    const isGenerating = snapshot && differsOnlyByGeneration(snapshot.experiment, stepViews.stepScene.run);
    const outdatedNote = isGenerating ? _("(before generating)") : _("(before the change)");
    return [
      buildElement("div", {}, buildProse(step.prose, { ...proseOptions, outdatedNames, outdatedNote })),
      step.choices.length > 0 && this.#buildChoices(proseOptions),
      buildElement("div", { class: "outcome", role: "status" }, outcome.filter(Boolean)),
      isSceneChanged && step.outcome.length > 0 && this.#buildChangedSceneNote(),
      (step.outcome.length ? showsOutcome : isRevealed) && buildBasisNote(step.scene?.basis),
      buildElement(
        "div",
        { role: "alert" },
        liveValues.errorMessages.map((errorMessage) => buildNote(errorMessage, "error")),
      ),
    ];
  }

  #buildChangedSceneNote() {
    return buildElement(
      "div",
      { class: "changed-scene" },
      buildNote(_("The experiment has changed, so the lesson's result is hidden.")),
      buildButton(_("Back to the lesson's result"), () => this.#restoreOutcomeScene(), { class: "link" }),
    );
  }

  #buildFeedback() {
    if (this.choiceIndex === undefined) return null;
    const isCorrect = this.step.choices[this.choiceIndex].right;
    return buildElement(
      "p",
      { class: isCorrect ? "feedback correct" : "feedback" },
      isCorrect ? _("You predicted it.") : _("Not this time. Here is what happens."),
    );
  }

  /** @param {ProseOptions} proseOptions */
  #buildChoices(proseOptions) {
    const { isChecked, choiceIndex } = this;
    const options = this.step.choices.map(({ text, right: isCorrect }, index) =>
      buildElement(
        "label",
        { class: isChecked && isCorrect ? "correct" : "" },
        buildElement("input", {
          type: "radio",
          name: "choice",
          checked: index === choiceIndex,
          disabled: isChecked,
          onchange: () => this.#updateFields({ choiceIndex: index }),
        }),
        buildElement("span", {}, buildProse(text, proseOptions)),
        isChecked && isCorrect && buildElement("b", { role: "img", "aria-label": _("the right answer") }, "✓"),
      ),
    );
    const handleSubmit = () => (isChecked ? this.resetStep() : this.checkChoice());
    return buildElement(
      "fieldset",
      { class: "choices" },
      buildElement("legend", {}, _("Your prediction")),
      options,
      buildButton(isChecked ? _("Ask again") : _("Run it and check"), handleSubmit, {
        class: isChecked ? "link" : "primary",
        disabled: !isChecked && choiceIndex === undefined,
      }),
    );
  }
}
