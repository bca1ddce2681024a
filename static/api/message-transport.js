// A transport that exchanges messages with a backend in a worker or a notebook. app/api/messages.py has the protocol.

/** @import { Transport } from "./transport.js" */

/**
 * @typedef {{id: number, status: number | null, content: string, done: boolean}} Reply
 * @typedef {{postMessage: (message: any) => void,
 *   addEventListener: (type: "message", listener: (event: MessageEvent) => void) => void}} Port
 */

/** @param {RequestInit["body"]} body */
async function encodeBody(body) {
  if (body == null || typeof body === "string") return { body: body ?? null };
  const content = body instanceof FormData ? body.get("file") : body; // An upload's message is the file alone.
  const bytes = new Uint8Array(await new Response(content).arrayBuffer());
  return { body: btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join("")), is_base64: true };
}

/** `port` is a Worker, a started MessagePort or an equivalent object. @param {Port} port @returns {Transport} */
export function createMessageTransport(port) {
  /** By request id. @type {Map<number, (reply: Reply) => void>} */
  const replyHandlers = new Map();
  const encoder = new TextEncoder();
  let lastId = 0;
  port.addEventListener("message", ({ data }) => replyHandlers.get(data.id)?.(data));

  return async (path, { body, signal }) => {
    const request = { type: "request", id: ++lastId, path, ...(await encodeBody(body)) };
    const { id } = request;
    signal?.throwIfAborted();
    /** @type {PromiseWithResolvers<Response>} */
    const { promise, resolve, reject } = Promise.withResolvers();
    /** @type {ReadableStreamDefaultController<Uint8Array>} */
    let streamController;
    const stream = new ReadableStream({
      start: (controller) => (streamController = controller),
      cancel: cancelRequest,
    });
    let hasStatus = false;

    function removeHandlers() {
      signal?.removeEventListener("abort", handleAbort);
      return replyHandlers.delete(id);
    }

    function cancelRequest() {
      if (removeHandlers()) port.postMessage({ type: "cancel", id });
    }

    function handleAbort() {
      cancelRequest();
      streamController.error(signal?.reason);
      reject(signal?.reason);
    }

    signal?.addEventListener("abort", handleAbort);
    replyHandlers.set(id, ({ status, content, done }) => {
      if (status && !hasStatus) resolve(new Response(stream, { status }));
      hasStatus = Boolean(status);
      if (content) streamController.enqueue(encoder.encode(content));
      if (!done) return port.postMessage({ type: "next", id });
      removeHandlers();
      streamController.close();
    });
    port.postMessage(request);
    return promise;
  };
}
