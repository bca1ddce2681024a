// The LRU cache of responses and job results. Callers with the same request share one value, so treat it as immutable.

/** @import { Endpoint, JobEndpoint, JobProgressLine, JobResult, RequestBody, RequestOptions, ResponseBody, UntypedRequestOptions } from "./types.js" */
import { fetchJson, sendRequestWithRetry, streamJob } from "./client.js";
import { loadedModelIds, trackModelLoad } from "./model-loading.js";
import { modelRevisions } from "./revisions.js";

const MAX_CACHE_CHARACTERS = 24e6;
/** A rerender aborts its signal and repeats most of its requests. Unsubscribed requests continue for this long. */
const REQUEST_GRACE_MS = 30;
/** A view may await other requests before it resubscribes to its job. */
const JOB_GRACE_MS = 1000;
/** A page starts using a model with one of these requests, and their responses report its revision. */
const MODEL_ENTRY_ENDPOINTS = ["POST /api/run", "POST /api/screen", "GET /api/models/{id}"];

/**
 * Fetch a response or job result, and return it as JSON text.
 * @typedef {(signal: AbortSignal, onProgress: (line: unknown) => void) => Promise<string>} JsonLoader
 */

/** Least recently used first. @type {Map<string, CacheEntry>} */
const entries = new Map();

class CacheEntry {
  /** @type {"pending" | "fulfilled" | "rejected"} */
  status = "pending";
  /** The parsed value if fulfilled, or the error if rejected. @type {any} */
  outcome;
  /** A job's progress lines. @type {any[]} */
  lines = [];
  characterCount = 0;
  controller = new AbortController();
  /** @type {Set<() => void>} */
  listeners = new Set();
  #graceTimer = 0;

  /** @param {string} endpoint @param {UntypedRequestOptions} options */
  constructor(endpoint, options) {
    this.key = createCacheKey(endpoint, options);
    this.modelId = findModelId(options);
  }

  /**
   * Call `listener` on progress and on completion, until the returned function is called. An entry that is not
   * fulfilled is aborted and evicted `graceMs` after it loses its last listener.
   * @param {() => void} listener @param {number} graceMs
   */
  addListener(listener, graceMs) {
    clearTimeout(this.#graceTimer);
    this.listeners.add(listener);
    return () => {
      if (!this.listeners.delete(listener) || this.listeners.size || this.status === "fulfilled") return;
      this.#graceTimer = setTimeout(() => this.status !== "fulfilled" && this.discardRequest(), graceMs);
    };
  }

  discardRequest() {
    if (entries.get(this.key) === this) entries.delete(this.key);
    this.controller.abort();
  }

  /** @param {unknown} value @param {number} jsonLength */
  setValue(value, jsonLength) {
    this.outcome = value;
    this.status = "fulfilled";
    this.characterCount = this.key.length + jsonLength + JSON.stringify(this.lines).length;
    trimCache();
  }

  /** @param {string} endpoint @param {JsonLoader} loadJson */
  async loadValue(endpoint, loadJson) {
    const { modelId, controller } = this;
    const isEntryRequest = MODEL_ENTRY_ENDPOINTS.includes(endpoint);
    try {
      const request = loadJson(controller.signal, (line) => {
        this.lines.push(line);
        this.#notifyListeners();
      });
      const json = await (isEntryRequest ? trackModelLoad(modelId, request) : request);
      const value = JSON.parse(json);
      if (isEntryRequest) modelRevisions.recordResponse(endpoint, value);
      // Other responses have no revision, so the listing reveals whether this one is from replaced files.
      else if (modelRevisions.isMutable(modelId)) await fetchJson("GET /api/models", { signal: controller.signal });
      this.setValue(value, json.length);
    } catch (error) {
      this.outcome = error;
      this.status = "rejected";
    }
    this.#notifyListeners();
  }

  #notifyListeners() {
    // Iterate over a copy, because a listener may resubscribe synchronously.
    for (const listener of [...this.listeners]) listener();
  }
}

/** Evict entries until the cache fits its limit. Evicting an entry with listeners would restart a visible job. */
function trimCache() {
  let totalCharacters = entries.values().reduce((sum, entry) => sum + entry.characterCount, 0);
  for (const [key, { characterCount, listeners }] of entries) {
    if (totalCharacters <= MAX_CACHE_CHARACTERS) return;
    if (characterCount && !listeners.size && entries.delete(key)) totalCharacters -= characterCount;
  }
}

/** Evict every entry that has no listeners. Call it when the server's models change. */
export function clearCache() {
  for (const [key, { listeners }] of entries) if (!listeners.size) entries.delete(key);
}

modelRevisions.addEventListener("change", (event) => {
  const changedId = /** @type {CustomEvent<string>} */ (event).detail;
  loadedModelIds.delete(changedId);
  for (const [key, { modelId }] of entries) if (modelId === changedId) entries.delete(key);
});

