// Converts the values of a raster to pixels.

/** @import { RasterMark } from "./marks.js" */
/** @import { Theme } from "./theme.js" */

/** A palette has this many intensities on each side of 0, so adjacent ones differ by at most 1 in a channel. */
const LEVEL_COUNT = 255;
const MASKED_INDEX = 2 * LEVEL_COUNT + 1;

/** Palettes by their four colors. @type {Map<string, Uint32Array>} */
const palettes = new Map();

/**
 * Return the RGBA pixels of the levels from −`LEVEL_COUNT` to `LEVEL_COUNT`, and then that of a masked cell.
 * @param {string | undefined} color @param {Theme} theme
 */
export function getPalette(color, theme) {
  const names = ["surface", "masked", color ?? "negative", color ?? "positive"];
  const key = names.map((name) => theme.resolveColor(name)).join();
  let palette = palettes.get(key);
  if (palette) return palette;
  const [surface, masked, negative, positive] = names.map((name) => theme.resolveRgb(name));
  const bytes = new Uint8ClampedArray(4 * (MASKED_INDEX + 1)).fill(255);
  for (let level = -LEVEL_COUNT; level <= LEVEL_COUNT; level++) {
    const rgb = level < 0 ? negative : positive;
    for (let channel = 0; channel < 3; channel++) {
      bytes[4 * (level + LEVEL_COUNT) + channel] =
        surface[channel] + ((rgb[channel] - surface[channel]) * Math.abs(level)) / LEVEL_COUNT;
    }
  }
  bytes.set(masked, 4 * MASKED_INDEX);
  palettes.set(key, (palette = new Uint32Array(bytes.buffer)));
  return palette;
}

/**
 * Max-pool `values` by absolute value, so that outliers stay visible. A pixel with only masked cells is null.
 * @param {RasterMark["values"]} values @param {number} width @param {number} height @returns {RasterMark["values"]}
 */
function poolValues(values, width, height) {
  const rowCount = values.length;
  const columnCount = values[0].length;
  if (rowCount === height && columnCount === width) return values;
  const pooled = Array.from({ length: height }, () => new Array(width).fill(null));
  for (let row = 0; row < rowCount; row++) {
    const source = values[row];
    const target = pooled[((row * height) / rowCount) | 0];
    for (let column = 0; column < columnCount; column++) {
      const value = source[column];
      const index = ((column * width) / columnCount) | 0;
      const extreme = target[index];
      if (value !== null && (extreme === null || value * value >= extreme * extreme)) target[index] = value;
    }
  }
  return pooled;
}

/**
 * Return an image with the colors of `mapValueToColor`. The loop is one palette lookup, because it often runs before the
 * JIT compiler has optimized it.
 * @param {RasterMark["values"]} values @param {RasterMark["scale"]} scale @param {number} width
 * @param {number} height @param {Uint32Array} palette
 */
export function createPixels(values, { limit, isSqrt }, width, height, palette) {
  const rows = poolValues(values, width, height);
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const factor = limit ? 1 / limit : 0;
  for (let row = 0, index = 0; row < height; row++) {
    const rowValues = rows[row];
    for (let column = 0; column < width; column++, index++) {
      const value = rowValues[column];
      if (value === null) {
        pixels[index] = palette[MASKED_INDEX];
        continue;
      }
      const fraction = (value < 0 ? -value : value) * factor;
      const level = fraction >= 1 ? LEVEL_COUNT : ((isSqrt ? Math.sqrt(fraction) : fraction) * LEVEL_COUNT + 0.5) | 0;
      pixels[index] = palette[value < 0 ? LEVEL_COUNT - level : LEVEL_COUNT + level];
    }
  }
  return image;
}
