// The output view: the most probable tokens or labels at a position, with and without interventions.

/** @import { ResponseBody } from "../api/types.js" */
/** @import { LegendItem, Size } from "../charts/marks.js" */
/** @import { View, ViewContext } from "../panel/mount.js" */
/** @import { PredictionRow } from "./prediction-table.js" */
import { createLazyImport } from "../api/lazy-import.js";
import { buildFigure } from "../charts/figure.js";
import { _ } from "../lib/i18n.js";
import { formatNumber, formatPercent, formatSigned } from "../lib/number-format.js";
import { describeByteToken, formatToken, quoteToken } from "../lib/text-format.js";
import { createContinueAction, getStopReason } from "../state/generation.js";
import { hasLabels, isPooled, predictsSpan } from "../state/output-head.js";
import { buildNote } from "../ui/controls.js";
import { linkGlossaryTerms } from "../ui/glossary-link.js";
import { buildGeneratedText } from "./generated-text.js";
import { countPredictionRows, drawPredictionTable } from "./prediction-table.js";

/** @typedef {ResponseBody<"POST /api/next">["next"][number]} ComparedPrediction */

/** A byte token among this many top predictions is explained in the caption, and any other in its tooltip. */
const EXPLAINED_TOKEN_COUNT = 3;
const loadHeadOutputs = createLazyImport(() => import("./head-outputs.js"));

/** @type {View} */
export async function renderOutput(context) {
  const { run, model } = context;
  if (!model.output_head) return (await loadHeadOutputs()).renderMissingHead(context);
  if (predictsSpan(model)) return (await loadHeadOutputs()).renderAnswer(context);
  if (!run.token_labels) return renderPredictions(context);
  const [content, labels] = await Promise.all([
    renderPredictions(context),
    loadHeadOutputs().then(({ buildTokenLabels }) => buildTokenLabels(context)),
  ]);
  return content && { ...content, body: [labels, ...content.body] };
}

/** Return the title and the caption for a head that has labels. @param {ViewContext} context @param {string} token */
function describeLabels({ model }, token) {
  const pooledTitle = model.config.media ? _("The label of the picture") : _("The label of the text");
  const caption =
    model.output_head?.normalization === "sigmoid"
      ? _(
          "Each label gets a score, its [logit](logit), and from that a probability of its own. They need not sum to 1.",
        )
      : _("Each label gets a score, its [logit](logit), and from that a probability.");
  return {
    title: isPooled(model) ? pooledTitle : _("The label of {token}", { token }),
    caption: linkGlossaryTerms(caption),
  };
}

