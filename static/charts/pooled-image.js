// Decodes the images of `POST /api/images` into raster marks.

/** @import { ResponseBody } from "../api/types.js" */
/** @import { RasterMark, Rect } from "./marks.js" */
/** @import { ColorScale } from "./scales.js" */
import { createRaster } from "./marks.js";

/** @typedef {ResponseBody<"POST /api/images">["images"][number]} PooledImage */

const MAX_BYTE = 127;

/** @type {WeakMap<PooledImage, number[][]>} */
const decodedImages = new WeakMap();

/**
 * Return the pixels of `image` as [rows][columns]. They are quantized and clipped to `image.limit`, so they are for
 * colors only. The result is cached, and must not be modified.
 * @param {PooledImage} image @returns {number[][]}
 */
export function decodeImage(image) {
  const cached = decodedImages.get(image);
  if (cached) return cached;
  const { data, rows, columns, limit } = image;
  const bytes = atob(data);
  const values = [];
  // Plain loops are several times faster than `Array.from` callbacks before the JIT compiler has optimized them.
  for (let row = 0; row < rows; row++) {
    const rowValues = new Array(columns).fill(NaN); // NaN selects the engine's representation for doubles.
    for (let column = 0; column < columns; column++) {
      const signedByte = (bytes.charCodeAt(row * columns + column) << 24) >> 24;
      rowValues[column] = (signedByte * limit) / MAX_BYTE;
    }
    values.push(rowValues);
  }
  Object.freeze(values); // The painter caches the pixels of frozen values.
  decodedImages.set(image, values);
  return values;
}

/** Return the diverging scale of `image`. @param {PooledImage} image @returns {ColorScale} */
export function createImageScale({ limit, peak }) {
  return { limit, isClipped: peak > limit };
}

/**
 * Create a raster of `image` that fills `rect`. `options.scale` replaces the diverging scale.
 * @param {Rect} rect @param {PooledImage} image @param {Partial<RasterMark>} options @returns {RasterMark}
 */
export function createImageRaster(rect, image, options = {}) {
  return createRaster(rect, decodeImage(image), createImageScale(image), options);
}
