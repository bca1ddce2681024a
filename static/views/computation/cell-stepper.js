// On a small screen, moves the picked cell by index and keeps it clear of the sticky explanation bar.

/** @import { FigureElement } from "../../charts/figure.js" */
/** @import { ViewContext } from "../../panel/mount.js" */
/** @import { Scene } from "../../state/scene.js" */
/** @import { Cell } from "./cells.js" */
/** @import { MatrixNode } from "./stages/items.js" */
import { clampNumber } from "../../lib/collections.js";
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { buildButton } from "../../ui/controls.js";
import { REPEATABLE_PROPS } from "../../ui/double-click.js";
import { getTensorShape, locateElements, validateCell } from "./cells.js";
import { pickCell } from "./navigation.js";

/** The space between the picked cell and the bar, in pixels. It shows the cell's neighbors. */
const BAR_CLEARANCE = 24;

/** The last revealed cell of each scene, as JSON. @type {WeakMap<Scene, string>} */
const revealedCells = new WeakMap();

/**
 * Build the row and column fields of `cell`. They reach elements that are too small to tap, or that pooling hides.
 * @param {ViewContext} context @param {MatrixNode} node @param {Cell} cell
 */
export function buildCellStepper(context, node, cell) {
  const { scene, selection } = context;
  const shape = getTensorShape(context, node);
  /** `axis` counts from the end. @param {number} axis @param {string[]} labels The field, and its two buttons. */
  function buildAxisStepper(axis, [label, previousLabel, nextLabel]) {
    const [value, max] = [cell.index.at(axis) ?? 0, (shape.at(axis) ?? 1) - 1];
    const updateIndex = (/** @type {(current: number) => number} */ getIndex) => {
      // The scene's cell is newer than `cell` while a render is pending.
      const { name, index } = validateCell(context, [node], scene.state.selection.cell) ?? cell;
      const nextValue = clampNumber(Math.round(getIndex(index.at(axis) ?? 0)), 0, max);
      pickCell(context, { name, index: index.with(axis, nextValue) }, selection.station ?? "");
      return nextValue;
    };
    const buildStepButton = (/** @type {string} */ text, /** @type {string} */ name, /** @type {number} */ step) =>
      buildButton(text, () => updateIndex((current) => current + step), { ...REPEATABLE_PROPS, "aria-label": name });
    const onchange = (/** @type {any} */ { target }) =>
      (target.value = updateIndex((current) => (target.value === "" ? current : target.valueAsNumber)));
    return buildElement(
      "div",
      {},
      buildStepButton(axis === -1 ? "◂" : "▴", previousLabel, -1),
      buildElement("input", { type: "number", "aria-label": label, min: 0, max, value: String(value), onchange }),
      buildStepButton(axis === -1 ? "▸" : "▾", nextLabel, 1),
    );
  }
  return buildElement(
    "div",
    { class: "cell-stepper screen-only" },
    buildAxisStepper(-2, [_("row"), _("Previous row"), _("Next row")]),
    buildAxisStepper(-1, [_("column"), _("Previous column"), _("Next column")]),
  );
}

/**
 * Move the figure's focus ring to `cell`. A ranking lacks most tokens, so the ring goes to its last row.
 * @param {FigureElement} figure @param {Cell} cell @param {MatrixNode} node
 */
function locateCell(figure, cell, node) {
  const range = locateElements({ ...node, head: cell.index[0] }, { kind: "tensor", ...cell });
  for (const id of [`${node.name} ${cell.index[0]}`, node.name])
    if (range && figure.locateTarget(id, range.row ?? 0, range.column ?? 0)) return;
  figure.locateTarget(`${node.name} top`, Infinity);
}

/**
 * After the render, scroll a newly picked `cell` out from under the bar, if the bar is sticky.
 * @param {ViewContext} context @param {Cell} cell @param {MatrixNode} [node]
 */
export function revealPickedCell({ scene, signal }, cell, node) {
  requestAnimationFrame(() => {
    const bar = document.querySelector(".explorer .explanation");
    const figure = /** @type {FigureElement | undefined} */ (bar?.previousElementSibling);
    const focusRing = figure?.querySelector(".focus-ring");
    if (signal.aborted || !bar || !figure || !focusRing || !node) return;
    const cellJson = JSON.stringify(cell);
    if (revealedCells.get(scene) === cellJson && !figure.contains(document.activeElement)) return;
    revealedCells.set(scene, cellJson);
    if (!navigator.userActivation?.hasBeenActive || getComputedStyle(bar).position !== "sticky") return;
    // After a tap the ring is on the tapped copy of a matrix that is drawn twice.
    if (!focusRing.classList.contains("visible")) locateCell(figure, cell, node);
    const overlap = focusRing.getBoundingClientRect().bottom + BAR_CLEARANCE - bar.getBoundingClientRect().top;
    if (overlap > 0) window.scrollBy(0, overlap);
  });
}
