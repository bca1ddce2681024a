// Distinguishes page-level shortcuts from keys that the focused control handles.

/** @type {Record<string, number>} */
const PRESENTER_KEY_DIRECTIONS = { PageDown: 1, ArrowRight: 1, PageUp: -1, ArrowLeft: -1 };

/**
 * Whether `event` is unmodified, unhandled, and outside dialogs and elements that match `controlSelector`.
 * @param {KeyboardEvent} event @param {string} controlSelector
 */
export function isShortcutEvent(event, controlSelector) {
  const focusedControl = event.target instanceof Element && event.target.closest(controlSelector);
  return !(
    focusedControl ||
    event.defaultPrevented ||
    event.altKey ||
    event.ctrlKey ||
    event.metaKey ||
    document.querySelector("dialog[open]")
  );
}

/** Return 1 for a presentation remote's forward key, −1 for its back key, or else 0. @param {KeyboardEvent} event */
export function getPresenterDirection(event) {
  const controlSelector = event.key.startsWith("Arrow") ? "input, textarea, select, pre, .data-table" : "dialog";
  return (!event.shiftKey && isShortcutEvent(event, controlSelector) && PRESENTER_KEY_DIRECTIONS[event.key]) || 0;
}
