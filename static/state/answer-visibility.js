// The page-wide "Hide the answer" setting.

/** Dispatches "change" when `isHidden` is set. */
class AnswerVisibility extends EventTarget {
  isHidden = false;

  /** @param {boolean} isHidden */
  setHidden(isHidden) {
    this.isHidden = isHidden;
    document.documentElement.toggleAttribute("data-answer-hidden", isHidden);
    this.dispatchEvent(new Event("change"));
  }
}

export const answerVisibility = new AnswerVisibility();