/** @type {View} */
async function renderPredictions(context) {
  const { run, model, selection, outputStack, outputPosition: position, fetchForExperiment } = context;
  if (run.position === null && selection.position === undefined) {
    const caption = _("This model fills gaps. Put {mask} in the text where a word is missing.", {
      mask: model.mask_token,
    });
    return { title: _("What fills the gap"), caption, body: [] };
  }
  const [{ next, before: baselinePredictions, truth: target }, generatedText] = await Promise.all([
    fetchForExperiment("POST /api/next", { position }),
    buildGeneratedText(context),
  ]);
  const token = quoteToken(run.tokens[outputStack][position]);
  const [heading, name] = hasLabels(model) ? [_("label"), _("Likeliest labels")] : [_("token"), _("Likeliest tokens")];
  const baselineTop = baselinePredictions && {
    ...baselinePredictions[0],
    probability: baselinePredictions[0].after,
    before: baselinePredictions[0].probability,
  };

  /** @param {ComparedPrediction} prediction @returns {PredictionRow} */
  function createRow(prediction) {
    const handleActivate = createContinueAction(context, position, prediction);
    const valueLabel =
      prediction.before == null
        ? formatPercent(prediction.probability)
        : `${formatPercent(prediction.before)} → ${formatPercent(prediction.probability)}`;
    const hints = [
      prediction.short_text && prediction.short_text !== prediction.text && prediction.text,
      describeByteToken(prediction),
      handleActivate && _("Pick it to continue with it"),
    ];
    const tooltip = [`${quoteToken(prediction)}: ${valueLabel}`, ...hints].filter(Boolean).join("\n");
    return {
      id: `token ${prediction.id}`,
      label: formatToken(prediction),
      value: prediction.probability,
      tick: prediction.before,
      valueLabel,
      // The response has only the baseline logit of a token outside `next`.
      logitLabel: prediction === baselineTop ? "" : formatSigned(prediction.logit),
      tooltip,
      onActivate: handleActivate,
      bold: prediction === next[0],
    };
  }

  /** Draw as many bars as fit, always including the baseline's top token. @param {Size} availableSize */
  function drawPredictions(availableSize) {
    const visiblePredictions = next.slice(0, countPredictionRows(availableSize));
    if (baselineTop && !visiblePredictions.some(({ id }) => id === baselineTop.id))
      visiblePredictions.splice(-1, 1, baselineTop);
    return drawPredictionTable(visiblePredictions.map(createRow), availableSize, heading);
  }

  const getTable = () => ({
    columns: [heading, _("probability"), ...(baselinePredictions ? [_("baseline")] : []), _("logit")],
    rows: next.map((prediction) => [
      formatToken(prediction),
      prediction.probability,
      ...(baselinePredictions ? [prediction.before ?? null] : []),
      prediction.logit,
    ]),
  });
  /** @type {LegendItem[]} */
  const legend = [];
  if (baselinePredictions) legend.push({ label: _("baseline (before your changes)"), shape: "tick" });
  const lossPlaceholders = target && {
    token: quoteToken(target),
    probability: formatPercent(target.probability),
    loss: formatNumber(target.loss),
  };
  const isEndTarget = target && model.end_tokens.includes(target.id);
  const canContinue = createContinueAction(context, position, next[0]);
  const instruction = canContinue
    ? _("Each token gets a score, its [logit](logit), and from that a probability. Pick one to continue.")
    : _("Each token gets a score, its [logit](logit), and from that a probability.");
  const byteTokenHint = next.slice(0, EXPLAINED_TOKEN_COUNT).map(describeByteToken).find(Boolean);
  const notationHint = model.end_tokens.includes(next[0].id)
    ? _("{token} means that the text is finished.", { token: quoteToken(next[0]) })
    : byteTokenHint || (next[0].text.includes(" ") && _("A dot (·) is a space."));
  return {
    title:
      outputStack === "decoder" ? _("What comes after {token}", { token }) : _("What belongs at {token}", { token }),
    caption: [...linkGlossaryTerms(instruction), notationHint && ` ${notationHint}`],
    ...(hasLabels(model) && describeLabels(context, token)),
    body: [
      buildFigure({ name, fill: true, legend, getTable, drawFigure: drawPredictions }),
      lossPlaceholders &&
        buildNote(
          isEndTarget
            ? _("If the text ends here ({token}): {probability}, loss {loss}", lossPlaceholders)
            : _("True token {token}: {probability}, loss {loss}", lossPlaceholders),
          "summary",
        ),
      baselinePredictions &&
        next.every((prediction) => Math.abs(prediction.probability - (prediction.before ?? 0)) < 1e-6) &&
        buildNote(_("Your changes leave this prediction as it was.")),
      generatedText,
      buildTrailingWhitespaceHint(context),
      getStopReason(context) === "end-token" && buildNote(_("The text has reached the end token: it has finished.")),
      getStopReason(context) === "max-tokens" &&
        buildNote(_("The text has reached this model's limit of {limit} tokens.", { limit: model.max_tokens })),
    ],
  };
}

/** Build a hint if the decoder's last token is whitespace that was typed. @param {ViewContext} context */
function buildTrailingWhitespaceHint({ run, experiment }) {
  const lastCharacter = (experiment.target ?? experiment.text)?.at(-1) ?? "";
  const label = run.tokens.decoder?.at(-1)?.text ?? "";
  if (experiment.chat || experiment.continuation?.length || !/\s/.test(lastCharacter) || !label.endsWith(lastCharacter))
    return null;
  /** @type {Record<string, string>} */
  const hints = {
    " ": _("The text ends with a space (·). That is a token of its own, and it changes the prediction."),
    "\n": _("The text ends with a line break (↵). The model reads it too, and it changes the prediction."),
  };
  const symbol = formatToken({ text: lastCharacter });
  return buildNote(
    hints[lastCharacter] ??
      _("The text ends with a blank character ({symbol}). The model reads it too, and it changes the prediction.", {
        symbol,
      }),
    "hint",
  );
}
