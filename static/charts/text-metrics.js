// Fonts, text measurement and line breaking for canvas text.

import { locale } from "../lib/i18n.js";

const measurementContext = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));

const MAX_CACHED_TEXT_COUNT = 10000;
/** The regular and the bold widths at `DEFAULT_FONT_SIZE`. @type {Map<string, number>[]} */
const textWidths = [new Map(), new Map()];

export const DEFAULT_FONT_SIZE = 13;
export const FONT_FAMILY = getComputedStyle(document.documentElement).getPropertyValue("--font-family");

/**
 * Select the font at `DEFAULT_FONT_SIZE`, with widths that scale linearly. Text of another size is scaled by a
 * transform, because the browser takes up to 10 ms to prepare each new font size.
 * @param {CanvasRenderingContext2D} context2d @param {boolean} bold
 */
export function selectFont(context2d, bold) {
  context2d.textRendering = "geometricPrecision";
  context2d.font = `${bold ? 650 : 400} ${DEFAULT_FONT_SIZE}px ${FONT_FAMILY}`;
}

/** Widths are cached, because each layout repeats most labels. @param {string} text @param {number} size @param {boolean} [bold] */
export function measureTextWidth(text, size = DEFAULT_FONT_SIZE, bold = false) {
  const widths = textWidths[Number(bold)];
  let width = widths.get(text);
  if (width === undefined) {
    if (widths.size > MAX_CACHED_TEXT_COUNT) widths.clear();
    selectFont(measurementContext, bold);
    widths.set(text, (width = measurementContext.measureText(text).width));
  }
  return (width * size) / DEFAULT_FONT_SIZE;
}

/**
 * Return the bold width of the widest of `labels`, capped at `maxWidth`.
 * @param {string[]} labels @param {number} maxWidth @param {number} [size]
 */
export function measureMaxWidth(labels, maxWidth, size) {
  return Math.min(
    maxWidth,
    Math.ceil(Math.max(0, ...[...new Set(labels)].map((text) => measureTextWidth(text, size, true)))),
  );
}

const wordSegmenter = new Intl.Segmenter(locale, { granularity: "word" });

/**
 * Split `text` at the word boundary that minimizes the wider line, so that labels are translated unbroken.
 * @param {string} text @returns {string[]}
 */
export function splitIntoTwoLines(text) {
  const measureLines = (/** @type {string[]} */ lines) => Math.max(...lines.map((line) => measureTextWidth(line)));
  return [...wordSegmenter.segment(text)]
    .filter(({ isWordLike }) => isWordLike)
    .map(({ index }) => [text.slice(0, index).trim(), text.slice(index)])
    .reduce((best, lines) => (measureLines(lines) < measureLines(best) ? lines : best), [text, ""]);
}

/**
 * Break `text` into lines no wider than `maxWidth`: between words, and within a word only if it is wider than a line.
 * @param {string} text @param {number} maxWidth @param {number} [size] @param {boolean} [bold] @returns {string[]}
 */
export function wrapText(text, maxWidth, size, bold) {
  const isTooWide = (/** @type {string} */ line) => measureTextWidth(line.trimEnd(), size, bold) > maxWidth;
  /** Punctuation stays with its word. @type {string[]} */
  const words = [];
  for (const { segment, isWordLike } of wordSegmenter.segment(text)) {
    const previous = words.at(-1) ?? " ";
    const startsWord = /\s$/.test(previous) ? segment.trim() : isWordLike && /[\p{L}，。、-]$/u.test(previous);
    words.push((startsWord ? "" : (words.pop() ?? "")) + segment);
  }
  const lines = [""];
  for (const piece of words.flatMap((word) => (isTooWide(word) ? [...word] : [word]))) {
    if (lines.at(-1) && isTooWide(lines.at(-1) + piece)) lines.push(piece);
    else lines[lines.length - 1] += piece;
  }
  return lines;
}
