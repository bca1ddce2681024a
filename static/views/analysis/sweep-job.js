// Runs a head or patching sweep. A long one starts with estimates, and replaces the largest with exact values.

/** @import { ExperimentFields, JobProgressLine, JobResult, RequestBody } from "../../api/types.js" */
/** @import { Child } from "../../lib/dom.js" */
/** @import { ViewContext } from "../../panel/mount.js" */
import { isAbortError } from "../../lib/async.js";
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { formatInteger } from "../../lib/number-format.js";
import { subscribeToJob } from "../../panel/job-progress.js";
import { buildButton, buildNote } from "../../ui/controls.js";
import { SINGLE_CLICK_PROPS } from "../../ui/double-click.js";

/** About half a minute on a laptop. More exact values take a click, so an abandoned tab leaves the server idle. */
const MAX_FLOPS_PER_REQUEST = 3e12;
const MAX_STORED_SWEEPS = 12;

/** @typedef {"POST /api/sweep" | "POST /api/patching"} SweepEndpoint */
/** `change` is `metric` minus the baseline's. @typedef {{metric: number, change: number, isEstimate: boolean}} SweepCell */

/** What the requests of one sweep have reported so far. */
class SweepState {
  /** By stage name. A null cell is undefined for these texts. @type {Map<string, (SweepCell | null)[]>} */
  rows = new Map();
  /** The `skip` field of the current request. @type {Record<string, number[]>} */
  skip = {};
  /** Whether the last request has ended after it gave estimates. */
  isPaused = false;
  /** @type {unknown} */
  result;
  /** @type {WeakSet<object>} */
  #mergedLines = new WeakSet();

  /** An exact value replaces an estimate, and is never replaced. @param {JobProgressLine<SweepEndpoint>} line */
  mergeLine(line) {
    if (this.#mergedLines.has(line)) return;
    this.#mergedLines.add(line);
    const { station, baseline, values, estimates } = line;
    const cells = values.map((value, index) => {
      const [cell = null, metric] = [this.rows.get(station)?.[index], value ?? estimates?.[index] ?? null];
      if (metric === null || (cell && !cell.isEstimate)) return cell;
      return { metric, change: metric - baseline, isEstimate: value === null };
    });
    this.rows.set(station, cells);
  }

  resumeRefinement() {
    const listExactIndices = (/** @type {(SweepCell | null)[]} */ cells) =>
      cells.flatMap((cell, index) => (cell && !cell.isEstimate ? [index] : []));
    this.skip = Object.fromEntries(this.rows.entries().map(([name, cells]) => [name, listExactIndices(cells)]));
    this.isPaused = false;
  }
}

/** Least recently used first. @type {Map<string, SweepState>} */
const states = new Map();

/** @param {string} key */
function acquireState(key) {
  const state = states.get(key) ?? new SweepState();
  states.delete(key);
  states.set(key, state);
  if (states.size > MAX_STORED_SWEEPS) states.delete([...states.keys()][0]);
  return state;
}

/**
 * `result` is defined, and `status` is false, once every cell is exact. A stage is missing from `rows` until it is
 * reported.
 * @template {SweepEndpoint} E
 * @param {ViewContext} context
 * @param {E} endpoint
 * @param {ExperimentFields<E>} fields
 * @returns {{rows: SweepState["rows"], result?: JobResult<E>, status: Child}}
 */
export function subscribeToSweep(context, endpoint, fields) {
  const { experiment, run, rerenderView } = context;
  const state = acquireState(JSON.stringify([endpoint, run.revision, { experiment, ...fields }]));
  /** @type {RequestBody<SweepEndpoint>["refinement"]} */
  const refinement = { max_flops: MAX_FLOPS_PER_REQUEST, skip: state.skip };
  const job = state.isPaused ? undefined : subscribeToJob(context, endpoint, { ...fields, refinement });
  job?.lines.forEach((line) => state.mergeLine(/** @type {JobProgressLine<SweepEndpoint>} */ (line)));
  state.result = job?.result ?? state.result;

  const { rows } = state;
  const cells = [...rows.values()].flat().filter((cell) => cell !== null);
  const exactCount = cells.filter(({ isEstimate }) => !isEstimate).length;
  if (exactCount === cells.length) {
    const status = job?.status ?? false;
    return { rows, result: status ? undefined : /** @type {JobResult<E>} */ (state.result), status };
  }
  if (job && (job.result || isAbortError(job.error))) {
    state.isPaused = true;
    job.discardJob();
  }
  const note = buildNote(
    _("{exact} of {total} values are exact. Those marked ≈ are estimates from the gradient, and can be far off.", {
      exact: formatInteger(exactCount),
      total: formatInteger(cells.length),
    }),
  );
  const resumeSweep = () => {
    state.resumeRefinement();
    rerenderView();
  };
  const control = state.isPaused ? buildButton(_("Compute more"), resumeSweep, SINGLE_CLICK_PROPS) : job?.status;
  return { rows, status: buildElement("div", { class: "row job-status" }, note, control) };
}
