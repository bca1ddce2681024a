// Resolves token references. Lessons refer to tokens by word, so that one scene works with texts in any language.

/** @import { Experiment, StackName } from "../../api/types.js" */
import { fetchCached } from "../../api/cache.js";
import { listLabels } from "../../state/output-head.js";
import { listStacks, parseSublayerName } from "../../state/sublayers.js";

const REQUEST_REFERENCE_FIELDS = ["position", "query", "key", "token", "index"];
/** A selection's `token` may be any word, which its view tokenizes. */
export const SELECTION_REFERENCE_FIELDS = ["position", "key", "cell"];
const VOCABULARY_TENSORS = ["logits", "probs"];

/**
 * Return the token at which `word` first ends, searching `preferredStack` first.
 * @param {Experiment} experiment @param {string} word @param {StackName} [preferredStack]
 */
export async function findWordToken(experiment, word, preferredStack = "decoder") {
  const locations = await fetchCached("POST /api/locate", { body: { experiment, word } });
  return locations[preferredStack] ?? locations.decoder ?? locations.encoder;
}

/**
 * Return the stack whose tokens index `axis` of the tensor `name`, or undefined if `axis` is not a token axis.
 * @param {string} name @param {number} axis @param {number} axisCount @returns {StackName | undefined}
 */
function getAxisStack(name, axis, axisCount) {
  const stack = name.startsWith("encoder.") ? "encoder" : "decoder";
  const keyStack = name.includes(".cross_attn.") ? "encoder" : stack;
  if (axis === axisCount - 1) return /\.(scores|mask|pattern|position_bias)$/.test(name) ? keyStack : undefined;
  if (axis === axisCount - 2) return /\.[kv]$/.test(name) ? keyStack : stack;
  return undefined;
}

/** Return the index of the label `word`, if the model has one. @param {Experiment} experiment @param {string} word */
async function findLabelIndex(experiment, word) {
  const model = await fetchCached("GET /api/models/{id}", { params: { id: experiment.model } });
  return listLabels(model).find(({ text }) => text === word)?.id;
}

/**
 * Return the id of the top prediction at `position` whose text is `word`.
 * @param {Experiment} experiment @param {number} position @param {string} word
 */
async function findPredictionId(experiment, position, word) {
  const { next: predictions } = await fetchCached("POST /api/next", { body: { experiment, position } });
  return predictions.find(({ text }) => text.trim() === word.trim())?.id;
}

/**
 * Return `index` with numbers for the words and negative positions on the token axes of the tensor `name`.
 * On the vocabulary axis of the logits and probabilities, a word names one of that row's top predictions.
 * @param {{name: string, index: any[]}} cell @param {Experiment} experiment
 */
async function resolveTensorIndex({ name, index }, experiment) {
  const { tokens } = await fetchCached("POST /api/run", { body: experiment });
  const resolvedIndex = [...index];
  for (const [axis, reference] of index.entries()) {
    const stack = getAxisStack(name, axis, index.length);
    const isWord = typeof reference === "string";
    if (stack && isWord) resolvedIndex[axis] = (await findWordToken(experiment, reference, stack))?.position;
    else if (stack && reference < 0) resolvedIndex[axis] += (tokens[stack] ?? tokens.encoder)?.length ?? 0;
    else if (isWord && VOCABULARY_TENSORS.includes(name))
      resolvedIndex[axis] = await findPredictionId(experiment, resolvedIndex[0], reference);
  }
  return resolvedIndex;
}

/** @param {any} value @returns {boolean} */
function isTensorElement(value) {
  return typeof value?.name === "string" && Array.isArray(value.index);
}

/**
 * Return `fields` with token references resolved to numbers. A negative position counts from the end.
 * @param {Record<string, any>} fields @param {Experiment} experiment @param {string[]} candidateNames
 */
export async function resolveTokenReferences(fields, experiment, candidateNames = REQUEST_REFERENCE_FIELDS) {
  const referenceNames = candidateNames.filter((name) => {
    if (name === "cell") return isTensorElement(fields.cell);
    if (name === "index") return isTensorElement(fields);
    return typeof fields[name] === "string" || fields[name] < 0;
  });
  if (!referenceNames.length) return fields;
  const run = await fetchCached("POST /api/run", { body: experiment });
  const sublayer = typeof fields.station === "string" ? parseSublayerName(fields.station) : undefined;
  const defaultStack = sublayer?.stack ?? fields.stack ?? listStacks(run).at(-1);
  const resolvedEntries = referenceNames.map(async (name) => {
    if (name === "index")
      return [name, await resolveTensorIndex({ name: fields.name, index: fields.index }, experiment)];
    if (name === "cell") {
      const index = await resolveTensorIndex(fields.cell, experiment);
      return [name, index.includes(undefined) ? undefined : { ...fields.cell, index }];
    }
    /** @type {StackName} */
    const stack = name === "key" && sublayer?.kind === "cross_attn" ? "encoder" : defaultStack;
    if (typeof fields[name] !== "string") return [name, (run.tokens[stack]?.length ?? 0) + fields[name]];
    const labelIndex = name === "token" ? await findLabelIndex(experiment, fields[name]) : null;
    return [
      name,
      labelIndex ?? (await findWordToken(experiment, fields[name], stack))?.[name === "token" ? "id" : "position"],
    ];
  });
  return { ...fields, ...Object.fromEntries(await Promise.all(resolvedEntries)) };
}
