// Evaluates a step's `figures`, which are values read from API responses, and checks its `claims` about them.

/** @import { Claim, StepScene, ValueQuery } from "../../api/types.js" */
/** @import { EndpointOptions } from "../../views/registry.js" */
import { fetchCached, fetchJobResult } from "../../api/cache.js";
import { catchApiError } from "../../api/errors.js";
import { _ } from "../../lib/i18n.js";
import {
  formatFixed,
  formatInteger,
  formatLargeNumber,
  formatNumber,
  formatPercent,
  formatPrecise,
  formatShape,
} from "../../lib/number-format.js";
import { loadRecording } from "../../state/lessons.js";
import { fetchPromptSet } from "../../views/analysis/prompt-sets/requests.js";
import { getEndpointOptions } from "../../views/registry.js";
import { findWordToken, resolveTokenReferences } from "./token-references.js";

/** The tolerance of the `~` relation, about the error of a float32 sum. */
const APPROXIMATE_TOLERANCE = 1e-4;

/** @type {Record<string, (value: any) => string>} */
const FORMATTERS = {
  number: formatNumber,
  whole: formatInteger,
  fixed: formatFixed,
  precise: formatPrecise,
  percent: formatPercent,
  shape: formatShape,
  compact: formatLargeNumber,
};

/** `sum` supports claims such as a row summing to 1. @type {Record<string, (list: number[]) => number>} */
const AGGREGATES = {
  count: (list) => list.length,
  largest: (list) => list.reduce((a, b) => Math.max(a, b), -Infinity),
  smallest: (list) => list.reduce((a, b) => Math.min(a, b), Infinity),
  sum: (list) => list.reduce((a, b) => a + b, 0),
};

/** Whether the value of `query` can depend on the text or the interventions. @param {ValueQuery} query */
export function readsExperiment({ ask: endpointName }) {
  const { input = "experiment" } = getEndpointOptions(/** @type {any} */ (`POST /api/${endpointName}`));
  return input === "experiment" && !["model", "recording"].includes(endpointName);
}

/** @param {EndpointOptions["input"]} input @param {ValueQuery["fields"]} fields @param {ValueQuery["run"]} experiment */
async function buildRequestBody(input, fields, experiment) {
  if (input === "none") return fields;
  if (input === "pairs") {
    const { prompts, ...otherFields } = fields;
    const { pairs, metric } = await fetchPromptSet(experiment.model, prompts);
    return { model: experiment.model, pairs, metric, ...otherFields };
  }
  const inputFields = input === "model" ? { model: experiment.model } : { experiment };
  return { ...inputFields, ...(await resolveTokenReferences(fields, experiment)) };
}

/**
 * Send the request that `query` describes. Lesson files name the endpoint, so the response is untyped.
 * @param {ValueQuery} query @returns {Promise<any>}
 */
async function fetchQueryResponse({ ask: endpointName, fields, run: experiment }) {
  if (endpointName === "run") return fetchCached("POST /api/run", { body: experiment });
  if (endpointName === "model") return fetchCached("GET /api/models/{id}", { params: { id: experiment.model } });
  if (endpointName === "merges")
    return fetchCached("POST /api/merges", {
      body: { model: experiment.model, text: experiment.text ?? "", chat: experiment.chat },
    });
  if (endpointName === "recording") return loadRecording(/** @type {string | undefined} */ (fields.language));
  const endpoint = /** @type {any} */ (`POST /api/${endpointName}`);
  const { isJob, input = "experiment" } = getEndpointOptions(endpoint);
  const body = await buildRequestBody(input, fields, experiment);
  return isJob ? fetchJobResult(endpoint, { body }) : fetchCached(endpoint, { body });
}

/** Prepare one label or word for comparison: remove case, whitespace and split-character markers. @param {string} text */
function normalizeText(text) {
  return text
    .replace(/^.*‹(\d)\/(?!\1)\d›$/su, "")
    .replace(/‹\d\/\d›|\s/g, "")
    .toLowerCase();
}

