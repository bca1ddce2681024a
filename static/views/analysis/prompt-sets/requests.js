// Fetches the pairs that `selection.prompts` describes.

/** @import { PromptMetric, PromptPair, PromptSetRequest, Token } from "../../../api/types.js" */
import { fetchCached, fetchJobResult } from "../../../api/cache.js";
import { isRecord, resolveKey } from "../../../lib/collections.js";
import { _, formatList, ngettext } from "../../../lib/i18n.js";
import { formatToken } from "../../../lib/text-format.js";

/**
 * `choice` is a bundled set, "template" or "table". The user's `template` and `table` are retained while another set is
 * chosen. `metric` applies only to those two, and `pairCount` to all but the table.
 * @typedef {{choice?: string, template?: NonNullable<PromptSetRequest["template"]>, table?: string,
 *   metric?: PromptMetric, pairCount?: number}} PromptOptions
 */

/**
 * `metricLabel` is a noun phrase. `answers` has the token of each id in `pairs`.
 * @typedef {{pairs: PromptPair[], heldOutPairs: PromptPair[], metric: PromptMetric, answers: Map<number, Token>,
 *   title: string, metricLabel: string}} PromptSet
 */

const MAX_LISTED_ANSWERS = 3;

/** @type {Record<string, string>} */
export const SET_LABELS = {
  ioi: _("Indirect object"),
  greater_than: _("Greater than"),
  capitals: _("Capital cities"),
  induction: _("Induction"),
  template: _("Your template"),
  table: _("Your table"),
};

export const METRIC_LABELS = {
  logit_difference: _("the logit difference"),
  probability_difference: _("the probability difference"),
};

/** @param {string | undefined} choice @returns {choice is "template" | "table"} */
export function isCustomChoice(choice) {
  return choice === "template" || choice === "table";
}

/**
 * Return the sets that the model can use, and `prompts` with one of them as its `choice`, if there is any.
 * @param {string} modelId @param {unknown} prompts @param {AbortSignal} [signal]
 * @returns {Promise<{choices: string[], options: PromptOptions}>}
 */
export async function resolveChoice(modelId, prompts, signal) {
  const options = /** @type {PromptOptions} */ (isRecord(prompts) ? prompts : {});
  const { presets } = await fetchCached("POST /api/prompt-set/presets", { body: { model: modelId }, signal });
  const choices = [...presets, ...(options.template ? ["template"] : []), ...(options.table ? ["table"] : [])];
  return { choices, options: { ...options, choice: choices.find((item) => item === options.choice) ?? choices[0] } };
}

/**
 * `prompts` is the value of `selection.prompts`.
 * @param {string} modelId @param {unknown} prompts @param {AbortSignal} [signal]
 */
export async function fetchPromptSet(modelId, prompts, signal) {
  return fetchChosenSet(modelId, (await resolveChoice(modelId, prompts, signal)).options, signal);
}

/**
 * @param {string} modelId @param {PromptOptions} options @param {AbortSignal} [signal] @returns {Promise<PromptSet>}
 */
export async function fetchChosenSet(modelId, { choice = "", template, table, metric, pairCount }, signal) {
  const source = choice === "template" ? { template } : choice === "table" ? { table } : { preset: choice };
  const body = { model: modelId, ...source, pair_count: choice === "table" ? undefined : pairCount };
  const result = await fetchJobResult("POST /api/prompt-set", { body, signal });
  const setMetric = isCustomChoice(choice) ? resolveKey(METRIC_LABELS, metric, result.metric) : result.metric;
  return {
    pairs: result.pairs,
    heldOutPairs: result.held_out_pairs,
    metric: setMetric,
    answers: new Map(result.answers.map((token) => [token.id, token])),
    title: ngettext("{name}, {count} pair", "{name}, {count} pairs", result.pairs.length, { name: SET_LABELS[choice] }),
    metricLabel: METRIC_LABELS[setMetric],
  };
}

/** List one side's answers, or only the first and the last of many. @param {PromptSet} promptSet @param {number[]} ids */
export function formatAnswers({ answers }, ids) {
  const labels = ids.map((id) => formatToken(answers.get(id) ?? { text: "" }));
  return labels.length > MAX_LISTED_ANSWERS ? `${labels[0]} … ${labels.at(-1)}` : formatList(labels) || "–";
}
