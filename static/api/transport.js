// The only module that sends API requests. `setTransport` redirects all of them, for example to an in-browser engine.

/** The application's root URL, with any proxy prefix. This module is served at `static/{hash}/api/transport.js`. */
export const ROOT_URL = new URL("../../../", import.meta.url);

/**
 * A function with the contract of `fetch`: it honors `init.signal`, and rejects with a TypeError if the backend is
 * unreachable. `path` is relative to `ROOT_URL`, such as `api/run`.
 * @typedef {(path: string, init: RequestInit) => Promise<Response>} Transport
 */

/** @type {Transport} */
let transport = (path, init) => fetch(new URL(path, ROOT_URL), init);

/** Replace the transport, and return the previous one. @param {Transport} replacement */
export function setTransport(replacement) {
  const previous = transport;
  transport = replacement;
  return previous;
}

/** @type {Transport} */
export function sendRequest(path, init) {
  return transport(path, init);
}

/** Fetch a static file of gzipped JSON. It bypasses the transport. @param {URL} url */
export async function fetchCompressedJson(url) {
  const response = await fetch(url);
  if (!response.ok) throw new TypeError(`${url}: HTTP ${response.status}`); // as a network failure
  return new Response(response.body?.pipeThrough(new DecompressionStream("gzip"))).json();
}
