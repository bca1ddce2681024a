// A link button that selects an attention head.

/** @import { ViewContext } from "../../panel/mount.js" */
import { formatHeadLabel } from "../../state/sublayers.js";
import { buildButton } from "../../ui/controls.js";

/** @param {ViewContext} context @param {string} sublayer @param {number} head */
export function buildHeadLink({ scene, run }, sublayer, head) {
  return buildButton(formatHeadLabel(sublayer, head, run.family), () => scene.selectSublayer(sublayer, head), {
    class: "link",
  });
}
