// Timers and cancellation.

/** @param {number} durationMs */
export function sleep(durationMs) {
  return new Promise((resolve) => setTimeout(resolve, durationMs));
}

/** @param {unknown} error */
export function isAbortError(error) {
  return error instanceof DOMException && error.name === "AbortError";
}

/** Return a function that aborts the signal from its previous call and returns a new signal. */
export function createSignalSource() {
  let controller = new AbortController();
  return () => {
    controller.abort();
    controller = new AbortController();
    return controller.signal;
  };
}
