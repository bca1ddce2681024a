// Tracks the revision of each model's files, which responses report.

/** @import { ModelSummary, RunResponse } from "./types.js" */

/** Dispatches "change", with the model's id as `detail`, when a model's revision differs from the recorded one. */
class ModelRevisions extends EventTarget {
  /** @type {Map<string, string>} */
  #revisions = new Map();
  /** @type {Set<string>} */
  #mutableModelIds = new Set();

  /** Record the revisions in `response`, if `endpoint` reports any. @param {string} endpoint @param {any} response */
  recordResponse(endpoint, response) {
    const run = { "POST /api/run": response, "POST /api/screen": response?.run }[endpoint];
    if (run) this.#recordRevision(run.model, run.revision);
    /** @type {ModelSummary[]} */
    const summaries = { "GET /api/models": response, "GET /api/models/{id}": [response] }[endpoint] ?? [];
    for (const { id, origin, revision } of summaries) {
      if (origin === "folder") this.#mutableModelIds.add(id);
      this.#recordRevision(id, revision);
    }
  }

  /** Whether the files of `modelId` are in a directory that the operator may overwrite. @param {string} modelId */
  isMutable(modelId) {
    return this.#mutableModelIds.has(modelId);
  }

  /** @param {RunResponse} run */
  isOutdated({ model, revision }) {
    return this.#revisions.get(model) !== revision;
  }

  /** @param {string} modelId @param {string} revision */
  #recordRevision(modelId, revision) {
    const previousRevision = this.#revisions.get(modelId) ?? revision;
    this.#revisions.set(modelId, revision);
    if (revision !== previousRevision) this.dispatchEvent(new CustomEvent("change", { detail: modelId }));
  }
}

export const modelRevisions = new ModelRevisions();
