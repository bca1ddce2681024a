// What a model's output head predicts. The server describes the head in `model.output_head`.

/** @import { ModelDetails, Token } from "../api/types.js" */
/** @import { Snapshot } from "./types.js" */
import { _ } from "../lib/i18n.js";

/** Return the labels of the logits, which is an empty list unless the head has labels. @param {ModelDetails} model @returns {Token[]} */
export function listLabels({ output_head: head }) {
  return head?.labels.map((text, id) => ({ id, text, is_label: true, short_text: head.short_labels[id] })) ?? [];
}

/** @param {ModelDetails} model */
export function hasLabels({ output_head: head }) {
  return Boolean(head?.labels.length);
}

/** Return the name of the logit attribution tool. @param {ModelDetails} model */
export function formatAttributionTitle(model) {
  return hasLabels(model) && !predictsSpan(model) ? _("Why this label?") : _("Why this token?");
}

/** Whether the head's softmax is over the positions, as for the start and the end of an answer. @param {Partial<ModelDetails>} model */
export function predictsSpan({ output_head: head }) {
  return head?.normalization === "position_softmax";
}

/** Whether the head reads only the first token, and so makes one prediction for the text. @param {ModelDetails} model */
export function isPooled({ output_head: head }) {
  return head?.rows === "first";
}

/** Return the tokens that have a row of logits. @param {Snapshot} snapshot */
export function listOutputTokens({ run, model, outputStack }) {
  return isPooled(model) ? run.tokens[outputStack].slice(0, 1) : run.tokens[outputStack];
}
