// Runs a streaming job from a view, and rerenders the view as its progress lines arrive.

/** @import { ExperimentEndpoint, ExperimentFields, JobEndpoint, JobProgressLine, JobResult, RequestBody } from "../api/types.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { ViewContext } from "./mount.js" */
import { watchJob } from "../api/cache.js";
import { catchApiError } from "../api/errors.js";
import { buildElement } from "../lib/dom.js";
import { _ } from "../lib/i18n.js";
import { buildButton, buildNote } from "../ui/controls.js";

/** A render takes longer on a longer text, and may take its core from the server. */
const RENDER_DELAY_MS_PER_TOKEN = 0.4;

/** @typedef {{done?: number, total?: number}} JobProgress */

/**
 * `status` is a progress bar or an error message until `result` is available, and false afterward.
 * @template {JobEndpoint} E
 * @typedef {{lines: JobProgressLine<E>[], result?: JobResult<E>, error?: unknown, discardJob: () => void,
 *   status: Child}} JobState
 */

/**
 * Run the job at `endpoint` with the body `{experiment, ...fields}`.
 * @template {JobEndpoint & ExperimentEndpoint} E
 * @param {ViewContext} context @param {E} endpoint @param {ExperimentFields<E>} [fields] @returns {JobState<E>}
 */
export function subscribeToJob(context, endpoint, fields) {
  const body = /** @type {RequestBody<E>} */ ({ experiment: context.experiment, ...fields });
  return subscribeToRequest(context, endpoint, body);
}

/**
 * Run the job at `endpoint` with exactly `body`.
 * @template {JobEndpoint} E
 * @param {ViewContext} context @param {E} endpoint @param {RequestBody<E>} body @returns {JobState<E>}
 */
export function subscribeToRequest({ run, signal, rerenderView }, endpoint, body) {
  const renderDelayMs = RENDER_DELAY_MS_PER_TOKEN * Object.values(run.tokens).flat().length;
  // The first timer's render aborts `signal`, so the lines that arrive before it share that render.
  const scheduleRender = () => setTimeout(() => signal.aborted || rerenderView(), renderDelayMs);
  const { cancelJob, ...job } = watchJob(endpoint, { body, signal }, scheduleRender);
  const { lines, result, error, discardJob } = job;
  if (result) return { ...job, status: false };
  if (!error)
    return { ...job, status: buildProgressBar(/** @type {JobProgress | undefined} */ (lines.at(-1)), cancelJob) };
  const restartJob = () => {
    discardJob();
    rerenderView();
  };
  const message = buildNote(catchApiError(error)?.message ?? _("Cancelled."), "error");
  return {
    ...job,
    status: buildElement("div", { class: "row", role: "alert" }, message, buildButton(_("Start again"), restartJob)),
  };
}

/** @param {JobProgress | undefined} lastLine @param {() => void} onCancel */
function buildProgressBar(lastLine, onCancel) {
  const { done, total } = lastLine ?? { done: 0, total: 1 }; // A line without them makes the bar indeterminate.
  const bar = buildElement("progress", { max: total, value: done, "aria-label": _("Progress") });
  return buildElement("div", { class: "row job-progress", "aria-busy": true }, bar, buildButton(_("Cancel"), onCancel));
}
