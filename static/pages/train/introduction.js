// The content of the Train page before a job starts.

/** @import { ViewContent } from "../../panel/view-layout.js" */
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";

/** @returns {ViewContent} */
export function buildIntroduction() {
  const steps = [
    [
      _("It predicts."),
      _("A new transformer, with random weights, reads a piece of your text and predicts each next character."),
    ],
    [
      _("It is corrected."),
      _(
        "The loss measures how wrong it was, and every weight moves a little to lower it. This repeats thousands of times.",
      ),
    ],
    [
      _("It is validated."),
      _("The last tenth of the text is held out and never trained on. The model that does best there is kept."),
    ],
    [_("You take it apart."), _("Stop whenever you like, open the model in the explorer, and switch its heads off.")],
  ];
  return {
    title: _("Watch a transformer learn"),
    caption: _("Pick a text and press Start training. Within seconds, noise turns into words."),
    body: [
      buildElement(
        "ol",
        { class: "training-steps" },
        steps.map(([name, description]) => buildElement("li", {}, buildElement("strong", {}, name), " ", description)),
      ),
    ],
  };
}
