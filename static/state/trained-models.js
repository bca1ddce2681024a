// The description of a trained model, and the notification that other tabs get when the trained models change.

/** @import { TrainedModel } from "../api/types.js" */
import { _, locale } from "../lib/i18n.js";
import { formatFixed, formatInteger } from "../lib/number-format.js";

/** Receives a message when another tab has trained, renamed or deleted a model. */
export const trainedModelChannel = new BroadcastChannel("streamglass.trained-models");

/** Return what distinguishes a model from others of the same text. @param {TrainedModel} trainedModel */
export function describeTrainedModel({ created, notes: { outcome } }) {
  if (!outcome) return "";
  return _("Trained {time}. Loss {loss} at step {step}.", {
    time: new Date(1000 * created).toLocaleString(locale, { dateStyle: "medium", timeStyle: "short" }),
    loss: formatFixed(outcome.validation_loss),
    step: formatInteger(outcome.best_step),
  });
}
