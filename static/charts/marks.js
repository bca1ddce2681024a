// Marks are the primitives of a figure. They are plain data in figure units, so they render to canvas and to SVG.

/** @import { RemoteTable, TableData } from "../ui/table.js" */
/** @import { Color, ColorScale } from "./scales.js" */

/**
 * Makes a box or raster interactive by mouse, touch and keyboard. For a raster, the callbacks receive the cell.
 * @typedef {object} MarkTarget
 * @property {string} id Must be stable across redraws, to preserve the keyboard cursor.
 * @property {(row: number, column: number) => string} getTooltip
 * @property {(row: number, column: number) => void} [onActivate]
 * @property {(row: number, column: number) => Promise<number[] | null>} [findDisplayedCell] Returns the cell whose value
 *   a pooled pixel displays, or null if the request fails. A pointer's tooltip and click both use that cell.
 * @property {number[]} [gridShape] The rows and columns that the cursor visits, if they differ from the drawn cells.
 * @property {boolean} [checked] If defined, a switch button labeled by `getTooltip` overlays the mark.
 */

/**
 * `stickyX` is the horizontal scroll offset from which the mark stays fixed. `stickyY` fixes it to that viewport edge.
 * @typedef {{stickyX?: number, stickyY?: "top" | "bottom", opacity?: number}} MarkOptions
 */

/** @typedef {{x: number, y: number, width: number, height: number}} Rect */

/**
 * @typedef {MarkOptions & Rect & {type: "box", fill?: Color, stroke?: Color, thickness?: number, radius?: number,
 *   hatched?: boolean, target?: MarkTarget}} BoxMark
 */

/**
 * A grid of values, in which null is a masked cell.
 * @typedef {MarkOptions & Rect & {type: "raster", values: (number | null)[][], scale: ColorScale,
 *   target?: MarkTarget}} RasterMark
 */

/**
 * `y` is the vertical center. Text wider than `maxWidth` is scaled down to at least 80%, then truncated.
 * @typedef {MarkOptions & {type: "text", x: number, y: number, text: string, fill?: Color, size?: number,
 *   bold?: boolean, align?: "left" | "center" | "right", angle?: number, maxWidth?: number}} TextMark
 */

/**
 * A polyline through `points` (x0, y0, x1, y1, …), or with `curved` a cubic Bézier curve with four control points.
 * @typedef {MarkOptions & {type: "line", points: number[], stroke: Color, thickness?: number, curved?: boolean,
 *   dashed?: boolean}} LineMark
 */

/** A photograph, which is interpolated. @typedef {MarkOptions & Rect & {type: "image", source: HTMLCanvasElement}} ImageMark */

/** @typedef {BoxMark | RasterMark | ImageMark | TextMark | LineMark} Mark */
/** @typedef {{width: number, height: number}} Size */

/**
 * `mustFit` is true where scrolling is impossible: in a lesson step in projector mode, in a worksheet and in an export.
 * With `canShrink`, the viewport takes the height of a lower drawing.
 * @typedef {Size & {mustFit?: boolean, canShrink?: boolean}} AvailableSize
 */

/**
 * `scrollTarget` is scrolled into view when its `key` changes. `marker` is a label that animates between drawings.
 * `legend` is the part of the figure's legend that applies, if the drawing omits some content.
 * @typedef {Size & {marks: Mark[], scrollTarget?: Rect & {key: string}, marker?: {x: number, y: number, width: number,
 *   text: string}, legend?: LegendItem[]}} Drawing
 */

/** @typedef {{label: string, scale?: ColorScale, color?: Color, shape?: "hatch" | "tick" | "line" | "ring"}} LegendItem */

/**
 * @typedef {object} Figure
 * @property {string} name
 * @property {(availableSize: AvailableSize) => Drawing} drawFigure A larger drawing scrolls, unless `mustFit` is set.
 * @property {() => TableData | RemoteTable} getTable The plotted data, for screen readers and CSV export.
 * @property {LegendItem[]} [legend]
 * @property {boolean} [fill] Fill the view's remaining height instead of using the drawing's height.
 */

