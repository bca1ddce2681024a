// Dynamic imports that recover from a server outage.

import { _ } from "../lib/i18n.js";
import { fetchJson } from "./client.js";
import { connection } from "./connection.js";
import { ApiError } from "./errors.js";

/**
 * Return a function that calls `importModule` on first use, as soon as the server is reachable, and caches the result.
 * @template T @param {() => Promise<T>} importModule @returns {() => Promise<T>}
 */
export function createLazyImport(importModule) {
  /** @type {Promise<T> | undefined} */
  let modulePromise;
  return () =>
    (modulePromise ??= importWhenOnline(importModule).catch((error) => {
      modulePromise = undefined;
      throw error;
    }));
}

/**
 * A browser may cache a failed module fetch until the page reloads, so a health check precedes the import.
 * @template T @param {() => Promise<T>} importModule @returns {Promise<T>}
 */
async function importWhenOnline(importModule) {
  await fetchJson("GET /healthz");
  try {
    return await importModule();
  } catch (error) {
    if (!(error instanceof TypeError)) throw error; // A failed fetch is a TypeError.
    await connection.waitUntilOnline();
    return importModule().catch(reloadPageOnce);
  }
}

/**
 * Clear the browser's cached import failures. The URL restores the scene or lesson step. A page that was already
 * reloaded throws an ApiError instead, so that a missing module cannot cause a reload loop.
 * @returns {Promise<never>}
 */
function reloadPageOnce() {
  const [navigationEntry] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  if (navigationEntry?.type === "reload") {
    throw new ApiError({ code: "interrupted", detail: _("The server went away before it finished. Try again.") });
  }
  return new Promise(() => location.reload());
}
