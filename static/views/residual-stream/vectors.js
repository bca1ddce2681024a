// Fetches the vectors of the residual stream figure.

/** @import { PooledImage } from "../../charts/pooled-image.js" */
/** @import { ColorScale } from "../../charts/scales.js" */
/** @import { ViewContext } from "../../panel/mount.js" */

/**
 * `images` maps a column's name to the tensor after it. Without `sharedScale`, each image has its own scale.
 * @typedef {{images: Map<string, PooledImage>, sharedScale: ColorScale | null}} StreamVectors
 */

/** @param {ViewContext} context @param {boolean} difference @returns {Promise<StreamVectors>} */
export async function fetchVectors({ fetchForExperiment }, difference) {
  const { images, shared_limit: limit } = await fetchForExperiment("POST /api/streams", { difference });
  const isClipped = Object.values(images).some((image) => image.peak > image.limit);
  return {
    images: new Map(Object.entries(images)),
    sharedScale: limit === null ? null : { limit, isClipped, isSqrt: true },
  };
}
