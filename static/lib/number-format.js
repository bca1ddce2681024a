// Locale-aware number formatting.

import { _, locale } from "./i18n.js";

/** @param {Intl.NumberFormatOptions} options @returns {(value: number) => string} */
function createFormatter(options) {
  const { format } = new Intl.NumberFormat(locale, options);
  return (value) => format(value || 0).replace("-", "−"); // `|| 0` converts −0 to 0.
}

const formatSignificant = createFormatter({ maximumSignificantDigits: 3 });
const formatScientific = createFormatter({ notation: "scientific", maximumSignificantDigits: 2 });
const formatFourDecimals = createFormatter({ maximumFractionDigits: 4 });
const formatDecimalPercent = createFormatter({ style: "percent", minimumFractionDigits: 1, maximumFractionDigits: 1 });

export const formatInteger = createFormatter({ maximumFractionDigits: 0 });
export const formatFixed = createFormatter({ minimumFractionDigits: 3, maximumFractionDigits: 3 });
export const formatSigned = createFormatter({
  minimumFractionDigits: 2,
  maximumFractionDigits: 2,
  signDisplay: "exceptZero",
});
export const formatCompact = createFormatter({ notation: "compact", maximumSignificantDigits: 3 });
export const formatRoundedPercent = createFormatter({ style: "percent" });

/**
 * Format `value` with three significant digits, or as an integer from 1,000. Only zero is formatted as "0".
 * @param {number} value
 */
export function formatNumber(value) {
  const magnitude = Math.abs(value);
  if (magnitude > 0 && magnitude < 1e-4) return formatScientific(value).replace("E", "e");
  return magnitude >= 1000 ? formatInteger(value) : formatSignificant(value);
}

/** Format `value` with four decimals, or with `formatNumber` below 0.001. @param {number} value */
export function formatPrecise(value) {
  return Math.abs(value) < 0.001 ? formatNumber(value) : formatFourDecimals(value);
}

/** @param {number} value */
export function formatPercent(value) {
  return value > 0 && value < 0.0005 ? `<${formatDecimalPercent(0.001)}` : formatDecimalPercent(value);
}

/** @param {number} bytes */
export function formatMegabytes(bytes) {
  return _("{size} MB", { size: formatInteger(bytes / 1e6) });
}

/** @param {number[]} sizes */
export function formatShape(sizes) {
  return sizes.join("\u00a0×\u00a0");
}

const scaleWordFormatter = new Intl.NumberFormat(locale, {
  notation: "compact",
  compactDisplay: "long",
  maximumSignificantDigits: 3,
});

/**
 * Format `value` with scale words, or in scientific notation from 10¹⁵. Abbreviations are ambiguous: "B" is 10⁹ in
 * English and 10¹² in Spanish and Catalan.
 * @param {number} value
 */
export function formatLargeNumber(value) {
  if (value < 1e6) return formatInteger(value);
  if (value < 1e15) return scaleWordFormatter.format(value);
  const [mantissa, exponent] = value.toExponential(2).split("e+");
  return `${formatNumber(Number(mantissa))}\u00a0×\u00a010${[...exponent].map((digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[Number(digit)]).join("")}`;
}
