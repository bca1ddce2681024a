// Helpers for numbers, arrays and records.

/** @param {unknown} value @returns {value is Record<string, any>} */
export function isRecord(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Return undefined if `text` is not JSON. @param {string} text @returns {unknown} */
export function parseJson(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/**
 * Return `key` if it is an own key of `options`, or else `defaultKey`.
 * @template {string} K
 * @param {Record<K, unknown>} options
 * @param {unknown} key
 * @param {NoInfer<K>} defaultKey
 * @returns {K}
 */
export function resolveKey(options, key, defaultKey) {
  return typeof key === "string" && Object.hasOwn(options, key) ? /** @type {K} */ (key) : defaultKey;
}

/** Return [0, 1, …, count − 1]. @param {number} count */
export function createRange(count) {
  return Array.from({ length: count }, (_item, index) => index);
}

/**
 * Return the indices of the `count` largest `values`, in descending order of value.
 * @param {number[]} values @param {number} count
 */
export function findTopIndices(values, count) {
  return createRange(values.length)
    .sort((a, b) => values[b] - values[a])
    .slice(0, count);
}

/** @param {number} value @param {number} min @param {number} max */
export function clampNumber(value, min, max) {
  return Math.max(min, Math.min(max, value));
}

/** @param {number[]} values */
export function sumValues(values) {
  return values.reduce((sum, value) => sum + value, 0);
}
