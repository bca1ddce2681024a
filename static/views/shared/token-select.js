// A select for the focused token.

/** @import { ViewContext } from "../../panel/mount.js" */
import { _ } from "../../lib/i18n.js";
import { formatToken } from "../../lib/text-format.js";
import { buildSelect } from "../../ui/controls.js";

/** @param {ViewContext} context */
export function buildTokenSelect({ run, scene, stack, position }) {
  const names = run.tokens[stack].map((token, tokenPosition) => `${tokenPosition}: ${formatToken(token)}`);
  return buildSelect(_("Token"), names, position, (tokenPosition) =>
    scene.updateSelection({ stack, position: tokenPosition, key: undefined, cell: undefined }),
  );
}
