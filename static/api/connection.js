// Tracks whether the server is reachable, and whether it is loading a model for this page.

import { sleep } from "../lib/async.js";
import { sendRequest } from "./transport.js";

const HEALTH_CHECK_INTERVAL_MS = 1000;

/** Dispatches "change" when `status` or `loadProgress` changes. */
class Connection extends EventTarget {
  /** @type {"online" | "busy" | "offline"} */
  status = "online";
  /** In bytes. @type {{done: number, total: number} | null} */
  loadProgress = null;
  /** @type {Promise<void> | undefined} */
  #polling;

  /** @param {Connection["status"]} status */
  setStatus(status) {
    if (status === this.status) return;
    this.status = status;
    this.dispatchEvent(new Event("change"));
  }

  /** @param {Connection["loadProgress"]} progress */
  setLoadProgress(progress) {
    if (progress === this.loadProgress) return;
    this.loadProgress = progress;
    this.dispatchEvent(new Event("change"));
  }

  /** Set `status` to "offline", and resolve when a health check succeeds. Concurrent callers share one polling loop. */
  waitUntilOnline() {
    this.setStatus("offline");
    return (this.#polling ??= this.#pollHealth());
  }

  async #pollHealth() {
    do await sleep(HEALTH_CHECK_INTERVAL_MS);
    while (!(await sendRequest("healthz", {}).catch(() => null))?.ok);
    this.#polling = undefined;
    this.setStatus("online");
  }
}

export const connection = new Connection();