/** Return the id of the model that a request names, or "". @param {{params?: any, body?: any}} options */
function findModelId({ params, body }) {
  return String(body?.experiment?.model ?? body?.model ?? params?.id ?? "");
}

/** @param {string} endpoint @param {UntypedRequestOptions} options */
function createCacheKey(endpoint, { params, body }) {
  return `${endpoint} ${JSON.stringify([params, body])}`;
}

/**
 * Return the entry of a request, created if necessary, and mark it most recently used.
 * @param {string} endpoint @param {UntypedRequestOptions} options @param {JsonLoader} loadJson
 */
function acquireEntry(endpoint, options, loadJson) {
  const key = createCacheKey(endpoint, options);
  const entry = entries.get(key) ?? new CacheEntry(endpoint, options);
  if (!entries.delete(key)) entry.loadValue(endpoint, loadJson);
  entries.set(key, entry);
  return entry;
}

/**
 * @param {string} endpoint @param {UntypedRequestOptions} options @param {JsonLoader} loadJson @returns {Promise<any>}
 */
async function waitForValue(endpoint, options, loadJson) {
  const { signal } = options;
  signal?.throwIfAborted();
  const key = createCacheKey(endpoint, options);
  if (entries.get(key)?.status === "rejected") entries.delete(key);
  const entry = acquireEntry(endpoint, options, loadJson);
  if (entry.status === "pending") {
    const { promise, resolve, reject } = Promise.withResolvers();
    const removeListener = entry.addListener(() => entry.status !== "pending" && resolve(null), REQUEST_GRACE_MS);
    const handleAbort = () => reject(signal?.reason);
    signal?.addEventListener("abort", handleAbort);
    await promise.finally(() => {
      removeListener();
      signal?.removeEventListener("abort", handleAbort);
    });
  }
  if (entry.status === "rejected") throw entry.outcome;
  return entry.outcome;
}

/** @template {JobEndpoint} E @param {E} endpoint @param {RequestOptions<E>} options @returns {JsonLoader} */
function createJobLoader(endpoint, options) {
  return async (signal, onProgress) => JSON.stringify(await streamJob(endpoint, { ...options, signal }, onProgress));
}

/**
 * Return the cached JSON response of `endpoint`. The request is aborted when the signals of all callers have aborted.
 * @template {Endpoint} E @param {E} endpoint @param {RequestOptions<E>} [options] @returns {Promise<ResponseBody<E>>}
 */
export function fetchCached(endpoint, options) {
  return waitForValue(endpoint, options ?? {}, (signal) =>
    sendRequestWithRetry(endpoint, { ...options, signal }, (response) => response.text()),
  );
}

/**
 * Cache `value`, which arrived as part of another response, as the response of `endpoint` to `body`.
 * @template {Endpoint} E @param {E} endpoint @param {RequestBody<E>} body @param {ResponseBody<E>} value
 */
export function storeResponse(endpoint, body, value) {
  const entry = new CacheEntry(endpoint, { body });
  if (entries.get(entry.key)?.status === "fulfilled") return;
  entries.set(entry.key, entry);
  entry.setValue(value, JSON.stringify(value).length);
}

/**
 * Return the cached result of a job.
 * @template {JobEndpoint} E @param {E} endpoint @param {RequestOptions<E>} options @returns {Promise<JobResult<E>>}
 */
export function fetchJobResult(endpoint, options) {
  return waitForValue(endpoint, options, createJobLoader(endpoint, options));
}

/**
 * Return the current state of a cached job, started if necessary, and call `onChange` on each update until `signal`
 * aborts. A failed or canceled job keeps its `error` while it is watched, or until `discardJob` is called.
 * @template {JobEndpoint} E
 * @param {E} endpoint
 * @param {RequestOptions<E> & {signal: AbortSignal}} options
 * @param {() => void} onChange
 * @returns {{lines: JobProgressLine<E>[], result?: JobResult<E>, error?: unknown, cancelJob: () => void,
 *   discardJob: () => void}}
 */
export function watchJob(endpoint, options, onChange) {
  options.signal.throwIfAborted();
  const entry = acquireEntry(endpoint, options, createJobLoader(endpoint, options));
  // Each subscription needs its own listener, because successive renders pass the same `onChange`.
  options.signal.addEventListener(
    "abort",
    entry.addListener(() => onChange(), JOB_GRACE_MS),
  );
  return {
    lines: entry.lines,
    result: entry.status === "fulfilled" ? entry.outcome : undefined,
    error: entry.status === "rejected" ? entry.outcome : undefined,
    cancelJob: () => entry.controller.abort(),
    discardJob: () => entry.discardRequest(),
  };
}
