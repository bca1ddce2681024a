// The session's downloads of catalog and hub models. They continue on the server when the page is left.

/** @import { ModelSummary } from "../api/types.js" */
import { followBackgroundJob } from "../api/background-job.js";
import { fetchJson, streamJob } from "../api/client.js";
import { catchApiError } from "../api/errors.js";

/** @typedef {Pick<ModelSummary, "id" | "title"> & Partial<Pick<ModelSummary, "download_bytes">>} DownloadTarget */

/**
 * @typedef {object} Download
 * @property {DownloadTarget} model
 * @property {number} done
 * @property {number} total
 * @property {"running" | "failed" | "finished"} status
 * @property {string} [errorMessage]
 * @property {AbortController} controller
 */

export class DownloadStore {
  /** By model id. A failed or finished download stays until it is removed. @type {Map<string, Download>} */
  entries = new Map();
  #onChange;
  #onDownloaded;

  /** @param {() => void} onChange @param {() => Promise<void>} onDownloaded */
  constructor(onChange, onDownloaded) {
    this.#onChange = onChange;
    this.#onDownloaded = onDownloaded;
  }

  /** Start or join the download of `model`, unless this page already follows it. @param {DownloadTarget} model */
  async followDownload(model) {
    const { id } = model;
    if (this.entries.get(id)?.status === "running") return;
    const controller = new AbortController();
    /** @type {Download} */
    const download = { model, done: 0, total: model.download_bytes ?? 0, status: "running", controller };
    const updateDownload = (/** @type {Partial<Download>} */ changes) => {
      Object.assign(download, changes);
      this.#onChange();
    };
    this.entries.set(id, download);
    this.#onChange();
    try {
      const options = { params: { id, background: true }, signal: controller.signal };
      await followBackgroundJob(() => streamJob("POST /api/models/{id}/download", options, updateDownload));
      await this.#onDownloaded();
      updateDownload({ status: "finished" });
    } catch (error) {
      const apiError = catchApiError(error);
      if (apiError?.code === "job_canceled") this.removeDownload(id);
      else if (apiError) updateDownload({ status: "failed", errorMessage: apiError.message });
    }
  }

  /** Stop following the download of `id`, and remove its entry. @param {string} id */
  removeDownload(id) {
    this.entries.get(id)?.controller.abort();
    this.entries.delete(id);
    this.#onChange();
  }

  /** @param {string} id */
  async cancelDownload(id) {
    this.removeDownload(id);
    await fetchJson("DELETE /api/models/{id}/download", { params: { id } }).catch(catchApiError);
  }
}
