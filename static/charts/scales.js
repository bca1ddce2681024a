// Color scales. The domain of a scale is computed from the displayed values.

/**
 * A CSS variable name without its dashes, or [name, fraction] to mix that color with `--surface`.
 * @typedef {string | [string, number]} Color
 */

/**
 * Without `color`, the scale diverges around 0. `isClipped` means that some magnitudes exceed `limit`. With `isSqrt`,
 * intensity is sqrt(|value| / limit), which keeps small values visible. `isRelative` is for the legend of several
 * rasters with different limits, and shows only the signs.
 * @typedef {{limit: number, color?: string, isClipped?: boolean, isSqrt?: boolean, isRelative?: boolean}} ColorScale
 */

/** @type {ColorScale} */
export const ATTENTION_SCALE = { limit: 1, color: "attention", isSqrt: true };

const MAX_SAMPLE_COUNT = 20000;

/**
 * Return the `quantile` of the nonzero magnitudes as the limit, or their maximum if that is at most twice as large.
 * Outlier dimensions, and often the first token's vector, are hundreds of times larger than the other values.
 * @param {(number | null)[][]} rows @param {number} quantile
 */
function computeRobustLimit(rows, quantile) {
  const magnitudes = [];
  const stride = Math.ceil((rows.length * (rows[0]?.length ?? 0)) / MAX_SAMPLE_COUNT) | 1;
  let [maxMagnitude, nonzeroCount] = [0, 0];
  for (const row of rows) {
    for (const value of row) {
      if (!value) continue;
      maxMagnitude = Math.max(maxMagnitude, Math.abs(value));
      if (nonzeroCount++ % stride === 0) magnitudes.push(Math.abs(value));
    }
  }
  const quantileValue = Float64Array.from(magnitudes).sort()[Math.floor((magnitudes.length - 1) * quantile)] ?? 0;
  const isClipped = maxMagnitude > 2 * quantileValue;
  return { limit: isClipped ? quantileValue : maxMagnitude, isClipped };
}

/** Create a scale for signed values. @param {(number | null)[][]} rows @returns {ColorScale} */
export function createDivergingScale(rows) {
  return computeRobustLimit(rows, 0.99);
}

/**
 * Create a scale for magnitudes.
 * @param {number[][]} rows @param {string} color @param {number} quantile @returns {ColorScale}
 */
export function createSequentialScale(rows, color, quantile = 0.99) {
  return { ...computeRobustLimit(rows, quantile), color };
}

/** @param {ColorScale} scale @param {number} value @returns {[string, number]} */
export function mapValueToColor({ limit, color, isSqrt }, value) {
  const fraction = limit ? Math.min(1, Math.abs(value) / limit) : 0;
  return [color ?? (value < 0 ? "negative" : "positive"), isSqrt ? Math.sqrt(fraction) : fraction];
}

/** Return 17 colors, evenly spaced over the domain of `scale`. @param {ColorScale} scale @returns {Color[]} */
export function sampleColorRamp(scale) {
  const low = scale.color ? 0 : -1;
  return Array.from({ length: 17 }, (_item, step) =>
    mapValueToColor(scale, (low + ((1 - low) * step) / 16) * scale.limit),
  );
}
