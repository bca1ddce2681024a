// In projector mode, fits a step's text into its column, because a presentation remote cannot scroll.

import { isProjectorMode } from "../../state/preferences.js";

/**
 * [text scale, extra column width in rem], in order of preference. A scale of 0.76 gives the default mode's font size,
 * so the column widens before the text gets smaller than that.
 */
const TEXT_LAYOUTS = [
  ...[1, 0.95, 0.9, 0.85, 0.8, 0.76].map((scale) => [scale, 0]),
  [0.76, 2],
  [0.72, 2],
  [0.72, 4],
  [0.68, 4],
];

/**
 * Set `--text-scale` and `--extra-text-width` on `page`, so that `element` does not scroll. projector.css reads them.
 * @param {HTMLElement} element @param {HTMLElement} page
 */
export function fitText(element, page) {
  if (!isProjectorMode()) return;
  for (const [scale, extraWidth] of TEXT_LAYOUTS) {
    page.style.setProperty("--text-scale", String(scale));
    page.style.setProperty("--extra-text-width", `${extraWidth}rem`);
    if (element.scrollHeight <= element.clientHeight) return;
  }
}
