// Controls that select the metric of an analysis: the logit of `selection.token`, minus that of `selection.versus`
// unless it is null. Each field holds a token, or a word to tokenize.

/** @import { ExperimentFields, Token } from "../../api/types.js" */
/** @import { Child } from "../../lib/dom.js" */
/** @import { ViewContext } from "../../panel/mount.js" */
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { quoteToken } from "../../lib/text-format.js";
import { hasLabels, isPooled } from "../../state/output-head.js";
import { buildNote } from "../../ui/controls.js";
import { buildTokenPicker, fetchCandidateTokens } from "./token-picker.js";

/**
 * Replace the placeholders of the translated `message` with `controls`.
 * @param {string} message @param {Record<string, Child[]>} controls @returns {Child[]}
 */
function interpolateControls(message, controls) {
  return message
    .split(/\{(\w+)\}/)
    .flatMap((segment, index) =>
      index % 2 ? controls[segment] : segment.trim() ? [buildElement("span", {}, segment.trim())] : [],
    );
}

/** An encoder has logits at every position, but they are trained only at mask tokens. @param {ViewContext} context */
function buildUnmaskedHint({ run, model, outputStack, outputPosition }) {
  const token = run.tokens[outputStack][outputPosition];
  if (run.family !== "encoder" || !model.mask_token || token.text === model.mask_token) return undefined;
  const placeholders = { mask: model.mask_token, token: quoteToken(token) };
  return buildNote(_("This model answers at a {mask}. At {token} there is nothing to predict.", placeholders), "hint");
}

/** Name the token whose label is explained, since no caption does. @param {ViewContext} context */
export function buildPositionNote({ run, model, outputStack, outputPosition: position }) {
  if (!hasLabels(model) || isPooled(model)) return undefined;
  const token = quoteToken(run.tokens[outputStack][position]);
  return buildNote(_("Measured at {token}, position {position}.", { token, position }));
}

/**
 * The default metric is the logit of the top token minus that of `contrastToken`, or else of the second token.
 * Where the logits of a row do not compete in a softmax, it is one logit.
 * @param {ViewContext} context @param {Token} [contrastToken]
 */
export async function buildLogitMetric(context, contrastToken) {
  const position = context.outputPosition;
  const candidates = await fetchCandidateTokens(context);
  const tokenPicker = await buildTokenPicker(context, "token", _("Token to explain"), candidates, { position });
  const token = tokenPicker.token ?? candidates[0];
  const versusCandidates = [...(contrastToken ? [contrastToken] : []), ...candidates].filter(
    ({ id }) => id !== token.id,
  );
  const versusPicker = await buildTokenPicker(context, "versus", _("Token to set against it"), versusCandidates, {
    position,
    noneLabel: _("nothing"),
    defaultsToNone: context.model.output_head?.normalization !== "softmax",
    excludedToken: token,
  });
  const versus = versusPicker.token;
  const placeholders = { token: quoteToken(token), versus: versus && quoteToken(versus) };
  /** @type {ExperimentFields<"POST /api/attribution">} */
  const fields = { position, token: token.id, versus: versus?.id };
  const notes = [tokenPicker.note, versusPicker.note, buildUnmaskedHint(context) ?? buildPositionNote(context)].filter(
    Boolean,
  );
  return {
    ...placeholders,
    fields,
    /** The metric as a noun phrase. */
    label: versus ? _("the lead of {token} over {versus}", placeholders) : _("the logit of {token}", placeholders),
    controls: interpolateControls(_("{token} against {versus}"), {
      token: tokenPicker.control,
      versus: versusPicker.control,
    }),
    notes: [notes.length > 0 && buildElement("div", { class: "row" }, notes)],
  };
}
