// Defines `window.streamglass`, through which a script or the browser's console calls the API.

import { sendRequestWithRetry } from "./client.js";
import { ApiError } from "./errors.js";

/**
 * Send a request through the page's transport, and return its JSON, or the result of a job. Throw an ApiError if it
 * fails. The method is GET without `body`, else POST.
 * @param {string} path For example `api/run`. @param {unknown} [body] @returns {Promise<any>}
 */
export async function request(path, body) {
  const endpoint = `${body == null ? "GET" : "POST"} /${path.replace(/^\/+/, "").replaceAll(" ", "%20")}`;
  const content = await sendRequestWithRetry(endpoint, { body }, (response) => response.text());
  const value = JSON.parse(content.trimEnd().split("\n").at(-1) || "null");
  const keys = String(Object.keys(value ?? {}));
  if (keys === "error") throw new ApiError(value.error);
  return keys === "result" ? value.result : value;
}

Object.assign(window, { streamglass: { request } });
