// Applies the DOM updates that one change causes in a single frame. Otherwise each response would cost a layout and a
// paint, and the first update would resize figures that are about to be replaced.

/** A batch is applied after this time even if it is held, so that one slow request does not delay the other views. */
const BATCH_TIMEOUT_MS = 150;

/** @type {Set<Promise<unknown>>} */
const holds = new Set();
/** @type {Map<object, () => void>} */
const updates = new Map();
let timer = 0;

function applyBatch() {
  clearTimeout(timer);
  timer = 0;
  holds.clear();
  // One microtask for each update isolates their exceptions. They all precede the figures' layout microtask.
  for (const update of updates.values()) queueMicrotask(update);
  updates.clear();
}

function applyUnlessHeld() {
  if (!holds.size) applyBatch();
}

/** Delay all queued updates until `work` settles or the batch times out. @param {Promise<unknown>} work */
export function holdBatch(work) {
  holds.add(work);
  timer ||= setTimeout(applyBatch, BATCH_TIMEOUT_MS);
  return work.finally(() => holds.delete(work) && applyUnlessHeld());
}

/** Call `update` with the current batch. It replaces a queued update with the same `key`. @param {object} key @param {() => void} update */
export function queueUpdate(key, update) {
  updates.set(key, update);
  queueMicrotask(applyUnlessHeld);
}
