// Fits a figure into a viewport, by scaling or with scrollbars. A scale is CSS pixels per figure unit.

/** @import { AvailableSize, Drawing, Figure } from "./marks.js" */

/** The height, in figure units, at which a figure is asked for its most compact drawing. */
export const MIN_FIGURE_HEIGHT = 64;
const TRIAL_HEIGHTS = [MIN_FIGURE_HEIGHT, 100, 130, 160, 200];
/** In figure units. At the nominal scales it gives 13 px on a projector and 6 pt on paper. */
const MIN_LEGIBLE_FONT_SIZE = 8.9;
export const SCROLLBAR_SIZE = 12;
const TOLERANCE = 0.5;
/** Each iteration reduces the scale by a factor between these. */
const [MIN_SHRINK_FACTOR, MAX_SHRINK_FACTOR] = [0.8, 0.98];
const MAX_ITERATIONS = 16;

/**
 * Draw `figure` at the largest scale, up to `maxScale`, at which it fits `size`. A smaller scale increases the
 * available size in figure units, so the figure reflows at each iteration.
 * @param {Figure} figure
 * @param {{width: number, height?: number}} size In CSS pixels. Without `height`, only the width is constrained.
 * @param {number} maxScale
 * @param {number} defaultHeight The available height in figure units, if `size` has none.
 * @returns {{drawing: Drawing, scale: number}}
 */
export function fitDrawing(figure, size, maxScale, defaultHeight) {
  let scale = maxScale;
  for (let iteration = 1; ; iteration++) {
    const [width, height] = [size.width / scale, (size.height ?? Infinity) / scale];
    const drawing = figure.drawFigure({ width, height: size.height ? height : defaultHeight, mustFit: true });
    const ratio = Math.min((width + TOLERANCE) / drawing.width, (height + TOLERANCE) / drawing.height);
    if (!(ratio < 1)) return { drawing, scale };
    if (iteration === MAX_ITERATIONS) return { drawing, scale: scale * ratio };
    scale *= Math.min(MAX_SHRINK_FACTOR, Math.max(MIN_SHRINK_FACTOR, Math.sqrt(ratio)));
  }
}

/**
 * Draw `figure` with a scrollbar on each axis that it exceeds.
 * @param {Figure} figure @param {AvailableSize} size In figure units, with no scrollbars.
 */
export function drawWithScrollbars(figure, size) {
  const drawInSize = (/** @type {AvailableSize} */ availableSize) => {
    const drawing = figure.drawFigure(availableSize);
    const scrollsY = Boolean(figure.fill) && drawing.height > availableSize.height + TOLERANCE;
    return { drawing, scrollsX: drawing.width > availableSize.width + TOLERANCE, scrollsY };
  };
  const result = drawInSize(size);
  if (!result.scrollsX && !result.scrollsY) return result;
  return drawInSize({
    ...size,
    width: size.width - (result.scrollsY ? SCROLLBAR_SIZE : 0),
    height: size.height - (result.scrollsX ? SCROLLBAR_SIZE : 0),
  });
}

/** @param {Drawing} drawing */
function isLegible({ marks }) {
  return marks.every((mark) => mark.type !== "text" || (mark.size ?? Infinity) >= MIN_LEGIBLE_FONT_SIZE);
}

/**
 * Return the smallest height at which `figure` fits `width`, and the scale that `width` permits. A figure that shrinks
 * its own text to fit gets the first trial height at which the text is legible, if there is one.
 * @param {Figure} figure @param {number} width @param {number} maxScale
 */
export function measureRequiredHeight(figure, width, maxScale) {
  let result;
  for (const trialHeight of TRIAL_HEIGHTS) {
    const { drawing, scale } = fitDrawing(figure, { width }, maxScale, trialHeight);
    const trialResult = { height: Math.ceil(drawing.height * scale), scale };
    if (isLegible(drawing)) return trialResult;
    result ??= trialResult;
  }
  return result ?? { height: 0, scale: maxScale };
}
