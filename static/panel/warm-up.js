// Moves a view's first-use costs to idle time: compiling its code, matching its style rules and loading its fonts.

/** @import { View, ViewContext } from "./mount.js" */
/** @import { ViewContent } from "./view-layout.js" */
import { FigureElement } from "../charts/figure.js";
import { measureTextWidth } from "../charts/text-metrics.js";
import { sleep } from "../lib/async.js";
import { createDiv, renderChildren } from "../lib/dom.js";
import { buildViewLayout } from "./view-layout.js";

/** The built-in models predict Chinese tokens for any text. Finding their fallback font takes 10 to 25 ms per weight. */
const FALLBACK_FONT_SAMPLE = "中";
/** The optimizing compiler starts on the second or third render, when it would compete with the server for a core. */
const RENDER_COUNT = 3;

/** The element is removed within this task, so it is never displayed, focused or announced. @param {ViewContent} content */
function renderInvisibly(content) {
  const element = createDiv("view warm-up");
  renderChildren(element, buildViewLayout(content, []));
  document.body.append(element);
  try {
    for (const figure of element.querySelectorAll("sg-figure"))
      if (figure instanceof FigureElement) figure.updateLayout();
  } finally {
    element.remove();
  }
}

/**
 * Render `view` invisibly. Each step is a separate task, and the remaining steps are skipped once the scene changes.
 * @param {View} view @param {ViewContext} context
 */
export async function warmUpView(view, context) {
  const { scene } = context;
  const { state } = scene;
  for (const isBold of [false, true]) {
    measureTextWidth(FALLBACK_FONT_SAMPLE, 1, isBold);
    await sleep(0);
  }
  for (let index = 0; index < RENDER_COUNT && scene.state === state; index++) {
    const content = await view({ ...context, isWarmUp: true });
    if (content) renderInvisibly(content);
    await sleep(0);
  }
}
