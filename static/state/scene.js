// A scene is an experiment and a selection. It fetches the experiment's run and notifies its views. It does not access
// the URL.

/** @import { ApiError } from "../api/errors.js" */
/** @import { Experiment, ModelDetails, RunResponse, StackName } from "../api/types.js" */
/** @import { SceneSelection, SceneState, Snapshot } from "./types.js" */
import { fetchCached } from "../api/cache.js";
import { catchApiError } from "../api/errors.js";
import { modelRevisions } from "../api/revisions.js";
import { createSignalSource, sleep } from "../lib/async.js";
import { _ } from "../lib/i18n.js";
import { isPooled } from "./output-head.js";
import { OMITTED_MEDIA } from "./private-media.js";
import { fetchScreen } from "./screen.js";
import { findSublayer, listStacks, parseSublayerName } from "./sublayers.js";

const TYPING_DEBOUNCE_MS = 120;
/** An update that corrects the state. It adds no history entry. */
export const REPLACE_GESTURE = "replace";

/**
 * Consecutive updates with the same `gesture` form one undo step. The gesture "typing" is also debounced.
 * @typedef {{gesture?: string}} UpdateOptions
 */

/**
 * Dispatches "change" when `state` changes, "snapshot" when `snapshot` changes, and "status" when any field changes.
 */
export class Scene extends EventTarget {
  /**
   * The last state that ran successfully. It is retained while a newer state is pending or has failed.
   * @type {Snapshot | undefined}
   */
  snapshot;
  /** The error from running `state`. @type {ApiError | null} */
  error = null;
  /** A message that the next state change clears. */
  notice = "";
  /** The gesture of the last update. @type {string | undefined} */
  gesture;
  /** Whether the run of `state` is pending. */
  isRunning = false;
  /** Resolves when the latest run has succeeded, failed or been superseded. */
  pendingRun = Promise.resolve();
  #renewSignal = createSignalSource();
  #experimentJson = "";

  /** @param {SceneState} state @param {{showsStream?: boolean}} options */
  constructor(state, { showsStream = false } = {}) {
    super();
    /** Whether a residual stream view is shown, in which case each run's request also fetches that view's data. */
    this.showsStream = showsStream;
    this.state = state;
    this.replaceState(state);
  }

  /** @param {SceneState} state @param {UpdateOptions} options */
  replaceState(state, { gesture } = {}) {
    // The JSON round trip removes undefined fields, so `state` equals what a link stores.
    this.state = /** @type {SceneState} */ (JSON.parse(JSON.stringify(state)));
    this.gesture = gesture;
    this.notice = "";
    const experimentJson = JSON.stringify(this.state.experiment);
    if (experimentJson !== this.#experimentJson) this.pendingRun = this.#fetchRun();
    else if (this.snapshot) this.#publishSnapshot(this.snapshot.experiment, this.snapshot.model, this.snapshot.run);
    this.#experimentJson = experimentJson;
    this.#emitEvents("change", "status");
  }

  /**
   * Merge `experiment` and `selection` into `state`. An undefined value removes its field. A change of the input
   * also removes the selection fields that refer to the previous input.
   * @param {Partial<Experiment>} experiment @param {SceneSelection} selection @param {UpdateOptions} [options]
   */
  updateState(experiment, selection = {}, options) {
    const { state } = this;
    const nextExperiment = { ...state.experiment, ...experiment };
    const removals = listStaleFields(state.experiment, nextExperiment).map((field) => [field, undefined]);
    this.replaceState(
      { experiment: nextExperiment, selection: { ...state.selection, ...Object.fromEntries(removals), ...selection } },
      options,
    );
  }

  /** @param {SceneSelection} selection @param {UpdateOptions} [options] */
  updateSelection(selection, options) {
    // With no stage open, the tool is the step of "Follow a token", so opening or closing one ends that.
    const endsRoute = "tool" in selection && !this.state.selection.station;
    this.updateState({}, endsRoute ? { ride: undefined, ...selection } : selection, options);
  }

  /** Deselect the token, sublayer and head. */
  clearSelection() {
    this.updateSelection({
      stack: undefined,
      position: undefined,
      station: undefined,
      head: undefined,
      key: undefined,
      cell: undefined,
      focus: undefined,
      ride: undefined,
    });
  }

  /**
   * Select `sublayerName` and optionally `head`. The selected position is kept if the stack is unchanged.
   * @param {string} sublayerName @param {number} [head]
   */
  selectSublayer(sublayerName, head) {
    const { stack } = parseSublayerName(sublayerName);
    const position = stack === this.snapshot?.stack ? this.state.selection.position : undefined;
    this.updateSelection({ stack, position, station: sublayerName, head, key: undefined, cell: undefined });
  }

  /** @param {string} notice */
  setNotice(notice) {
    this.notice = notice;
    this.#emitEvents("status");
  }

  /** Run the current experiment again, for example after its model is downloaded. */
  retryRun() {
    this.pendingRun = this.#fetchRun();
    this.#emitEvents("status");
  }

  /** Run the current experiment again if the files of the snapshot's model have changed since its run. */
  refreshOutdatedRun() {
    if (!this.isRunning && this.snapshot && modelRevisions.isOutdated(this.snapshot.run)) this.retryRun();
  }

  /**
   * Call `listener` on `event` until `signal` aborts.
   * @param {"change" | "snapshot" | "status"} event @param {() => void} listener @param {AbortSignal} [signal]
   */
  addListener(event, listener, signal) {
    this.addEventListener(event, listener, { signal });
  }

  async #fetchRun() {
    const signal = this.#renewSignal();
    const { experiment } = this.state;
    this.isRunning = true;
    try {
      if (this.gesture === "typing") await sleep(TYPING_DEBOUNCE_MS);
      if (experiment.media === OMITTED_MEDIA) return await this.#substituteSample(signal);
      const run = await (this.showsStream
        ? fetchScreen({ experiment, selection: this.state.selection }, signal)
        : fetchCached("POST /api/run", { body: experiment, signal }));
      const model = await fetchCached("GET /api/models/{id}", { params: { id: experiment.model }, signal });
      signal.throwIfAborted();
      if (modelRevisions.isOutdated(run)) return this.retryRun();
      this.error = null;
      // An experiment may name a hub model without its commit. Then only `run.model` has the full id.
      this.#publishSnapshot(
        experiment,
        model.id === experiment.model ? model : { ...model, id: experiment.model },
        run,
      );
    } catch (error) {
      const apiError = catchApiError(error);
      if (signal.aborted) return;
      this.error = apiError;
    }
    this.isRunning = false;
    this.#emitEvents("status");
  }

  /** Replace the file that a link omits with the model's first sample. @param {AbortSignal} signal */
  async #substituteSample(signal) {
    const { samples } = await fetchCached("GET /api/models/{id}", {
      params: { id: this.state.experiment.model },
      signal,
    });
    signal.throwIfAborted();
    this.updateState({ media: samples[0]?.name }, {}, { gesture: REPLACE_GESTURE });
    this.setNotice(_("A link cannot carry a picture or sound of your own, so this one shows a sample."));
    await this.pendingRun;
  }

  /** @param {Experiment} experiment @param {ModelDetails} model @param {RunResponse} run */
  #publishSnapshot(experiment, model, run) {
    this.snapshot = createSnapshot({ experiment, selection: this.state.selection }, model, run);
    this.#emitEvents("snapshot");
  }

  /** @param {string[]} events */
  #emitEvents(...events) {
    for (const event of events) this.dispatchEvent(new Event(event));
  }
}