/**
 * @param {number} x
 * @param {number} y
 * @param {number} width
 * @param {number} height
 * @param {Partial<BoxMark>} options
 * @returns {BoxMark}
 */
export function createBox(x, y, width, height, options) {
  return { type: "box", x, y, width, height, ...options };
}

/**
 * @param {number} x @param {number} y @param {string} content @param {Partial<TextMark>} options @returns {TextMark}
 */
export function createText(x, y, content, options = {}) {
  return { type: "text", x, y, text: content, ...options };
}

/**
 * Create one text mark per line. `y` is the center of the first line.
 * @param {number} x @param {number} y @param {string[]} lines @param {number} lineHeight @param {Partial<TextMark>} options
 */
export function createTextLines(x, y, lines, lineHeight, options = {}) {
  return lines.map((line, index) => createText(x, y + index * lineHeight, line.trimEnd(), options));
}

/** @param {number[]} points @param {Color} stroke @param {Partial<LineMark>} options @returns {LineMark} */
export function createLine(points, stroke, options = {}) {
  return { type: "line", points, stroke, ...options };
}

/**
 * @param {Rect} rect
 * @param {RasterMark["values"]} values
 * @param {ColorScale} scale
 * @param {Partial<RasterMark>} options
 * @returns {RasterMark}
 */
export function createRaster(rect, values, scale, options = {}) {
  return { type: "raster", ...rect, values, scale, ...options };
}

/** @param {Rect} rect @param {HTMLCanvasElement} source @param {MarkOptions} options @returns {ImageMark} */
export function createImage(rect, source, options = {}) {
  return { type: "image", ...rect, source, ...options };
}

/** Create a selection outline around `rect`. @param {Rect} rect @returns {BoxMark} */
export function createOutline({ x, y, width, height }) {
  return createBox(x - 1, y - 1, width + 2, height + 2, { stroke: "foreground", thickness: 2, radius: 3 });
}

/** Draw the cross that marks an ablated component. @param {Rect} rect @returns {Mark[]} */
export function drawCross({ x, y, width, height }) {
  const [centerX, centerY, armLength] = [x + width / 2, y + height / 2, Math.min(5, width / 4, height / 4)];
  return [
    createBox(x, y, width, height, { fill: ["danger", 0.1], stroke: ["danger", 0.6], radius: 3 }),
    ...[armLength, -armLength].map((dy) =>
      createLine([centerX - armLength, centerY - dy, centerX + armLength, centerY + dy], "danger", { thickness: 1.5 }),
    ),
  ];
}

/**
 * Draw a switch centered at (`x`, `y`). Its hit area is 24 units high and `width` + 4 units wide.
 * @param {number} x
 * @param {number} y
 * @param {number} width
 * @param {MarkTarget} target
 * @param {Color} uncheckedColor
 * @returns {Mark[]}
 */
export function drawSwitch(x, y, width, target, uncheckedColor = "subtle") {
  const height = Math.min(14, width * 0.58);
  const knobSize = height - 4;
  const knobX = target.checked ? x + width / 2 - knobSize - 2 : x - width / 2 + 2;
  return [
    createBox(x - width / 2, y - height / 2, width, height, {
      fill: target.checked ? "switch" : uncheckedColor,
      radius: 7,
    }),
    createBox(knobX, y - knobSize / 2, knobSize, knobSize, { fill: "surface", radius: knobSize / 2 }),
    createBox(x - width / 2 - 2, y - 12, width + 4, 24, { target }),
  ];
}

/** @param {Mark[]} marks @param {MarkOptions} options @returns {Mark[]} */
export function applyMarkOptions(marks, options) {
  return marks.map((mark) => ({ ...mark, ...options }));
}

/** @param {Mark[]} marks @param {number} dx @param {number} dy @returns {Mark[]} */
export function translateMarks(marks, dx, dy) {
  return marks.map((mark) =>
    mark.type === "line"
      ? { ...mark, points: mark.points.map((value, index) => value + (index % 2 ? dy : dx)) }
      : { ...mark, x: mark.x + dx, y: mark.y + dy },
  );
}
