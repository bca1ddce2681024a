// Arranges a step's views where nothing can scroll: in projector mode and in a worksheet. view-arrangement.css applies
// the resulting `data-arrangement` and `--view-scale`.

/** @import { FigureElement } from "../../charts/figure.js" */
import { Theme } from "../../charts/theme.js";

/** Factors of the nominal size of figures and text, in descending order. */
const VIEW_SCALES = [1, 0.93, 0.86, 0.8, 0.72, 0.64, 0.56, 0.48];
/** An arrangement is accepted without trying the others if every figure keeps this fraction of its nominal size. */
const MIN_PREFERRED_SCALE = 0.85;

/** @param {HTMLElement} container @returns {FigureElement[]} */
function listFigures(container) {
  return /** @type {FigureElement[]} */ ([...container.querySelectorAll(".view:not(.maximized) sg-figure")]);
}

/** Return the arrangements to try, in order of preference. @param {HTMLElement} container */
function listArrangements(container) {
  const viewCount = container.querySelectorAll(".view:not([hidden])").length;
  if (viewCount < 2) return ["rows"];
  const style = getComputedStyle(container);
  const [required, preferred] = ["required", "preferred"].map((name) =>
    style.getPropertyValue(`--${name}-arrangement`),
  );
  if (required) return [required];
  return [...new Set([preferred, "rows", "beside", ...(viewCount > 2 ? ["stacked"] : [])])];
}

/**
 * Apply `arrangement` and `viewScale`, and return the smallest scale of a figure as a fraction of its nominal scale.
 * @param {HTMLElement} container @param {string} arrangement @param {number} viewScale
 */
function applyArrangement(container, arrangement, viewScale) {
  container.dataset.arrangement = arrangement;
  container.style.setProperty("--view-scale", String(viewScale));
  return viewScale * Math.min(1, ...listFigures(container).map((figure) => figure.reserveRequiredHeight()));
}

/** @param {HTMLElement} container */
function hasOverflow(container) {
  return [container, ...container.querySelectorAll(".view:not(.maximized)")].some(
    (element) => element.scrollHeight > element.clientHeight + 1 || element.scrollWidth > element.clientWidth + 1,
  );
}

/** Find the largest view scale at which `arrangement` fits. @param {HTMLElement} container @param {string} arrangement */
function evaluateArrangement(container, arrangement) {
  for (const viewScale of VIEW_SCALES) {
    const figureScale = applyArrangement(container, arrangement, viewScale);
    if (!hasOverflow(container)) return { arrangement, viewScale, figureScale };
  }
  return { arrangement, viewScale: Math.min(...VIEW_SCALES), figureScale: 0 };
}

/** Select the arrangement and scale that show every view whole, with the largest figures. @param {HTMLElement} container */
export function arrangeViews(container) {
  if (!new Theme(container).mustFit) {
    delete container.dataset.arrangement;
    return;
  }
  const results = [];
  for (const arrangement of listArrangements(container)) {
    const result = evaluateArrangement(container, arrangement);
    results.push(result);
    if (result.figureScale >= MIN_PREFERRED_SCALE) break;
  }
  const best = results.reduce((a, b) => (b.figureScale > a.figureScale ? b : a));
  applyArrangement(container, best.arrangement, best.viewScale);
  listFigures(container).forEach((figure) => figure.updateLayout());
}

/** Call `arrangeViews` after a view renders, and when the size or the mode changes. @param {HTMLElement} container */
export function observeArrangement(container) {
  let frameId = 0;
  const requestArrangement = () => {
    cancelAnimationFrame(frameId);
    frameId = requestAnimationFrame(() => arrangeViews(container));
  };
  new MutationObserver(requestArrangement).observe(container, { subtree: true, attributeFilter: ["aria-busy"] });
  new ResizeObserver(requestArrangement).observe(container, { box: "border-box" });
  document.addEventListener("preferencechange", requestArrangement);
  document.addEventListener("maximizechange", requestArrangement);
}
