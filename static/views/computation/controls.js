// The header controls: the sublayer, the head, their ablation, and the focus.

/** @import { Ablation } from "../../api/types.js" */
/** @import { Child } from "../../lib/dom.js" */
/** @import { ViewContext } from "../../panel/mount.js" */
/** @import { Cell } from "./cells.js" */
/** @import { Stage } from "./stages/items.js" */
import { createRange } from "../../lib/collections.js";
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { createAblationUpdate, findAblation } from "../../state/interventions.js";
import { buildButton, buildChoiceGroup, buildNote, buildSelect } from "../../ui/controls.js";
import { REPEATABLE_PROPS } from "../../ui/double-click.js";
import { selectStage, setFocus, updateComputation } from "./navigation.js";

const MAX_HEAD_BUTTON_COUNT = 4;

/** @param {ViewContext} context @param {string} sublayer @param {number | undefined} head @param {Ablation["mode"] | null} mode */
function setAblationMode({ scene }, sublayer, head, mode) {
  scene.updateState(createAblationUpdate(scene.state.experiment, sublayer, head, mode));
}

/** @param {ViewContext} context @param {string} sublayer @param {number | undefined} head @param {string[]} labels To switch off, and on. */
export function buildAblationButton(context, sublayer, head, labels = [_("Switch off"), _("Switch on")]) {
  return findAblation(context.experiment, sublayer, head)
    ? buildButton(labels[1], () => setAblationMode(context, sublayer, head, null), {
        ...REPEATABLE_PROPS,
        class: "danger",
      })
    : buildButton(labels[0], () => setAblationMode(context, sublayer, head, "zero"), REPEATABLE_PROPS);
}

/** Build the selector of zero or mean ablation, if the sublayer or `head` is ablated. @param {ViewContext} context @param {string} sublayer @param {number} head */
export function buildAblationModeSelector(context, sublayer, head) {
  const ablation = findAblation(context.experiment, sublayer) ?? findAblation(context.experiment, sublayer, head);
  if (!ablation) return null;
  const modes = { zero: _("zeros"), mean: _("its average") };
  return buildElement(
    "div",
    { class: "row" },
    buildNote(_("Off (ablated). In its place:"), "error"),
    buildChoiceGroup(_("In its place"), modes, ablation.mode ?? "zero", (mode) =>
      setAblationMode(context, sublayer, ablation.head ?? undefined, mode),
    ),
  );
}

/** @param {ViewContext} context @param {Stage[]} stages The sublayers of one block. */
export function buildSublayerSelector(context, stages) {
  const options = Object.fromEntries(stages.map(({ name, label }) => [name, label]));
  return buildChoiceGroup(_("Sublayer"), options, context.selection.station ?? "", (name) =>
    selectStage(context, name),
  );
}

/** A picked cell moves to the same element of the new head. @param {ViewContext} context @param {number} head @param {Cell} [cell] @returns {Child} */
export function buildHeadSelector(context, head, cell) {
  const selectHead = (/** @type {number} */ index) =>
    updateComputation(context, {
      head: index,
      cell: cell?.index.length === 3 ? { ...cell, index: cell.index.with(0, index) } : cell,
    });
  const heads = createRange(context.model.config.heads);
  if (heads.length > MAX_HEAD_BUTTON_COUNT)
    return buildSelect(
      _("Head"),
      heads.map((index) => _("head {head}", { head: index })),
      head,
      selectHead,
    );
  const options = Object.fromEntries(heads.map((index) => [index, String(index)]));
  return buildElement(
    "div",
    { class: "head-selector" },
    _("Head"),
    buildChoiceGroup(_("Head"), options, String(head), (index) => selectHead(Number(index))),
  );
}

/** `titles` maps the values of `focus` to labels, and must include the present one. @param {ViewContext} context @param {Record<string, string>} titles @param {string} [focus] @returns {Child[]} */
export function buildFocusControls(context, titles, focus) {
  const names = [undefined, ...Object.keys(titles)];
  return [
    buildSelect(_("Show"), [_("All steps"), ...Object.values(titles)], names.indexOf(focus), (index) =>
      setFocus(context, names[index]),
    ),
    focus !== undefined && buildButton(_("All steps"), () => setFocus(context, undefined)),
  ];
}
