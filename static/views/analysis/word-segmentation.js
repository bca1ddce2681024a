// Word boundaries in scripts without spaces, from the browser's dictionary. The engine has none.

const UNSPACED_START_PATTERN = /^[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;

/** @typedef {{start: number, text: string}} Word */

/** Omit each of `words` that continues a dictionary word. @param {Word[]} words */
function listWordStarts(words) {
  const segments = new Intl.Segmenter(undefined, { granularity: "word" }).segment(
    words.map(({ text }) => text).join(""),
  );
  let offset = 0;
  return words.flatMap(({ start, text }) => {
    const isContinuation = UNSPACED_START_PATTERN.test(text) && segments.containing(offset)?.index !== offset;
    offset += text.length;
    return isContinuation ? [] : [start];
  });
}

/**
 * Return the `word_starts` that join the engine's words into dictionary words, or undefined if none are joined.
 * @param {Record<string, Word[]>} wordsByStack
 */
export function findWordStarts(wordsByStack) {
  const entries = Object.entries(wordsByStack).flatMap(([stack, words]) => {
    const starts = listWordStarts(words);
    return starts.length < words.length ? [/** @type {const} */ ([stack, starts])] : [];
  });
  return entries.length ? Object.fromEntries(entries) : undefined;
}
