// The text of a scene's continuation, and what the model generates with and without the interventions.

/** @import { Experiment } from "../api/types.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { ViewContext } from "../panel/mount.js" */
import { watchJob } from "../api/cache.js";
import { catchApiError } from "../api/errors.js";
import { buildElement } from "../lib/dom.js";
import { _ } from "../lib/i18n.js";
import { getSamplingSettings } from "../state/generation.js";
import { removeInterventions } from "../state/interventions.js";

const BATCH_SIZE = 8;

/** @typedef {{ids: number[], isPending?: boolean, errorMessage?: string}} GeneratedIds */

/**
 * Return the first `count` ids that `experiment` generates after its input, as far as they are available. Requests use
 * fixed batches, so most steps are cache hits.
 * @param {ViewContext} context @param {Experiment} experiment @param {number} count @returns {GeneratedIds}
 */
function watchGeneration({ run, selection, model, signal, rerenderView }, experiment, count) {
  const maxTokenCount = model.max_tokens - (run.tokens.decoder.length - count);
  /** @type {number[]} */
  const ids = [];
  while (ids.length < count) {
    const body = {
      experiment: { ...experiment, continuation: [...ids] },
      max_tokens: Math.min(BATCH_SIZE, maxTokenCount - ids.length),
      ...getSamplingSettings(selection),
    };
    const { result, error } = watchJob("POST /api/generate", { body, signal }, rerenderView);
    if (!result) return error ? { ids, errorMessage: catchApiError(error)?.message } : { ids, isPending: true };
    ids.push(...result.tokens.map(({ id }) => id));
    if (result.ended) break;
  }
  return { ids: ids.slice(0, count) };
}

/** @param {ViewContext} context @param {string} name @param {GeneratedIds} generated @returns {Promise<Child[]>} */
async function buildTextRow({ experiment, fetchForExperiment }, name, { ids, isPending, errorMessage }) {
  const fields = { experiment: { ...removeInterventions(experiment), continuation: ids } };
  const text = ids.length ? (await fetchForExperiment("POST /api/decode", fields)).text.trim() : "";
  return [
    buildElement("dt", {}, name),
    buildElement("dd", { dir: "auto", "aria-busy": isPending }, errorMessage ?? (isPending ? `${text}…` : text)),
  ];
}

/**
 * The continuation may have been picked by hand or generated under other interventions, so it is attributed to a model
 * only if that model generates the same ids.
 * @param {ViewContext} context @returns {Promise<Child>}
 */
export async function buildGeneratedText(context) {
  const { run, experiment } = context;
  const ids = experiment.continuation;
  if (!ids?.length) return null;
  /** @type {[string, GeneratedIds][]} */
  const modelRows = run.changed
    ? [
        [_("Written, with changes"), watchGeneration(context, experiment, ids.length)],
        [_("Baseline (no changes)"), watchGeneration(context, removeInterventions(experiment), ids.length)],
      ]
    : [];
  const isAttributed = modelRows.some(([, row]) => row.isPending || row.ids.join() === ids.join());
  /** @type {typeof modelRows} */
  const rows = isAttributed ? modelRows : [[run.changed ? _("On screen") : _("Written so far"), { ids }], ...modelRows];
  const children = await Promise.all(rows.map(([name, row]) => buildTextRow(context, name, row)));
  return buildElement("dl", { class: "generated-text" }, children.flat());
}
