// Draws a picture, its covered patches, and one value per patch over it.

/** @import { AvailableSize, Drawing, Mark, Rect } from "../../../charts/marks.js" */
/** @import { ColorScale } from "../../../charts/scales.js" */
/** @import { Picture } from "./picture.js" */
import { createBox, createImage, createOutline, createText } from "../../../charts/marks.js";
import { mapValueToColor } from "../../../charts/scales.js";
import { getPatchCell, getPatchPosition, listPatchPositions } from "./picture.js";

const MIN_PICTURE_WIDTH = 112;
const MARGIN = 2;
/** The width of the column beside the picture that holds the class token. */
const CLASS_TOKEN_WIDTH = 40;
/** Under an overlay, the picture is in grayscale and faded, so that only the values have a hue. */
const FADED_OPACITY = 0.6;
const MAX_OVERLAY_OPACITY = 0.9;

/**
 * `values` has one element per position, which is undefined while it is pending. `selected` is a position. With
 * `classToken`, its label, position 0 is drawn beside the picture.
 * @typedef {{id: string, overlay?: {values: ArrayLike<number | null | undefined>, scale: ColorScale}, selected?: number,
 *   getTooltip: (position: number) => string, onActivate?: (position: number) => void, classToken?: string}} PictureOptions
 */

/** @param {Picture} picture @param {Rect} rect @param {number} position @returns {Rect} */
function getPatchRect(picture, rect, position) {
  const [row, column] = getPatchCell(picture, position);
  const [width, height] = [rect.width / picture.columnCount, rect.height / picture.rowCount];
  return { x: rect.x + column * width, y: rect.y + row * height, width, height };
}

/** @param {PictureOptions} options @param {Rect} rect The square of the class token. @returns {Mark[]} */
function drawClassToken({ id, overlay, selected, getTooltip, onActivate, classToken = "" }, rect) {
  const fill = overlay && mapValueToColor(overlay.scale, overlay.values[0] ?? 0);
  const target = {
    id: `${id} class`,
    getTooltip: () => getTooltip(0),
    onActivate: onActivate && (() => onActivate(0)),
  };
  return [
    { type: "box", ...rect, fill, stroke: "subtle", target },
    createText(rect.x + rect.width / 2, rect.y + rect.height + 11, classToken, { align: "center", size: 11 }),
    ...(selected === 0 ? [createOutline(rect)] : []),
  ];
}

/** @param {Picture} picture @param {PictureOptions} options @param {AvailableSize} availableSize @returns {Drawing} */
export function drawPicture(picture, options, availableSize) {
  const { id, overlay, selected, getTooltip, onActivate, classToken } = options;
  const marginWidth = 2 * MARGIN + (classToken ? CLASS_TOKEN_WIDTH : 0);
  const { rowCount, columnCount } = picture;
  // A whole number of units per patch leaves no seams between adjacent boxes.
  const patchSize = Math.floor(
    Math.max(
      MIN_PICTURE_WIDTH / columnCount,
      Math.min((availableSize.width - marginWidth) / columnCount, (availableSize.height - 2 * MARGIN) / rowCount),
    ),
  );
  const rect = { x: MARGIN, y: MARGIN, width: patchSize * columnCount, height: patchSize * rowCount };
  const positions = listPatchPositions(picture);
  /** @type {(position: number) => Mark[]} */
  const drawPatch = (position) => {
    const patchRect = getPatchRect(picture, rect, position);
    const isCovered = picture.coveredPositions.has(position);
    /** @type {Mark[]} */
    const marks = isCovered ? [{ type: "box", ...patchRect, fill: "masked", hatched: true }] : [];
    const value = overlay?.values[position];
    if (!overlay) marks.push({ type: "box", ...patchRect, stroke: "surface", thickness: 0.6, opacity: 0.3 });
    else if (value) {
      const [fill, intensity] = mapValueToColor(overlay.scale, value);
      marks.push({ type: "box", ...patchRect, fill, opacity: MAX_OVERLAY_OPACITY * intensity });
    }
    return marks;
  };
  const target = {
    id,
    gridShape: [rowCount, columnCount],
    getTooltip: (/** @type {number} */ row, /** @type {number} */ column) =>
      getTooltip(getPatchPosition(picture, row, column)),
    onActivate:
      onActivate &&
      ((/** @type {number} */ row, /** @type {number} */ column) => onActivate(getPatchPosition(picture, row, column))),
  };
  const size = Math.min(Math.max(patchSize, 16), CLASS_TOKEN_WIDTH - 12);
  const classTokenX = MARGIN + rect.width + (CLASS_TOKEN_WIDTH - size) / 2;
  const marks = [
    overlay ? createImage(rect, picture.grayscale, { opacity: FADED_OPACITY }) : createImage(rect, picture.color),
    ...positions.flatMap(drawPatch),
    createBox(rect.x, rect.y, rect.width, rect.height, { target }),
    ...(selected !== undefined && positions.includes(selected)
      ? [createOutline(getPatchRect(picture, rect, selected))]
      : []),
    ...(classToken ? drawClassToken(options, { x: classTokenX, y: MARGIN, width: size, height: size }) : []),
  ];
  return { width: rect.width + marginWidth, height: rect.height + 2 * MARGIN, marks };
}
