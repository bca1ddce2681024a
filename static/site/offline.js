// Registers the service worker, which stores the site for use without a connection.

import { ROOT_URL } from "../api/transport.js";

/** Set `<html data-offline>` to "ready" when the site is stored, or to "unavailable". */
export async function registerServiceWorker() {
  const { dataset } = document.documentElement;
  try {
    const scriptUrl = new URL("service-worker.js", ROOT_URL);
    // A browser checks for an update at each navigation, so a registered site needs no request, which fails offline.
    const existing = await navigator.serviceWorker.getRegistration(ROOT_URL);
    const isRegistered = existing?.scope === ROOT_URL.href && existing.active;
    const registration = isRegistered ? existing : await navigator.serviceWorker.register(scriptUrl);
    const worker = /** @type {ServiceWorker} */ (
      registration.installing ?? registration.waiting ?? registration.active
    );
    while (!["activated", "redundant"].includes(worker.state))
      await new Promise((resolve) => worker.addEventListener("statechange", resolve, { once: true }));
    dataset.offline = registration.active ? "ready" : "unavailable";
  } catch {
    // The origin is not secure, the frame has no storage, or the server's media type for scripts is wrong.
    dataset.offline = "unavailable";
  }
}
