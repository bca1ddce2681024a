// The explorer tour: a non-modal card that highlights one element per step.

/** @import { Scene } from "../../state/scene.js" */
/** @import { Snapshot } from "../../state/types.js" */
import { buildElement, getElement, renderChildren } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { buildButton, buildIconButton } from "../../ui/controls.js";

/**
 * `target` is a selector. `getSublayer` returns the sublayer to select during the step.
 * @type {{target: string, title: string, text: string, getSublayer?: (snapshot: Snapshot) => string}[]}
 */
const TOUR_STEPS = [
  {
    target: "#input-bar",
    title: _("It starts with a text"),
    text: _(
      "Type here, or pick an example. The model cuts the text into pieces called tokens, and the picture follows as you type.",
    ),
  },
  {
    target: "#residual-stream",
    title: _("Every token is a vector"),
    text: _(
      "Each row is one token's residual stream, and each strip shows its numbers: red above zero, blue below. Purple sublayers add what they gather from other tokens (attention). Orange ones work on one token alone (FFN).",
    ),
  },
  {
    target: "#inspector",
    title: _("Open any block"),
    text: _(
      "Pick a block, the embedding or the output to see its whole computation here. The curves above are attention weights: they show which tokens the chosen one looked at.",
    ),
    getSublayer: ({ run, outputStack }) => run.stacks[outputStack].stations[0].name,
  },
  {
    target: "#output",
    title: _("The last vector becomes a prediction"),
    text: _(
      "The model gives every token that it knows a score, its logit, and turns the scores into probabilities. Press Why? to see which sublayers chose the winner.",
    ),
  },
  {
    target: "#residual-stream",
    title: _("Now interfere"),
    text: _(
      "Open a block and switch a head off, or flip a block's mask, which hides later tokens. Then watch the prediction. You cannot break anything: Reset undoes it all.",
    ),
  },
  {
    target: ".site-header nav",
    title: _("Go further"),
    text: _(
      "The lessons explain each part, one idea at a time. Teachers will find projector mode and sharing under Classroom.",
    ),
  },
];

/** @param {Scene} scene */
export function startTour(scene) {
  const card = getElement("tour");
  const initialSelection = scene.state.selection;
  let hasChangedSelection = false;

  /** Show step `index`. An index past the last step ends the tour. @param {number} index */
  async function showStep(index) {
    const step = TOUR_STEPS[index];
    document.querySelector(".tour-target")?.classList.remove("tour-target");
    if (hasChangedSelection)
      scene.updateSelection(
        { stack: initialSelection.stack, station: initialSelection.station, head: initialSelection.head },
        { gesture: "tour" },
      );
    hasChangedSelection = Boolean(step?.getSublayer);
    card.hidden = !step;
    if (!step) return getElement("header-menus").querySelector("button")?.focus();
    if (step.getSublayer && scene.snapshot)
      scene.updateSelection({ station: step.getSublayer(scene.snapshot), head: undefined }, { gesture: "tour" });
    const nextLabel = index < TOUR_STEPS.length - 1 ? _("Next") : _("Done");
    renderChildren(
      card,
      buildElement(
        "header",
        {},
        buildElement("h2", {}, step.title),
        buildIconButton("close", _("End the tour"), () => showStep(TOUR_STEPS.length)),
      ),
      buildElement("p", { "aria-live": "polite" }, step.text),
      buildElement(
        "div",
        { class: "row" },
        buildElement("span", { class: "note" }, _("{step} of {steps}", { step: index + 1, steps: TOUR_STEPS.length })),
        buildButton(_("Back"), () => showStep(index - 1), { disabled: index === 0 }),
        buildButton(nextLabel, () => showStep(index + 1), { class: "primary" }),
      ),
    );
    const target = document.querySelector(step.target);
    target?.classList.add("tour-target");
    target?.scrollIntoView({ block: "start" });
    card.classList.toggle("align-left", step.target === "#output");
    /** @type {HTMLElement | null} */ (card.querySelector(".primary"))?.focus({ preventScroll: true });
  }

  card.onkeydown = (event) => {
    if (event.key !== "Escape") return;
    event.preventDefault();
    showStep(TOUR_STEPS.length);
  };
  showStep(0);
}
