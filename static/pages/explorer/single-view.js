// The view of a page that embeds only one: see lib/embedding.js.

/** @import { View } from "../../panel/mount.js" */
import { getElement } from "../../lib/dom.js";
import { renderView } from "../../views/registry.js";

export const SINGLE_VIEW_ID = "single-view";

/** Add the element `SINGLE_VIEW_ID` to the page, and return its view. @param {string} viewId @returns {View} */
export function createSingleView(viewId) {
  getElement("status").before(Object.assign(document.createElement("section"), { id: SINGLE_VIEW_ID, hidden: true }));
  return (context) => {
    // Without a selected sublayer, the inspector would be hidden and the page empty.
    if (viewId !== "inspector" || context.selection.station) return renderView(viewId, context);
    context.scene.updateSelection({ station: `${context.stack}.0.self_attn` });
    return null;
  };
}
