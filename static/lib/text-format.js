// Formatting of tokens and labels.

import { _, locale } from "./i18n.js";

/** @param {string} text */
export function capitalizeText(text) {
  return text.charAt(0).toLocaleUpperCase(locale) + text.slice(1);
}

/** @type {Record<string, string>} */
const WHITESPACE_SYMBOLS = { " ": "·", "\n": "↵", "\r": "␍", "\t": "⇥", "\u00a0": "⍽" };

const RIGHT_TO_LEFT_PATTERN = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/;

/**
 * Format a token with visible replacements for whitespace and control characters. A classifier's label is unchanged,
 * except that its short form replaces it.
 * @param {{text: string, is_label?: boolean, short_text?: string}} token
 */
export function formatToken({ text, is_label: isLabel, short_text: shortText }) {
  if (isLabel && text.trim()) return shortText || text;
  const formatCodePoint = (/** @type {string} */ character) =>
    character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
  // The spaces inside a byte marker such as ‹E7 8C› are not part of the token.
  const visibleText = text.replace(/‹[0-9A-F ]+›|[\p{Z}\p{Cc}\p{Cf}]/gu, (match) =>
    match.startsWith("‹") ? match : (WHITESPACE_SYMBOLS[match] ?? `‹U+${formatCodePoint(match)}›`),
  );
  // U+200E (left-to-right mark) prevents a right-to-left character from mirroring the marker.
  return (RIGHT_TO_LEFT_PATTERN.test(visibleText) ? visibleText.replace("‹", "\u200e‹") : visibleText) || "∅";
}

/**
 * Quote a token for use in a sentence. Right-to-left text is wrapped in a bidirectional isolate.
 * @param {{text: string}} token
 */
export function quoteToken(token) {
  const text = formatToken(token);
  return _("“{token}”", { token: RIGHT_TO_LEFT_PATTERN.test(text) ? `\u2066${text}\u2069` : text });
}

/** Return the characters of which `token` holds only some bytes, as in `猫‹1/3›`. @param {{text: string}} token */
export function findSplitCharacters({ text }) {
  const matches = text.matchAll(/(.)‹[1-4]\/([2-4])›/gu);
  return Array.from(matches, ([, character, partCount]) => ({ character, partCount: Number(partCount) }));
}

/** Return a sentence that explains `token` if it holds part of a character. @param {{text: string}} token */
export function describeByteToken(token) {
  if (!findSplitCharacters(token).length && !/‹[0-9A-F]{2}( [0-9A-F]{2})*›/.test(token.text)) return "";
  return _("A token with ‹ › holds only some of the bytes of a character.");
}

const MAX_UNABRIDGED_LENGTH = 36;
/** The words and spaces that remain at each end of a shortened excerpt. */
const EDGE_SEGMENT_COUNT = 5;

/**
 * Return `text` if it is short. Otherwise return the words in which it differs from `reference`, with one word of
 * context on each side, and shorten the middle of a long difference.
 * @param {string} text @param {string} reference
 */
export function excerptDifference(text, reference) {
  if (text.length <= MAX_UNABRIDGED_LENGTH) return text;
  const segmenter = new Intl.Segmenter(locale, { granularity: "word" });
  const [segments, referenceSegments] = [text, reference].map((value) =>
    Array.from(segmenter.segment(value), ({ segment }) => segment),
  );
  const shift = referenceSegments.length - segments.length;
  const first = segments.findIndex((segment, index) => segment !== referenceSegments[index]);
  const last = segments.findLastIndex((segment, index) => segment !== referenceSegments[index + shift]);
  // A space is a segment, so two segments are one word of context.
  const start = Math.max(0, (first < 0 ? segments.length : first) - 2);
  const stop = Math.max(start + 2, last) + 3;
  const excerpt = segments.slice(start, stop);
  const omittedCount = excerpt.length - 2 * EDGE_SEGMENT_COUNT;
  if (omittedCount > 1) excerpt.splice(EDGE_SEGMENT_COUNT, omittedCount, " … ");
  return `${start > 0 ? "…" : ""}${excerpt.join("").trim()}${stop < segments.length ? "…" : ""}`;
}
