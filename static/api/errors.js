// Errors that the API reports.

/** @import { ErrorBody } from "./types.js" */
import { isAbortError } from "../lib/async.js";
import { _, translateError } from "../lib/i18n.js";

export class ApiError extends Error {
  /** @param {Omit<ErrorBody, "params"> & Partial<ErrorBody>} body @param {number} [status] The HTTP status. */
  constructor(body, status) {
    super(translateError(body));
    this.status = status;
    this.code = body.code;
    this.params = body.params ?? {};
  }
}

/** Return `error` if it is an ApiError, or null if it is an AbortError. Rethrow any other. @param {unknown} error */
export function catchApiError(error) {
  if (error instanceof ApiError) return error;
  if (isAbortError(error)) return null;
  throw error;
}

/** Parse an error response. A proxy's response may have no JSON body. @param {Response} response */
export async function readApiError(response) {
  const body = await response.json().catch(() => null);
  if (typeof body?.detail === "string") return new ApiError(body, response.status);
  const detail = _("The server answered with error {status}.", { status: response.status });
  return new ApiError({ code: "http", detail }, response.status);
}
