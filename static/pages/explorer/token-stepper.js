// "Follow a token": steps the focused token from tokenization to sampling. The selection stores its progress.

/** @import { Child } from "../../lib/dom.js" */
/** @import { GenerationController } from "../../state/generation.js" */
/** @import { RouteStep } from "./token-route.js" */
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { formatInteger } from "../../lib/number-format.js";
import { queueUpdate } from "../../panel/render-batch.js";
import { answerVisibility } from "../../state/answer-visibility.js";
import { parseSublayerName } from "../../state/sublayers.js";
import { buildButton, buildIconButton } from "../../ui/controls.js";
import { REPEATABLE_PROPS } from "../../ui/double-click.js";
import { findStepIndex, listRouteSteps } from "./token-route.js";

/** The time per step during playback, which allows reading its caption. */
const STEP_INTERVAL_MS = 3500;

export class TokenStepper {
  #timer = 0;
  #isAppending = false;
  /** The selected position of each stack, which is restored when the route returns to it. @type {Record<string, number | undefined>} */
  #positions = {};

  /** `onChange` is called when playback starts or stops. @param {GenerationController} generator @param {() => void} onChange */
  constructor(generator, onChange) {
    this.generator = generator;
    this.scene = generator.scene;
    this.onChange = onChange;
    this.scene.addListener("change", () => this.scene.gesture !== "stepping" && this.#pausePlayback());
    answerVisibility.addEventListener("change", onChange);
  }

  /** `index` is −1 while the stepper is inactive. `isBlocked` means that the step shows the hidden answer's placeholder. */
  #getProgress() {
    const { snapshot } = this.scene;
    const steps = snapshot ? listRouteSteps(snapshot) : [];
    const index = snapshot ? findStepIndex(steps, snapshot) : -1;
    const showsAnswer = steps[index]?.station === `${snapshot?.outputStack}.out` || steps[index]?.tool === "sampling";
    return {
      steps,
      index,
      isBlocked: showsAnswer && answerVisibility.isHidden && Boolean(snapshot?.model.output_head),
    };
  }

  startRoute() {
    this.#pausePlayback();
    this.#positions = {};
    this.#showStep(this.#getProgress().steps[0]);
    // The start button is removed once the panel opens, which would lose the keyboard focus.
    queueUpdate(this, () => {
      const nextButton = document.querySelector(".token-stepper .primary");
      if (nextButton instanceof HTMLElement) nextButton.focus({ preventScroll: true });
    });
  }

  /**
   * Move one step in `direction`, 1 or −1. Moving forward first reveals a hidden answer. Entering the KV cache step
   * appends the sampled token, and moving back from it removes that token.
   * @param {number} direction
   */
  async moveByStep(direction) {
    this.#pausePlayback();
    const { steps, index, isBlocked } = this.#getProgress();
    if (this.#isAppending || this.scene.isRunning) return;
    if (index < 0) return this.startRoute();
    if (direction > 0 && isBlocked) return answerVisibility.setHidden(false);
    const target = steps[index + direction];
    if (target?.tool === "cache" && !(await this.#appendToken())) return;
    if (steps[index].tool === "cache") {
      if (direction > 0) return this.#showStep(steps.find(({ station }) => station === "decoder.embed"));
      this.generator.removeLastToken();
    }
    this.#showStep(target);
  }

  /** Return whether a token was appended with the stepper still at the sampling step. */
  async #appendToken() {
    const countGenerated = () => this.scene.state.experiment.continuation?.length ?? 0;
    const previousCount = countGenerated();
    this.#isAppending = true;
    await this.generator.generateNextToken();
    await this.scene.pendingRun;
    this.#isAppending = false;
    this.#positions = {};
    const { ride, tool } = this.scene.state.selection;
    return countGenerated() > previousCount && ride && tool === "sampling";
  }

  /** Playback stops before it would reveal a hidden answer or append a token. */
  #canPlay() {
    const { steps, index, isBlocked } = this.#getProgress();
    return index >= 0 && !isBlocked && index + 1 < steps.length && steps[index + 1].tool !== "cache";
  }

  #startPlayback() {
    const advanceStep = () => {
      const { steps, index } = this.#getProgress();
      if (this.#canPlay()) this.#showStep(steps[index + 1]);
      if (!this.#canPlay()) this.#pausePlayback();
    };
    this.#timer = setInterval(advanceStep, STEP_INTERVAL_MS);
    advanceStep();
  }

  #pausePlayback() {
    if (!this.#timer) return;
    clearInterval(this.#timer);
    this.#timer = 0;
    this.onChange();
  }

  /** @param {RouteStep | undefined} step */
  #showStep(step) {
    const { snapshot, state } = this.scene;
    if (!step || !snapshot) return;
    const { station, focus, tool } = step;
    this.#positions[snapshot.stack] = state.selection.position;
    const stack = station ? parseSublayerName(station).stack : snapshot.stack;
    const removals = { key: undefined, cell: undefined, tab: undefined, merge: undefined };
    // The stream's arcs and the flow must show the same head.
    const head = station?.endsWith("_attn") ? (state.selection.head ?? 0) : state.selection.head;
    this.scene.updateSelection(
      { ...removals, ride: true, stack, position: this.#positions[stack], station, focus, tool, head },
      { gesture: "stepping" },
    );
  }

  #closeRoute() {
    this.scene.clearSelection();
    this.scene.updateSelection({ tool: undefined });
  }

  /** Build the current step's caption and the buttons, or null while inactive. @returns {Child} */
  buildBar() {
    const { steps, index, isBlocked } = this.#getProgress();
    if (index < 0) return null;
    const { title, caption, section, tool } = steps[index];
    const nextSection = steps.slice(index).find((step) => step.section !== section);
    const forwardLabel = isBlocked
      ? _("Reveal")
      : tool === "cache"
        ? _("Follow the new token")
        : steps[index + 1]?.tool === "cache"
          ? _("Append the token")
          : _("Next step");
    const buttons = [
      buildIconButton("back", _("Previous step"), () => this.moveByStep(-1), {
        ...REPEATABLE_PROPS,
        disabled: index === 0,
      }),
      buildButton(forwardLabel, () => this.moveByStep(1), {
        ...REPEATABLE_PROPS,
        class: "primary",
        disabled: index === steps.length - 1 && tool !== "cache" && !isBlocked,
      }),
      this.#timer
        ? buildIconButton("pause", _("Pause the steps"), () => this.#pausePlayback())
        : buildIconButton("play", _("Play the steps"), () => this.#startPlayback(), { disabled: !this.#canPlay() }),
      buildButton(_("Skip block"), () => this.#showStep(nextSection), {
        ...REPEATABLE_PROPS,
        disabled: !nextSection || nextSection.tool === "cache" || isBlocked,
      }),
      buildIconButton("close", _("Stop following"), () => this.#closeRoute()),
    ];
    return buildElement(
      "div",
      {
        class: "token-stepper",
        role: "group",
        "aria-label": _("Follow a token"),
        style: `--progress: ${(index + 1) / steps.length}`,
      },
      buildElement(
        "p",
        { role: "status" },
        buildElement("small", {}, `${formatInteger(index + 1)}/${formatInteger(steps.length)}`),
        " ",
        buildElement("b", {}, title),
        " ",
        buildElement("span", {}, caption),
      ),
      buildElement("div", {}, buttons),
    );
  }
}