/**
 * Whether two inputs have the same `text`, `media`, `language`, `target` and `chat`.
 * @param {Partial<Experiment>} first @param {Partial<Experiment>} second
 */
export function hasSamePrompt(first, second) {
  // In a text example, `language` is that of the page.
  const [firstKey, secondKey] = [first, second].map(({ text, media, language, target, chat }) =>
    JSON.stringify([text ?? "", media, media && language, target, chat && [chat.system, chat.history]]),
  );
  return firstKey === secondKey;
}

/**
 * Return the selection fields that are specific to the input of `previous`, if `next` has another input.
 * @param {Experiment} previous @param {Experiment} next
 */
function listStaleFields(previous, next) {
  const stepFields = ["token", "versus", "spokenWord"];
  if (!hasSamePrompt(previous, next)) return [...stepFields, "position", "key", "cell", "rewrite", "example", "merge"];
  return String(previous.continuation ?? "") === String(next.continuation ?? "") ? [] : stepFields;
}

/** Return `index` if it is an integer in [0, `count`). @param {unknown} index @param {number} count */
export function validateIndex(index, count) {
  return typeof index === "number" && Number.isInteger(index) && index >= 0 && index < count ? index : undefined;
}

/**
 * Remove the selected items that `run` lacks, so that views need no bounds checks.
 * @param {SceneState} state @param {ModelDetails} model @param {RunResponse} run @returns {Snapshot}
 */
function createSnapshot({ experiment, selection: requested }, model, run) {
  const stacks = listStacks(run);
  const outputStack = stacks[stacks.length - 1];
  const sublayer = findSublayer(run, requested.station);
  const sublayerName =
    sublayer?.name ??
    stacks.flatMap((name) => [`${name}.embed`, `${name}.out`]).find((name) => name === requested.station);
  const stack = sublayerName
    ? parseSublayerName(sublayerName).stack
    : (stacks.find((name) => name === requested.stack) ?? outputStack);
  const getDefaultPosition = (/** @type {StackName} */ name) =>
    (name === outputStack ? run.position : null) ?? (run.layouts[name] ? 0 : run.tokens[name].length - 1);
  const selectedPosition = validateIndex(requested.position, run.tokens[stack].length);
  const head = validateIndex(requested.head, sublayer?.thumbnails?.heads ?? 0);
  const key = validateIndex(requested.key, run.tokens[sublayer?.kind === "cross_attn" ? "encoder" : stack].length);
  const position = selectedPosition ?? getDefaultPosition(stack);
  const selection = { ...requested, stack, position: selectedPosition, station: sublayerName, head, key };
  const outputPosition = stack === outputStack && !isPooled(model) ? position : getDefaultPosition(outputStack);
  return { experiment, selection, model, run, stack, position, outputStack, outputPosition };
}
