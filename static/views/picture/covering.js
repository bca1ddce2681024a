// The figure in which patches are covered and uncovered.

/** @import { Figure } from "../../charts/marks.js" */
/** @import { ViewContext } from "../../panel/mount.js" */
/** @import { Picture } from "../shared/picture/picture.js" */
import { _ } from "../../lib/i18n.js";
import { drawPicture } from "../shared/picture/drawing.js";
import { formatPatchLabel, getPatchCell, listPatchPositions } from "../shared/picture/picture.js";

/**
 * Return `covered` after a pick of `position`. The pick covers the square of `size` patches around it, or uncovers
 * that square if `position` is covered.
 * @param {Picture} picture @param {number[]} covered @param {number} position @param {number} size An odd number.
 */
function toggleSquare(picture, covered, position, size) {
  const center = getPatchCell(picture, position);
  const square = new Set(
    listPatchPositions(picture).filter((other) =>
      getPatchCell(picture, other).every((index, axis) => Math.abs(index - center[axis]) < size / 2),
    ),
  );
  const positions = covered.includes(position) ? new Set(covered).difference(square) : square.union(new Set(covered));
  return positions.size ? [...positions].sort((a, b) => a - b) : undefined;
}

/** @param {ViewContext} context @param {Picture} picture @param {number} brushSize @returns {Figure} */
export function createCoveringFigure({ scene, run }, picture, brushSize) {
  const isCovered = (/** @type {number} */ position) => picture.coveredPositions.has(position);
  const options = {
    id: "cover",
    getTooltip: (/** @type {number} */ position) =>
      `${formatPatchLabel(picture, position)}\n${isCovered(position) ? _("Pick to uncover") : _("Pick to cover")}`,
    // The scene's state includes the earlier picks whose run is pending.
    onActivate: (/** @type {number} */ position) =>
      scene.updateState({ covered: toggleSquare(picture, scene.state.experiment.covered ?? [], position, brushSize) }),
  };
  return {
    name: _("What the model sees"),
    fill: true,
    legend: picture.coveredPositions.size ? [{ label: _("covered"), shape: "hatch" }] : [],
    drawFigure: (availableSize) => drawPicture(picture, options, availableSize),
    getTable: () => ({
      columns: [_("patch"), _("position"), _("covered")],
      rows: listPatchPositions(picture).map((position) => [
        run.tokens.encoder[position].text,
        position,
        Number(isCovered(position)),
      ]),
    }),
  };
}