/**
 * Apply one path segment to `value`: a key, an index, a key of `AGGREGATES`, `field=value` or `@word`.
 * @param {any} value @param {string} segment @param {ValueQuery} query
 */
async function applyPathSegment(value, segment, { run }) {
  if (!Array.isArray(value)) return value != null && Object.hasOwn(value, segment) ? value[segment] : undefined;
  if (Object.hasOwn(AGGREGATES, segment)) return AGGREGATES[segment](value);
  if (segment.startsWith("@")) return value[(await findWordToken(run, segment.slice(1)))?.position ?? -1];
  const [field, expected] = segment.split("=");
  if (expected !== undefined)
    return value.find(
      (item) =>
        normalizeText(String(field.split(".").reduce((inner, key) => inner?.[key], item))) === normalizeText(expected),
    );
  return /^-?\d+$/.test(segment) ? value.at(Number(segment)) : undefined;
}

/** @param {ValueQuery} query */
async function readValue(query) {
  let value = await fetchQueryResponse(query);
  for (const segment of query.read.split("/")) value = await applyPathSegment(value, segment, query);
  return value;
}

/** @param {any} value @param {string} style @returns {string | undefined} */
function formatValue(value, style = "number") {
  if (typeof value === "number" && style !== "shape") return FORMATTERS[style](value);
  if (Array.isArray(value)) return style === "shape" ? formatShape(value) : undefined;
  const text = typeof value === "string" ? value : (value?.short_text ?? value?.text);
  return typeof text === "string" ? _("“{token}”", { token: text.trim() || text }) : undefined;
}

/** @param {Claim} claim @param {Record<string, any>} values */
function isClaimTrue({ left, relation, right, factor }, values) {
  const [leftValue, rightValue] = [values[left], right ? values[right] : 1].map((value) =>
    Array.isArray(value) ? formatShape(value) : (value?.text ?? value),
  );
  if (typeof leftValue === "string" && typeof rightValue === "string") {
    return relation === "in"
      ? rightValue
          .split(/[,，、]/)
          .map(normalizeText)
          .includes(normalizeText(leftValue))
      : relation === (normalizeText(leftValue) === normalizeText(rightValue) ? "==" : "!=");
  }
  if (![leftValue, rightValue].every((value) => ["number", "boolean"].includes(typeof value))) return false;
  const difference = leftValue - factor * rightValue;
  return Boolean(
    {
      "==": difference === 0,
      "!=": difference !== 0,
      "<": difference < 0,
      ">": difference > 0,
      "~": Math.abs(difference) < APPROXIMATE_TOLERANCE,
      in: false, // Applies only to strings.
    }[relation],
  );
}

/**
 * `texts` are the formatted values by name. `errorMessages` describe unreadable values and false claims.
 * @typedef {{texts: Map<string, string | undefined>, errorMessages: string[]}} LiveValues
 */

/** @param {StepScene | null} stepScene @param {Record<string, any>} constants @returns {Promise<LiveValues>} */
export async function evaluateLiveValues(stepScene, constants) {
  const values = { ...constants };
  const texts = new Map(Object.entries(constants).map(([name, value]) => [name, formatValue(value)]));
  /** @type {Set<string>} */
  const errorMessages = new Set();
  const pendingReads = Object.entries(stepScene?.figures ?? {}).map(async ([name, query]) => {
    try {
      values[name] = await readValue(query);
      if (values[name] == null) errorMessages.add(_("The answer holds nothing at “{path}”.", { path: query.read }));
    } catch (error) {
      errorMessages.add(catchApiError(error)?.message ?? "");
    }
    texts.set(name, formatValue(values[name], query.style));
  });
  await Promise.all(pendingReads);
  for (const claim of stepScene?.claims.filter((item) => !isClaimTrue(item, values)) ?? []) {
    const operands = [claim.left, claim.right ?? []]
      .flat()
      .map((name) => `${name} = ${texts.get(name) ?? values[name] ?? "?"}`);
    errorMessages.add(
      _("This step claims {claim}, but this run gives {found}.", { claim: claim.text, found: operands }),
    );
  }
  return { texts, errorMessages: [...errorMessages] };
}
