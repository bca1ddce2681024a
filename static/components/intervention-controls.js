// Chips that remove a scene's interventions, and the menu of model-wide interventions.

/** @import { Mask } from "../api/types.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { Scene } from "../state/scene.js" */
/** @import { Snapshot } from "../state/types.js" */
import { buildElement } from "../lib/dom.js";
import { _ } from "../lib/i18n.js";
import { createMaskUpdate, isBlockMasked, listInterventions, removeInterventions } from "../state/interventions.js";
import { describeWindowSwitch, listStacks, listSublayers } from "../state/sublayers.js";
import { buildButton, buildNote, buildSwitch } from "../ui/controls.js";
import { buildMenu } from "../ui/menu.js";

/** @param {Scene} scene @returns {Child[]} */
export function buildInterventionChips(scene) {
  const { experiment, selection } = scene.state;
  const chips = listInterventions(experiment, scene.snapshot?.run.family).map(({ label, removal }) =>
    buildButton([label, buildElement("i", { "data-icon": "close" })], () => scene.updateState(removal), {
      class: "danger",
      "aria-label": _("Undo: {change}", { change: label }),
    }),
  );
  const resetInterventions = () =>
    scene.replaceState({
      experiment: removeInterventions(experiment),
      selection: { ...selection, difference: undefined },
    });
  return chips.length
    ? [buildElement("div", { class: "row" }, chips), buildButton(_("Reset"), resetInterventions, { class: "link" })]
    : [];
}

/**
 * Build the menu of switches for masks, position encoding and score scaling. They show the requested state, so that
 * a click during a pending run reverts the previous one.
 * @param {Scene} scene @param {Snapshot} snapshot
 */
export function buildInterventionMenu(scene, { run, model }) {
  const { experiment } = scene.state;
  const maskLabels = { encoder: _("Masks in the whole encoder"), decoder: _("Masks in the whole decoder") };
  const maskSwitches = listStacks(run).map((stack) => {
    const createStackMasks = (/** @type {Mask} */ mask) =>
      run.stacks[stack].masks.map((_mask, block) => /** @type {[string, Mask]} */ ([`${stack}.${block}`, mask]));
    const isEnabled = run.stacks[stack].masks.every((_mask, block) => isBlockMasked(experiment, `${stack}.${block}`));
    return buildSwitch(maskLabels[stack], isEnabled, (isChecked) =>
      scene.updateState(createMaskUpdate(scene.state.experiment, createStackMasks(isChecked ? "causal" : "none"))),
    );
  });
  const buildFlagSwitch = (
    /** @type {"positions" | "scaling"} */ field,
    /** @type {string} */ name,
    /** @type {string} */ description,
  ) => [
    buildSwitch(name, experiment[field] !== false, (isEnabled) =>
      scene.updateState({ [field]: isEnabled ? undefined : false }),
    ),
    buildNote(description),
  ];
  const window = listSublayers(run).find((sublayer) => sublayer.window)?.window;
  const { positions, scale_scores: scalesScores } = model.config;
  return buildMenu(_("Switches"), [
    ...maskSwitches,
    buildNote(_("With its mask on, a block lets each token look only at itself and earlier tokens.")),
    window ? buildNote(describeWindowSwitch(window)) : null,
    ...(positions === "none"
      ? []
      : buildFlagSwitch("positions", _("Positions"), _("Off, the model is not told the order of the tokens."))),
    ...(scalesScores
      ? buildFlagSwitch(
          "scaling",
          _("Score scaling"),
          _("Off, scores are not divided by the root of a head's width, so attention piles on few tokens."),
        )
      : []),
  ]);
}
