// The key of a precomputed response.

/** Return undefined if `body` is binary. @param {string} path @param {RequestInit["body"]} body */
export function createRequestKey(path, body) {
  return body == null ? path : typeof body === "string" ? `${path} ${body}` : undefined;
}
