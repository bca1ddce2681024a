// The "Follow a token" button and the clicker keys. The token stepper is imported on first use.

/** @import { GenerationController } from "../../state/generation.js" */
/** @import { TokenStepper } from "./token-stepper.js" */
import { createLazyImport } from "../../api/lazy-import.js";
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { isProjectorMode } from "../../state/preferences.js";
import { buildButton } from "../../ui/controls.js";
import { getPresenterDirection } from "../../ui/keyboard.js";

const importStepper = createLazyImport(() => import("./token-stepper.js"));

/** @param {GenerationController} generator @param {() => void} onChange */
export function installTokenStepper(generator, onChange) {
  const { scene } = generator;
  /** @type {TokenStepper | undefined} */
  let stepper;
  /** @param {(stepper: TokenStepper) => unknown} action */
  async function runWithStepper(action) {
    if (stepper) return action(stepper);
    document.body.ariaBusy = "true";
    const module = await importStepper().finally(() => (document.body.ariaBusy = null));
    return action((stepper ??= new module.TokenStepper(generator, onChange)));
  }
  scene.addListener("snapshot", () => !stepper && scene.state.selection.ride && runWithStepper(onChange));
  document.addEventListener("keydown", (event) => {
    const direction = getPresenterDirection(event);
    const { ride } = scene.state.selection;
    const toolButton = !ride && document.querySelector(`#tool [data-presenter-direction="${direction}"]`);
    // Otherwise these keys keep their default scrolling behavior.
    if (!direction || !(toolButton || ride || isProjectorMode())) return;
    event.preventDefault();
    if (toolButton instanceof HTMLElement) toolButton.click();
    else runWithStepper((loaded) => loaded.moveByStep(direction));
  });
  const startRoute = () => runWithStepper((loaded) => loaded.startRoute());
  return {
    startRoute,
    buildBar: () => stepper?.buildBar(),
    buildStartButton: () =>
      buildButton([buildElement("i", { "data-icon": "play" }), _("Follow a token")], startRoute, {
        class: "follow-button",
        title: _("Step by step, with a clicker or the arrow keys"),
      }),
  };
}
