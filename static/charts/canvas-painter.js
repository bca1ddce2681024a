// Paints marks on a 2D context. Marks outside the visible rectangle are culled, so cost depends on the viewport size.

/** @import { BoxMark, Drawing, ImageMark, LineMark, Mark, RasterMark, Rect, TextMark } from "./marks.js" */
/** @import { Theme } from "./theme.js" */
import { clampNumber } from "../lib/collections.js";
import { createPixels, getPalette } from "./raster-pixels.js";
import { mapValueToColor } from "./scales.js";
import { DEFAULT_FONT_SIZE, measureTextWidth, selectFont } from "./text-metrics.js";

/** Raster cells of at least this size are painted individually, with gaps and hatching. */
const MIN_DETAILED_CELL_SIZE = 7;
const TEXT_CULLING_MARGIN = 120;
/** The last pixels of each immutable raster. @type {WeakMap<object, {key: string, palette: Uint32Array, image: ImageData}>} */
const imageCache = new WeakMap();
const bufferContext = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));

/**
 * Return the scroll-dependent offset of a sticky mark.
 * @param {Mark} mark @param {Drawing} drawing @param {Rect} visibleRect
 */
export function getStickyOffset(mark, drawing, visibleRect) {
  const bottomOffset = Math.min(0, visibleRect.y + visibleRect.height - drawing.height);
  return {
    dx: mark.stickyX === undefined ? 0 : Math.max(0, visibleRect.x - mark.stickyX),
    dy: mark.stickyY === "top" ? visibleRect.y : mark.stickyY === "bottom" ? bottomOffset : 0,
  };
}

/**
 * @param {CanvasRenderingContext2D} context2d @param {Drawing} drawing @param {Rect} visibleRect @param {Theme} theme
 */
export function paintDrawing(context2d, drawing, visibleRect, theme) {
  const pixelRatio = context2d.canvas.width / visibleRect.width;
  context2d.textBaseline = "middle";
  context2d.direction = "ltr";
  context2d.lineCap = "round";
  // Each call to the context is recorded and replayed, so state is set only when it changes.
  /** @type {Rect | undefined} */
  let transformedViewport;
  let [opacity, isBold] = [NaN, /** @type {boolean | undefined} */ (undefined)];
  for (const mark of drawing.marks) {
    if (mark.type === "box" && !mark.fill && !mark.stroke && !mark.hatched) continue; // It is only a target.
    const markViewport = getMarkViewport(mark, drawing, visibleRect);
    if (!isMarkVisible(mark, markViewport)) continue;
    if (markViewport !== transformedViewport) {
      context2d.setTransform(pixelRatio, 0, 0, pixelRatio, -markViewport.x * pixelRatio, -markViewport.y * pixelRatio);
      transformedViewport = markViewport;
    }
    if (opacity !== (mark.opacity ?? 1)) context2d.globalAlpha = opacity = mark.opacity ?? 1;
    if (mark.type === "text") {
      if (isBold !== Boolean(mark.bold)) selectFont(context2d, (isBold = Boolean(mark.bold)));
      paintText(context2d, mark, theme);
      transformedViewport = undefined;
    } else if (mark.type === "box") paintBox(context2d, mark, theme);
    else if (mark.type === "line") paintLine(context2d, mark, theme);
    else if (mark.type === "image") paintImage(context2d, mark);
    else if (Math.min(mark.width / mark.values[0].length, mark.height / mark.values.length) >= MIN_DETAILED_CELL_SIZE) {
      paintCells(context2d, mark, markViewport, theme);
    } else paintPixels(context2d, mark, pixelRatio, theme);
  }
}

/** Return the part of the drawing in which `mark` is visible. @param {Mark} mark @param {Drawing} drawing @param {Rect} visibleRect */
function getMarkViewport(mark, drawing, visibleRect) {
  if (mark.stickyX === undefined && !mark.stickyY) return visibleRect;
  const { dx, dy } = getStickyOffset(mark, drawing, visibleRect);
  return { ...visibleRect, x: visibleRect.x - dx, y: visibleRect.y - dy };
}

/** @param {Mark} mark @param {Rect} markViewport */
function isMarkVisible(mark, markViewport) {
  if (mark.type === "line") return true;
  const above = mark.type === "text" ? TEXT_CULLING_MARGIN : 2;
  const below = mark.type === "text" ? TEXT_CULLING_MARGIN : mark.height + 2;
  return mark.y + below >= markViewport.y && mark.y - above <= markViewport.y + markViewport.height;
}

/** @param {CanvasRenderingContext2D} context2d @param {BoxMark} mark @param {Theme} theme */
function paintBox(context2d, { x, y, width, height, fill, stroke, thickness = 1, radius = 0, hatched }, theme) {
  context2d.beginPath();
  context2d.roundRect(x, y, width, height, Math.max(0, radius));
  if (fill) {
    context2d.fillStyle = theme.resolveColor(fill);
    context2d.fill();
  }
  if (stroke) {
    context2d.strokeStyle = theme.resolveColor(stroke);
    context2d.lineWidth = thickness * theme.lineWeight;
    context2d.stroke();
  }
  if (hatched) paintHatching(context2d, [{ x, y, width, height }], theme);
}

