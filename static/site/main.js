// The transport of a static site: a precomputed response if there is one, and otherwise the engine in the worker.

/** @import { EngineOptions } from "./engine.js" */
import { setTransport } from "../api/transport.js";
import { Engine } from "./engine.js";
import { renderEngineStatus } from "./engine-status.js";
import { registerServiceWorker } from "./offline.js";
import { createRequestKey } from "./request-key.js";

/** @param {EngineOptions} options @param {Record<string, string>} precomputedResponses */
export function installSiteTransport(options, precomputedResponses) {
  const responses = new Map(Object.entries(precomputedResponses));
  const engine = new Engine(options, renderEngineStatus);
  setTransport(async (path, init) => {
    init.signal?.throwIfAborted();
    const content = responses.get(createRequestKey(path, init.body) ?? "");
    return content === undefined ? engine.sendRequest(path, init) : new Response(content);
  });
  // A page without a picture starts the engine at its first request.
  if (document.querySelector("#explorer, #lesson, .worksheet")) engine.startWorker().then(registerServiceWorker);
  else registerServiceWorker();
}
