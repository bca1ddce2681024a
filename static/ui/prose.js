// Renders lesson and glossary prose: substitutes live values, and makes glossary terms and `try` links interactive.

/** @import { Child } from "../lib/dom.js" */
import { buildElement } from "../lib/dom.js";

/** Matches the position before a sentence's final punctuation. */
const SENTENCE_END_PATTERN = /(?=[.!?](?:\s|$)|[。！？])/;

/**
 * Builds the element of a `term` or `try` link. Without a builder, the link is rendered as text.
 * @typedef {(name: string, label: Child[]) => Child} LinkBuilder
 */
/**
 * `outdatedNames` are the values of a run that is no longer on screen, and `outdatedNote` names that run.
 * @typedef {{texts?: Map<string, string | undefined>, outdatedNames?: string[], outdatedNote?: string,
 *   buildTermLink?: LinkBuilder, buildTryLink?: LinkBuilder}} ProseOptions
 */

/** @param {string} text @param {Map<string, string | undefined>} [texts] @returns {Child[]} */
function substituteValues(text, texts) {
  return text.split(/(\{\w+\})/).map((part, index) => {
    const name = part.slice(1, -1);
    if (index % 2 === 0 || !texts?.has(name)) return part;
    const value = texts.get(name);
    return buildElement("span", { class: value === undefined ? "live-value missing" : "live-value" }, value ?? "?");
  });
}

/**
 * A sentence that quotes an outdated value ends by naming the run that it describes.
 * @param {string} text @param {ProseOptions} options @returns {Child[]}
 */
function buildSentences(text, { texts, outdatedNames = [], outdatedNote }) {
  return text.split(SENTENCE_END_PATTERN).flatMap((sentence) => {
    const isOutdated = outdatedNames.some((name) => sentence.includes(`{${name}}`));
    const qualifier = isOutdated && buildElement("span", { class: "qualifier" }, " ", outdatedNote);
    return [...substituteValues(sentence, texts), qualifier];
  });
}

/** @param {Child[]} nodes @param {ProseOptions} options @returns {Child[]} */
export function buildProse(nodes, options = {}) {
  return nodes.flatMap((node) => {
    if (!node || typeof node === "string") return buildSentences(node || "", options);
    const children = buildProse(node.children, options);
    if (node.tag !== "term" && node.tag !== "try") return buildElement(node.tag, node.props, children);
    const buildLink = node.tag === "term" ? options.buildTermLink : options.buildTryLink;
    return buildLink?.(node.props.name, children) ?? buildElement("span", { class: node.tag }, children);
  });
}