/** @param {CanvasRenderingContext2D} context2d @param {Rect[]} rects @param {Theme} theme */
function paintHatching(context2d, rects, theme) {
  context2d.beginPath();
  for (const { x, y, width, height } of rects) {
    for (let offset = 0.5; offset < 2; offset += 0.5) {
      const start = Math.max(0, offset - 1);
      const end = Math.min(1, offset);
      context2d.moveTo(x + start * width, y + end * height);
      context2d.lineTo(x + end * width, y + start * height);
    }
  }
  context2d.strokeStyle = theme.resolveColor("hatch");
  context2d.lineWidth = 0.8;
  context2d.stroke();
}

/** @param {CanvasRenderingContext2D} context2d @param {TextMark} mark @param {Theme} theme */
function paintText(
  context2d,
  { x, y, text, fill = "foreground", size = DEFAULT_FONT_SIZE, bold, align = "left", angle = 0, maxWidth },
  theme,
) {
  const fraction = maxWidth ? clampNumber(maxWidth / measureTextWidth(text, size, bold), 0.8, 1) : 1;
  if (maxWidth && fraction < 1) {
    const characters = [...text];
    while (characters.length > 1 && measureTextWidth(text, size * fraction, bold) > maxWidth + 1) {
      characters.pop();
      text = `${characters.join("")}…`;
    }
  }
  context2d.fillStyle = theme.resolveColor(fill);
  context2d.textAlign = align;
  context2d.translate(x, y);
  if (angle) context2d.rotate((angle * Math.PI) / 180);
  const fontScale = (size * fraction) / DEFAULT_FONT_SIZE;
  context2d.scale(fontScale, fontScale);
  context2d.fillText(text, 0, 0);
}

/** @param {CanvasRenderingContext2D} context2d @param {LineMark} mark @param {Theme} theme */
function paintLine(context2d, { points, stroke, thickness = 1, curved, dashed }, theme) {
  context2d.beginPath();
  context2d.moveTo(points[0], points[1]);
  if (curved) context2d.bezierCurveTo(points[2], points[3], points[4], points[5], points[6], points[7]);
  else for (let index = 2; index < points.length; index += 2) context2d.lineTo(points[index], points[index + 1]);
  context2d.strokeStyle = theme.resolveColor(stroke);
  context2d.lineWidth = thickness * theme.lineWeight;
  if (dashed) context2d.setLineDash([3, 4]);
  context2d.stroke();
  if (dashed) context2d.setLineDash([]);
}

/** @param {CanvasRenderingContext2D} context2d @param {ImageMark} mark */
function paintImage(context2d, { x, y, width, height, source }) {
  context2d.imageSmoothingEnabled = true;
  context2d.drawImage(source, x, y, width, height);
}

/**
 * @param {CanvasRenderingContext2D} context2d @param {RasterMark} mark @param {Rect} markViewport @param {Theme} theme
 */
function paintCells(context2d, mark, markViewport, theme) {
  const [width, height] = [mark.width / mark.values[0].length, mark.height / mark.values.length];
  /** @type {Rect[]} */
  const maskedRects = [];
  mark.values.forEach((values, row) => {
    const y = mark.y + row * height;
    if (y + height < markViewport.y || y > markViewport.y + markViewport.height) return;
    values.forEach((value, column) => {
      const x = mark.x + column * width;
      if (x + width < markViewport.x || x > markViewport.x + markViewport.width) return;
      context2d.fillStyle = theme.resolveColor(value === null ? "masked" : mapValueToColor(mark.scale, value));
      const gap = value === null ? 0 : 0.4;
      context2d.fillRect(x + gap, y + gap, width - 2 * gap, height - 2 * gap);
      if (value === null) maskedRects.push({ x, y, width, height });
    });
  });
  if (maskedRects.length) paintHatching(context2d, maskedRects, theme);
}

/**
 * Paint `mark` as an image, pooled if its cells outnumber its pixels.
 * @param {CanvasRenderingContext2D} context2d @param {RasterMark} mark @param {number} pixelRatio @param {Theme} theme
 */
function paintPixels(context2d, { x, y, width, height, values, scale }, pixelRatio, theme) {
  const [rowCount, columnCount] = [values.length, values[0].length];
  const pixelWidth = clampNumber(Math.floor(width * pixelRatio), 1, columnCount);
  const pixelHeight = clampNumber(Math.floor(height * pixelRatio), 1, rowCount);
  const palette = getPalette(scale.color, theme);
  const key = `${pixelWidth} ${pixelHeight} ${scale.limit} ${scale.isSqrt}`;
  let cached = imageCache.get(values);
  if (cached?.key !== key || cached.palette !== palette) {
    cached = { key, palette, image: createPixels(values, scale, pixelWidth, pixelHeight, palette) };
    if (Object.isFrozen(values)) imageCache.set(values, cached);
  }
  const { image } = cached;
  if (bufferContext.canvas.width !== pixelWidth || bufferContext.canvas.height !== pixelHeight) {
    Object.assign(bufferContext.canvas, { width: pixelWidth, height: pixelHeight });
  }
  bufferContext.putImageData(image, 0, 0);
  context2d.imageSmoothingEnabled = false;
  context2d.drawImage(bufferContext.canvas, x, y, width, height);
}
