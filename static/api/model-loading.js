// Reports the progress of a model's load while a request waits for it.

import { sleep } from "../lib/async.js";
import { streamJob } from "./client.js";
import { connection } from "./connection.js";
import { catchApiError } from "./errors.js";

/** A request that completes within this time causes no progress request. */
const PROGRESS_DELAY_MS = 500;

/** The models that have returned a response since their last revision change. @type {Set<string>} */
export const loadedModelIds = new Set();

/**
 * Return `request`. If it is the first for `modelId` and is slow, join the model's load job to report its progress.
 * @template T @param {string} modelId @param {Promise<T>} request
 */
export async function trackModelLoad(modelId, request) {
  if (loadedModelIds.has(modelId)) return request;
  const controller = new AbortController();
  reportLoadProgress(modelId, controller.signal);
  const response = await request.finally(() => controller.abort());
  loadedModelIds.add(modelId);
  return response;
}

/** @param {string} id @param {AbortSignal} signal */
async function reportLoadProgress(id, signal) {
  await sleep(PROGRESS_DELAY_MS);
  if (signal.aborted || connection.status !== "online") return;
  const options = { params: { id }, signal, retryWhenBusy: false };
  // The waiting request reports any error.
  await streamJob("POST /api/models/{id}/load", options, (line) => connection.setLoadProgress(line)).catch(
    catchApiError,
  );
  connection.setLoadProgress(null);
}
