// Makes a double click act once.

/** The props of a button that replaces another one, as Stop replaces Start. No repeated click or tap activates it. */
export const SINGLE_CLICK_PROPS = { "data-single-click": "true" };

/** The props of a button that users press several times in a row, such as Next token or a switch. */
export const REPEATABLE_PROPS = { "data-repeatable": "true" };

/** Browsers report a double click for up to 500 ms, which includes deliberate repeats. */
const MIN_REPEAT_INTERVAL_MS = 300;

/** @param {Event} event @param {string} selector */
function findClosest({ target }, selector) {
  return target instanceof Element ? target.closest(selector) : null;
}

/**
 * Cancel the second click of every double click, whichever element is under the pointer by then. Later clicks of a
 * rapid series pass, as do taps. On a button with `REPEATABLE_PROPS`, the second click counts if it comes after
 * `MIN_REPEAT_INTERVAL_MS`, or once a third click follows.
 */
export function suppressDoubleClicks() {
  let startedOnButton = false;
  /** @type {{repeatableButton: Element | null, timeStamp: number, isCanceled: boolean} | undefined} */
  let previousClick;
  const handleMouseDown = (/** @type {MouseEvent} */ event) => {
    if (event.detail <= 1) startedOnButton = Boolean(findClosest(event, "button"));
    else if (startedOnButton) event.preventDefault(); // Keeps the focus where the first click moved it.
  };
  const handleClick = (/** @type {PointerEvent} */ event) => {
    const { detail: clickCount, timeStamp } = event;
    if (!clickCount) return; // The keyboard or a script caused it.
    const repeatableButton = findClosest(event, "[data-repeatable]");
    const repeatedClick = repeatableButton && repeatableButton === previousClick?.repeatableButton && previousClick;
    const isDeliberate = repeatedClick && timeStamp - repeatedClick.timeStamp >= MIN_REPEAT_INTERVAL_MS;
    const isCanceled =
      (clickCount === 2 && event.pointerType !== "touch" && !isDeliberate) ||
      (clickCount > 1 && Boolean(findClosest(event, "[data-single-click]")));
    previousClick = { repeatableButton, timeStamp, isCanceled };
    if (isCanceled) {
      event.preventDefault();
      event.stopImmediatePropagation();
    } else if (clickCount > 2 && repeatedClick && repeatedClick.isCanceled)
      /** @type {HTMLElement} */ (repeatableButton).click();
  };
  window.addEventListener("mousedown", handleMouseDown, { capture: true });
  window.addEventListener("click", handleClick, { capture: true });
}
