// Hit testing and keyboard navigation. A cursor is an interactive mark and, for a raster, one of its cells.

/** @import { BoxMark, Drawing, MarkTarget, RasterMark, Rect } from "./marks.js" */
import { clampNumber } from "../lib/collections.js";
import { getStickyOffset } from "./canvas-painter.js";

/** @typedef {(BoxMark | RasterMark) & {target: MarkTarget}} InteractiveMark */
/** @typedef {{mark: InteractiveMark, row: number, column: number}} Cursor */

/** The [column, row] offset of each arrow key. @type {Record<string, number[]>} */
export const ARROW_KEY_OFFSETS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @param {Drawing} drawing */
export function listInteractiveMarks(drawing) {
  return /** @type {InteractiveMark[]} */ (drawing.marks.filter((mark) => "target" in mark && mark.target));
}

/** @param {InteractiveMark} mark */
function getGridShape(mark) {
  return mark.target.gridShape ?? (mark.type === "raster" ? [mark.values.length, mark.values[0].length] : [1, 1]);
}

/**
 * Create a cursor with `row` and `column` clamped to the cells of `mark`.
 * @param {InteractiveMark} mark @param {number} row @param {number} column @returns {Cursor}
 */
export function createCursor(mark, row, column) {
  const [rowCount, columnCount] = getGridShape(mark);
  return {
    mark,
    row: clampNumber(Math.floor(row), 0, rowCount - 1),
    column: clampNumber(Math.floor(column), 0, columnCount - 1),
  };
}

/** @param {InteractiveMark} mark @param {number} x @param {number} y */
function findNearestCell(mark, x, y) {
  const [rowCount, columnCount] = getGridShape(mark);
  return createCursor(mark, ((y - mark.y) / mark.height) * rowCount, ((x - mark.x) / mark.width) * columnCount);
}

/** Return `cursor` at the cell that its pixel displays, or null if that is unknown. @param {Cursor} cursor */
export async function snapToDisplayedCell({ mark, row, column }) {
  const cell = await mark.target.findDisplayedCell?.(row, column);
  return cell ? createCursor(mark, cell[0], cell[1]) : null;
}

/** @param {Cursor} cursor @returns {Rect} */
export function getCursorRect({ mark, row, column }) {
  const [rowCount, columnCount] = getGridShape(mark);
  const [width, height] = [mark.width / columnCount, mark.height / rowCount];
  return { x: mark.x + column * width, y: mark.y + row * height, width, height };
}

/**
 * Return the cursor of the topmost interactive mark at (`x`, `y`), or null.
 * @param {Drawing} drawing @param {Rect} visibleRect @param {number} x @param {number} y
 */
export function findCursorAt(drawing, visibleRect, x, y) {
  for (const mark of drawing.marks.toReversed()) {
    if (mark.type !== "box" && mark.type !== "raster") continue;
    const { dx, dy } = getStickyOffset(mark, drawing, visibleRect);
    const [localX, localY] = [x - dx, y - dy];
    if (localX < mark.x || localX >= mark.x + mark.width || localY < mark.y || localY >= mark.y + mark.height) continue;
    if (mark.target) return findNearestCell(/** @type {InteractiveMark} */ (mark), localX, localY);
    // A sticky background occludes the marks under it.
    if ((dx || dy) && mark.type === "box" && mark.fill === "surface") return null;
  }
  return null;
}

/**
 * Return the adjacent cell in `direction`, or the nearest mark in that direction at the edge of a mark.
 * @param {InteractiveMark[]} marks @param {Cursor} cursor @param {number[]} direction
 */
export function moveCursor(marks, cursor, [dx, dy]) {
  const adjacent = createCursor(cursor.mark, cursor.row + dy, cursor.column + dx);
  if (adjacent.row !== cursor.row || adjacent.column !== cursor.column) return adjacent;
  const getCenter = (/** @type {Rect} */ rect) => [rect.x + rect.width / 2, rect.y + rect.height / 2];
  const [x, y] = getCenter(getCursorRect(cursor));
  let [best, minDistance] = [cursor, Infinity];
  for (const mark of marks) {
    const candidate = findNearestCell(mark, x, y);
    const [candidateX, candidateY] = getCenter(getCursorRect(candidate));
    const forwardDistance = (candidateX - x) * dx + (candidateY - y) * dy;
    const distance = forwardDistance + 4 * Math.abs((candidateX - x) * dy + (candidateY - y) * dx);
    if (mark !== cursor.mark && forwardDistance > 1 && distance < minDistance)
      [best, minDistance] = [candidate, distance];
  }
  return best;
}
