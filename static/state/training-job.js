// The client-side state of a training job.

/** @import { RequestBody, TrainingConfig, TrainingEvaluation, TrainingLine, TrainingPlan, TrainingOutcome } from "../api/types.js" */
import { followBackgroundJob } from "../api/background-job.js";
import { fetchJson, streamJob } from "../api/client.js";
import { connection } from "../api/connection.js";
import { catchApiError } from "../api/errors.js";

/** Maps each sample corpus's language code to the language's native name. */
export const SAMPLE_LANGUAGES = { en: "English", es: "Español", ca: "Català", zh: "中文" };

/** Dispatches "change" after progress lines and state changes. On the server, the job outlives the page. */
export class TrainingJob extends EventTarget {
  isRunning = true;
  isStopping = false;
  errorMessage = "";
  /** @type {string | undefined} */
  modelId;
  /** @type {TrainingPlan | undefined} */
  plan;
  progress = { step: 0, seconds: 0, passes: 0 };
  /** @type {TrainingEvaluation[]} */
  evaluations = [];
  /** @type {TrainingOutcome | undefined} */
  result;
  /** The evaluation that the user selected, or null to follow the latest. @type {number | null} */
  #userSelectedIndex = null;
  #controller = new AbortController();
  #isChangeQueued = false;

  /** @param {TrainingConfig} config */
  constructor(config) {
    super();
    this.config = config;
  }

  /** The index of the evaluation with the lowest validation loss. */
  get bestIndex() {
    const losses = this.evaluations.map((evaluation) => evaluation.validation_loss);
    return losses.indexOf(Math.min(...losses));
  }

  /** The index of the displayed evaluation. */
  get selectedIndex() {
    return this.#userSelectedIndex ?? (this.isRunning ? this.evaluations.length - 1 : this.bestIndex);
  }

  /** @param {number} index */
  selectEvaluation(index) {
    this.#userSelectedIndex = this.isRunning && index === this.evaluations.length - 1 ? null : index;
    this.#dispatchChange();
  }

  /** @param {RequestBody<"POST /api/train">} body @param {{retryWhenBusy?: boolean}} options */
  runTraining(body, { retryWhenBusy } = {}) {
    // The key makes it safe to repeat a request whose response was lost.
    const params = { background: true, idempotency_key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
    const options = { params, body, signal: this.#controller.signal, retryWhenBusy };
    return this.#followJob(() =>
      this.modelId
        ? this.#streamProgress(this.modelId)
        : streamJob("POST /api/train", options, (line) => this.handleLine(line)),
    );
  }

  /** Receive the lines of the training `id` from the first. @param {string} id */
  rejoinTraining(id) {
    this.modelId = id;
    return this.#followJob(() => this.#streamProgress(id));
  }

  clearError() {
    if (!this.errorMessage) return;
    this.errorMessage = "";
    this.#dispatchChange();
  }

  /** @param {TrainingOutcome} [result] */
  finishTraining(result) {
    this.result = result;
    this.isRunning = false;
    this.#dispatchChange();
  }

  /** Request an early stop, after which the server sends the result. A request that awaits a retry is aborted. */
  stopTraining() {
    this.isStopping = true;
    this.#dispatchChange();
    if (this.modelId) return this.#sendStopRequest(this.modelId);
    const abortIfWaiting = () => {
      if (!this.modelId && connection.status !== "online") this.#controller.abort();
    };
    connection.addEventListener("change", abortIfWaiting, { signal: this.#controller.signal });
    abortIfWaiting();
  }

  /**
   * After a reconnection the server repeats every line, and those already received are ignored.
   * @param {TrainingLine} line
   */
  handleLine(line) {
    if ("model" in line && !this.modelId) {
      this.modelId = line.model;
      if (this.isStopping) this.#sendStopRequest(line.model);
    }
    if ("plan" in line) this.plan ??= line.plan;
    if ("step" in line && line.step >= this.progress.step) this.progress = line;
    if ("validation_loss" in line && line.step > (this.evaluations.at(-1)?.step ?? -1)) this.evaluations.push(line);
    this.#dispatchChange();
  }

  /** @param {() => Promise<TrainingOutcome>} streamLines */
  async #followJob(streamLines) {
    try {
      this.finishTraining(await followBackgroundJob(streamLines));
    } catch (error) {
      this.errorMessage = catchApiError(error)?.message ?? "";
      this.finishTraining();
    }
  }

  /** @param {string} id */
  #streamProgress(id) {
    return streamJob("GET /api/train/{id}/progress", { params: { id } }, (line) => this.handleLine(line));
  }

  /** @param {string} id */
  #sendStopRequest(id) {
    fetchJson("POST /api/train/{id}/stop", { params: { id } }).catch((error) => {
      this.errorMessage ||= catchApiError(error)?.message ?? "";
      this.isStopping = false;
      this.#dispatchChange();
    });
  }

  /** A rejoined job receives hundreds of lines at once, which cause one event. */
  #dispatchChange() {
    if (this.#isChangeQueued) return;
    this.#isChangeQueued = true;
    queueMicrotask(() => {
      this.#isChangeQueued = false;
      this.dispatchEvent(new Event("change"));
    });
  }
}
