// Detects that a text is not in English, from its script or its function words. It favors precision over recall.

/** @param {string} words */
const splitWords = (words) => new Set(words.split(" "));

/** Each script's most widely written language. Kana precedes Han, because Japanese has both. */
const PATTERNS_BY_LANGUAGE = {
  ja: /[\p{Script=Hiragana}\p{Script=Katakana}]/gu,
  ko: /\p{Script=Hangul}/gu,
  zh: /\p{Script=Han}/gu,
  ru: /\p{Script=Cyrillic}/gu,
  el: /\p{Script=Greek}{3,}/gu, // A single letter is usually mathematics.
  ar: /\p{Script=Arabic}/gu,
  he: /\p{Script=Hebrew}/gu,
  hi: /\p{Script=Devanagari}/gu,
  th: /\p{Script=Thai}/gu,
};

/** Frequent words that are not English words too. A final apostrophe marks an elision. */
const WORDS_BY_LANGUAGE = {
  es: splitWords(
    "¿ ¡ el la los las un una de del al en y que qué es está están por para con su sus mi se lo le más muy pero como " +
      "cómo dónde cuál hola gracias yo tú este esta gusta tengo soy estás hay",
  ),
  ca: splitWords(
    "el la els les un una de del dels al als en que què és està són amb seva meu es més molt però com quina hola " +
      "gràcies jo aquest aquesta això va hi l' d' s' m'",
  ),
  fr: splitWords(
    "le la les un une de des du au aux en et que qui est sont dans avec sur pas je il elle nous vous ce cette où " +
      "bonjour l' d' j' c' qu' n'",
  ),
  de: splitWords("der das den dem des ein eine einen und ist sind nicht ich sie wir mit auf für von zu im wie wo es"),
};
const ENGLISH_WORDS = splitWords(
  "the of and to is are was were in on it that this with for you we they he she at from by be have has what how means",
);
const MIN_SCRIPT_FRACTION = 0.2; // of the letters
const MIN_WORD_FRACTION = 0.2;
const MIN_DISTINCT_WORD_COUNT = 2;

/** A capitalized word in mid-sentence is omitted, as part of a name such as "Las Vegas". @param {string} text */
function listCommonWords(text) {
  return text
    .replaceAll("’", "'")
    .split(/[.?!:\n]/)
    .flatMap((sentence) => {
      const words = sentence.match(/[¿¡]|\p{L}+'?/gu) ?? [];
      return words.filter((word, index) => index === 0 || /[¿¡]/.test(words[index - 1]) || !/^\p{Lu}/u.test(word));
    })
    .map((word) => word.toLowerCase());
}

/**
 * Return the codes of the languages that fit `text` best. The list is empty for English, and when in doubt.
 * @param {string} text @returns {string[]}
 */
export function detectLanguages(text) {
  const letterCount = text.match(/\p{L}/gu)?.length ?? 0;
  const scriptEntry = Object.entries(PATTERNS_BY_LANGUAGE).find(
    ([, pattern]) => (text.match(pattern) ?? []).join("").length > MIN_SCRIPT_FRACTION * letterCount,
  );
  if (scriptEntry) return [scriptEntry[0]];
  const words = listCommonWords(text);
  const englishCount = words.filter((word) => ENGLISH_WORDS.has(word.replace("'", ""))).length;
  const scores = Object.entries(WORDS_BY_LANGUAGE).map(([language, knownWords]) => {
    const matches = words.filter((word) => knownWords.has(word));
    const isLikely =
      new Set(matches).size >= MIN_DISTINCT_WORD_COUNT &&
      matches.length >= MIN_WORD_FRACTION * words.length &&
      matches.length > 3 * englishCount;
    return { language, score: isLikely ? matches.length : 0 };
  });
  const maxScore = Math.max(1, ...scores.map(({ score }) => score));
  return scores.filter(({ score }) => score === maxScore).map(({ language }) => language);
}
