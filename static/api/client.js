// Uncached API requests, typed by endpoint. They retry after a 503, a network failure or an evicted upload.

/** @import { Endpoint, JobEndpoint, JobProgressLine, JobResult, RequestOptions, RequestParams, ResponseBody, UntypedRequestOptions } from "./types.js" */
import { sleep } from "../lib/async.js";
import { _ } from "../lib/i18n.js";
import { connection } from "./connection.js";
import { ApiError, readApiError } from "./errors.js";
import { modelRevisions } from "./revisions.js";
import { ROOT_URL, sendRequest } from "./transport.js";
import { createUploadForm, findUpload } from "./uploads.js";

const MAX_UPLOAD_ATTEMPTS = 2;
/** By id. @type {Map<string, Promise<unknown>>} */
const pendingUploads = new Map();

/**
 * Fill the placeholders of `template` from `params`, and encode the remaining `params` as the query string.
 * @param {string} template @param {Record<string, unknown>} params
 */
function formatPath(template, params) {
  const query = new URLSearchParams();
  let path = template.slice(1);
  for (const [name, value] of Object.entries(params)) {
    if (path.includes(`{${name}}`)) path = path.replace(`{${name}}`, encodeURIComponent(String(value)));
    else query.set(name, String(value));
  }
  return query.size ? `${path}?${query}` : path;
}

/** @template {Endpoint} E @param {E} endpoint @param {RequestParams<E>} params */
export function getEndpointUrl(endpoint, params) {
  return new URL(formatPath(endpoint.split(" ")[1], params), ROOT_URL).href;
}

/** @param {unknown} body @returns {RequestInit} */
function encodeBody(body = {}) {
  if (typeof body === "string" || body instanceof Blob || body instanceof FormData) return { body };
  return { body: JSON.stringify(body), headers: { "content-type": "application/json" } };
}

/**
 * Upload the file whose absence `error` reports, or else throw `error`.
 * @param {ApiError} error @param {Map<string, number>} uploadCounts Of this request, by id. @param {AbortSignal} [signal]
 */
async function uploadMissingMedia(error, uploadCounts, signal) {
  const id = String(error.params.id);
  const file = error.code === "media_missing" && findUpload(id);
  if (!file) throw error;
  const uploadCount = uploadCounts.get(id) ?? 0;
  if (uploadCount >= MAX_UPLOAD_ATTEMPTS) {
    const detail = _("The server did not keep your file. It may be full, or this browser may block its cookie.");
    throw new ApiError({ code: "upload_lost", detail }, error.status);
  }
  uploadCounts.set(id, uploadCount + 1);
  // The requests of several views fail together, and share one upload.
  const upload =
    pendingUploads.get(id) ??
    fetchJson("POST /api/media", { body: createUploadForm(file) }).finally(() => pendingUploads.delete(id));
  pendingUploads.set(id, upload);
  await upload;
  signal?.throwIfAborted();
}

/**
 * Send a request until it succeeds or fails with an ApiError, and return the result of `readBody`.
 * @template T
 * @param {string} endpoint
 * @param {UntypedRequestOptions} options
 * @param {(response: Response) => T | Promise<T>} readBody
 * @returns {Promise<T>}
 */
export async function sendRequestWithRetry(endpoint, { params = {}, body, signal, retryWhenBusy = true }, readBody) {
  const [method, template] = endpoint.split(" ");
  const init = { method, signal, ...(method === "POST" && encodeBody(body)) };
  /** @type {Map<string, number>} */
  const uploadCounts = new Map();
  for (;;) {
    try {
      const response = await sendRequest(formatPath(template, params), init);
      if (response.status === 502 || response.status === 504) await connection.waitUntilOnline();
      else if (response.status === 503 && retryWhenBusy) {
        connection.setStatus("busy");
        // Jitter prevents many clients from retrying simultaneously.
        await sleep((Number(response.headers.get("retry-after")) || 1) * 1000 * (1 + Math.random() / 2));
        if (connection.status === "busy") connection.setStatus("online");
      } else if (response.ok) return await readBody(response);
      else await uploadMissingMedia(await readApiError(response), uploadCounts, signal);
    } catch (error) {
      if (!(error instanceof TypeError)) throw error; // The transport reports a network failure as a TypeError.
      await connection.waitUntilOnline();
    }
  }
}

/**
 * Return the JSON response of `endpoint`, or null for status 204.
 * @template {Endpoint} E @param {E} endpoint @param {RequestOptions<E>} [options] @returns {Promise<ResponseBody<E>>}
 */
export async function fetchJson(endpoint, options) {
  const result = await sendRequestWithRetry(endpoint, options ?? {}, async (response) =>
    response.status === 204 ? null : response.json(),
  );
  modelRevisions.recordResponse(endpoint, result);
  return result;
}

/**
 * Run a streaming job and return its result. `onProgress` receives each progress line, and `signal` cancels the job.
 * @template {JobEndpoint} E
 * @param {E} endpoint
 * @param {RequestOptions<E>} options
 * @param {(line: JobProgressLine<E>) => void} [onProgress]
 * @returns {Promise<JobResult<E>>}
 */
export async function streamJob(endpoint, options, onProgress) {
  const stream = await sendRequestWithRetry(endpoint, options, (response) => response.body);
  const reader = stream?.pipeThrough(new TextDecoderStream()).getReader();
  let partialLine = "";
  for (;;) {
    const chunk = await reader?.read().catch(() => options.signal?.throwIfAborted());
    if (!chunk || chunk.done) {
      throw new ApiError({ code: "interrupted", detail: _("The server went away before it finished. Try again.") });
    }
    const lines = (partialLine + chunk.value).split("\n");
    partialLine = lines.pop() ?? "";
    for (const line of lines.filter(Boolean).map((json) => JSON.parse(json))) {
      if ("result" in line) return line.result;
      if ("error" in line) throw new ApiError(line.error);
      onProgress?.(line);
    }
  }
}
