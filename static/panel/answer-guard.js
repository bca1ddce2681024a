// Hides the views that reveal the model's prediction.

/** @import { View } from "./mount.js" */
import { buildElement } from "../lib/dom.js";
import { _ } from "../lib/i18n.js";
import { quoteToken } from "../lib/text-format.js";
import { answerVisibility } from "../state/answer-visibility.js";
import { hasLabels } from "../state/output-head.js";
import { buildButton } from "../ui/controls.js";

/** Wrap `view` so that it renders a placeholder while the answer is hidden. @param {View} view @returns {View} */
export function applyAnswerVisibility(view) {
  return (context) => {
    if (!answerVisibility.isHidden || !context.model.output_head) return view(context);
    const token = quoteToken(context.run.tokens[context.outputStack][context.outputPosition]);
    const revealButton = buildButton(_("Show the answer"), () => answerVisibility.setHidden(false), {
      class: "primary",
    });
    return {
      title: hasLabels(context.model)
        ? _("The answer")
        : context.outputStack === "decoder"
          ? _("What comes after {token}?", { token })
          : _("What belongs at {token}?", { token }),
      caption: _("The model's answer is hidden. Make your prediction first."),
      body: [
        buildElement(
          "div",
          { class: "answer-placeholder" },
          buildElement("b", { "aria-hidden": true }, "?"),
          revealButton,
        ),
      ],
    };
  };
}
