// The picture of a run as the model sees it, and the grid of its patches.

/** @import { ViewContext } from "../../../panel/mount.js" */
import { createRange } from "../../../lib/collections.js";
import { _ } from "../../../lib/i18n.js";
import { fetchMediaPreview, getLayout } from "../../../state/media.js";

/**
 * Patches are in row-major order, from the position `firstPosition`.
 * @typedef {{color: HTMLCanvasElement, grayscale: HTMLCanvasElement, rowCount: number, columnCount: number,
 *   firstPosition: number, coveredPositions: Set<number>}} Picture
 */

/** ITU-R BT.601. */
const LUMA_WEIGHTS = [0.299, 0.587, 0.114];

/** @param {ImageBitmap} bitmap */
function createContext2d(bitmap) {
  const canvas = Object.assign(document.createElement("canvas"), { width: bitmap.width, height: bitmap.height });
  const context2d = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context2d.drawImage(bitmap, 0, 0);
  return context2d;
}

/** Return `blob` on two canvases, one in color and one in grayscale. @param {Blob} blob */
async function decodePreview(blob) {
  const bitmap = await createImageBitmap(blob);
  const [color, grayscale] = [createContext2d(bitmap), createContext2d(bitmap)];
  // Safari has no canvas filters.
  const image = grayscale.getImageData(0, 0, bitmap.width, bitmap.height);
  const { data } = image;
  for (let offset = 0; offset < data.length; offset += 4) {
    const luma =
      LUMA_WEIGHTS[0] * data[offset] + LUMA_WEIGHTS[1] * data[offset + 1] + LUMA_WEIGHTS[2] * data[offset + 2];
    data[offset] = data[offset + 1] = data[offset + 2] = luma;
  }
  grayscale.putImageData(image, 0, 0);
  bitmap.close();
  return { color: color.canvas, grayscale: grayscale.canvas };
}

/** @param {ViewContext} context @returns {Promise<Picture>} */
export async function fetchPicture({ experiment, run, signal }) {
  const { rows, columns, start } = /** @type {NonNullable<ReturnType<typeof getLayout>>} */ (getLayout(run, "encoder"));
  return {
    ...(await decodePreview(await fetchMediaPreview(experiment, signal))),
    rowCount: rows,
    columnCount: columns,
    firstPosition: start,
    coveredPositions: new Set(experiment.covered),
  };
}

/** @param {Picture} picture */
export function listPatchPositions({ firstPosition, rowCount, columnCount }) {
  return createRange(rowCount * columnCount).map((index) => firstPosition + index);
}

/** @param {Picture} picture @param {number} position */
export function formatPatchLabel(picture, position) {
  const [row, column] = getPatchCell(picture, position);
  return _("Patch in row {row}, column {column}", { row, column });
}

/** @param {Picture} picture @param {number} row @param {number} column */
export function getPatchPosition({ firstPosition, columnCount }, row, column) {
  return firstPosition + row * columnCount + column;
}

/** Return the [row, column] of the patch at `position`. @param {Picture} picture @param {number} position */
export function getPatchCell({ firstPosition, columnCount }, position) {
  return [Math.floor((position - firstPosition) / columnCount), (position - firstPosition) % columnCount];
}
