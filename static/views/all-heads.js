// The view of every attention head's pattern.

/** @import { View } from "../panel/mount.js" */
import { buildFigure } from "../charts/figure.js";
import { _ } from "../lib/i18n.js";
import { listSublayers } from "../state/sublayers.js";
import { createHeadGridFigure } from "./shared/head-grid.js";

/** @type {View} */
export function renderAllHeads(context) {
  return {
    title: _("Every head"),
    caption: _(
      "Each little map is one head: a row is a token, and coloured spots are the tokens it looks at. Pick one to open it.",
    ),
    body: [buildFigure(createHeadGridFigure(context, listSublayers(context.run)))],
  };
}
