// Downloads the runtime and the models, and hands them to the worker, which sends no request of its own.

/** @import { Transport } from "../api/transport.js" */
import { createMessageTransport } from "../api/message-transport.js";
import { findRequestedModelId } from "../api/requested-model.js";
import { ROOT_URL } from "../api/transport.js";

/**
 * @typedef {{path: string, size: number}} Download
 * @typedef {{archives: Record<string, Download>, models: Record<string, Download>,
 *   libraries: Record<string, Download>}} EngineOptions `libraries` is keyed by the API path that needs each one.
 * @typedef {{phase: "downloading" | "downloading-model", done: number, total: number} | {phase: "starting" | "ready"}
 *   | {phase: "download-failed" | "crashed", detail: string, retry: () => void}} EngineStatus
 */

/** @param {Download} download @param {(byteCount: number) => void} onChunk @param {RequestInit} init */
async function downloadFile({ path, size }, onChunk, init) {
  const response = await fetch(new URL(path, ROOT_URL), init);
  if (!response.ok) throw new Error(`${path}: HTTP ${response.status}`);
  const counter = new TransformStream({
    transform(chunk, controller) {
      onChunk(chunk.length);
      controller.enqueue(chunk);
    },
  });
  const buffer = await new Response(response.body?.pipeThrough(counter)).arrayBuffer();
  if (buffer.byteLength !== size) throw new Error(`${path}: ${buffer.byteLength} bytes instead of ${size}`);
  return buffer;
}

export class Engine {
  #options;
  #onStatus;
  #isReady = false;
  /** @type {Promise<{worker: Worker, transport: Transport}> | undefined} */
  #startup;
  /** @type {Map<Download, Promise<void>>} */
  #installations = new Map();
  /** The statuses of the downloads that are running or have failed. @type {Map<object, EngineStatus>} */
  #downloadStatuses = new Map();
  /** @type {EngineStatus | undefined} */
  #crashStatus;

  /** @param {EngineOptions} options @param {(status: EngineStatus) => void} onStatus */
  constructor(options, onStatus) {
    this.#options = options;
    this.#onStatus = onStatus;
  }

  /** Resolve when the runtime is downloaded. The worker queues requests until Python has started. */
  startWorker() {
    return (this.#startup ??= this.#createWorker());
  }

  /** @type {Transport} */
  sendRequest = async (path, init) => {
    const { worker, transport } = await this.startWorker();
    const modelId = findRequestedModelId(path, init.body);
    const { models, libraries } = this.#options;
    if (Object.hasOwn(models, modelId)) await this.#installArchive(worker, "downloading-model", models[modelId]);
    if (Object.hasOwn(libraries, path)) await this.#installArchive(worker, "downloading", libraries[path]);
    return transport(path, init);
  };

  async #createWorker() {
    const { pyodide, ...packages } = this.#options.archives;
    const archives = await this.#downloadFiles("downloading", [pyodide, ...Object.values(packages)]);
    const worker = new Worker(import.meta.resolve("./worker.js"), { type: "module" });
    worker.addEventListener("error", ({ message }) => this.#reportCrash(message ?? ""));
    worker.addEventListener("message", ({ data }) => {
      if (data.type === "crashed") this.#reportCrash(data.detail);
      if (data.type !== "ready") return;
      this.#isReady = true;
      this.#reportStatus();
    });
    worker.postMessage({ type: "start", archives, rootUrl: ROOT_URL.href }, archives);
    return { worker, transport: createMessageTransport(worker) };
  }

  /**
   * Download and install an archive, once.
   * @param {Worker} worker @param {"downloading" | "downloading-model"} phase @param {Download} download
   */
  #installArchive(worker, phase, download) {
    const installation =
      this.#installations.get(download) ??
      this.#downloadFiles(phase, [download]).then(([archive]) =>
        worker.postMessage({ type: "install", archive }, [archive]),
      );
    this.#installations.set(download, installation);
    return installation;
  }

  /**
   * After a failure, try again when the user asks or the connection returns.
   * @param {"downloading" | "downloading-model"} phase @param {Download[]} downloads
   */
  async #downloadFiles(phase, downloads) {
    const total = downloads.reduce((sum, { size }) => sum + size, 0);
    for (let attempt = 0; ; attempt++) {
      const controller = new AbortController();
      let done = 0;
      const countBytes = (byteCount = 0) =>
        controller.signal.aborted || this.#setDownloadStatus(downloads, { phase, done: (done += byteCount), total });
      countBytes();
      try {
        /** @type {RequestInit} */
        const init = { signal: controller.signal, priority: "low", cache: attempt ? "reload" : "default" };
        const buffers = await Promise.all(downloads.map((download) => downloadFile(download, countBytes, init)));
        this.#setDownloadStatus(downloads, undefined);
        return buffers;
      } catch (error) {
        controller.abort();
        await new Promise((resolve) => {
          const retry = () => resolve(null);
          window.addEventListener("online", retry, { once: true });
          this.#setDownloadStatus(downloads, { phase: "download-failed", detail: String(error), retry });
        });
      }
    }
  }

  /** @param {Download[]} downloads @param {EngineStatus | undefined} status */
  #setDownloadStatus(downloads, status) {
    if (status) this.#downloadStatuses.set(downloads, status);
    else this.#downloadStatuses.delete(downloads);
    this.#reportStatus();
  }

  /** Reloading preserves the scene, because the URL fragment stores it. @param {string} detail */
  #reportCrash(detail) {
    this.#crashStatus = { phase: "crashed", detail, retry: () => location.reload() };
    this.#reportStatus();
  }

  #reportStatus() {
    const [downloadStatus] = this.#downloadStatuses.values();
    this.#onStatus(this.#crashStatus ?? downloadStatus ?? { phase: this.#isReady ? "ready" : "starting" });
  }
}
