// The choice between the scene's text and a prompt set, which `selection.overSet` stores.

/** @import { View } from "../../../panel/mount.js" */
import { _ } from "../../../lib/i18n.js";
import { getMediaKind } from "../../../state/media.js";
import { buildChoiceGroup } from "../../../ui/controls.js";

/**
 * Return a view that renders one of the two, with a control to switch. A lesson step has no `tool`, so it has that
 * control only if it sets `overSet`. A model that reads media has no prompt sets.
 * @param {View} renderText @param {View} renderSet @returns {View}
 */
export function addScopeChoice(renderText, renderSet) {
  return async (context) => {
    if (getMediaKind(context.model)) return renderText(context);
    const { tool, overSet } = context.selection;
    const scope = overSet === true ? "set" : "text";
    const content = await (scope === "set" ? renderSet : renderText)(context);
    if (!content || (tool ?? overSet) === undefined) return content;
    const control = buildChoiceGroup(_("Input"), { text: _("This text"), set: _("A prompt set") }, scope, (selected) =>
      context.scene.updateSelection({ overSet: selected === "set" }),
    );
    return { ...content, key: scope, controls: [control, ...(content.controls ?? [])] };
  };
}
