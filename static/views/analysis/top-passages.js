// The passages of a bundled text, or of the user's own, on which one neuron or head is most active.

/** @import { JobResult } from "../../api/types.js" */
/** @import { Paragraph } from "../../charts/highlighted-text.js" */
/** @import { Child } from "../../lib/dom.js" */
/** @import { ViewContext } from "../../panel/mount.js" */
import { buildFigure } from "../../charts/figure.js";
import { drawHighlightedText } from "../../charts/highlighted-text.js";
import { resolveKey } from "../../lib/collections.js";
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { formatInteger, formatNumber, formatRoundedPercent } from "../../lib/number-format.js";
import { sessionStore } from "../../lib/storage.js";
import { capitalizeText, formatToken, quoteToken } from "../../lib/text-format.js";
import { subscribeToRequest } from "../../panel/job-progress.js";
import { formatHeadLabel, parseSublayerName } from "../../state/sublayers.js";
import { buildButton, buildChoiceGroup } from "../../ui/controls.js";
import { discardDrafts } from "../../ui/drafts.js";
import { buildForm, buildTextField } from "../../ui/forms.js";
import { MAX_FILE_KILOBYTES, TextFilePicker } from "../../ui/text-file-picker.js";

/** @typedef {JobResult<"POST /api/passages">} TopPassages */
/** @typedef {{station: string, neuron?: number, head?: number}} Unit */

const MAX_FONT_SIZE = 15;
/** The user's text is too long for a link, so the tab stores it. */
const TEXT_STORAGE_KEY = "passage-text";
const TEXT_FIELD = "passages";
const CORPUS_LABELS = { bundled: _("Sample text"), own: _("Your text") };

const filePicker = new TextFilePicker();
let isEditingText = false;

/** @param {ViewContext} context @param {string | undefined} text */
function storeText({ rerenderView }, text) {
  if (text !== undefined) {
    sessionStore.writeText(TEXT_STORAGE_KEY, text);
    discardDrafts([TEXT_FIELD]);
    isEditingText = false;
  }
  rerenderView();
}

/** @param {ViewContext} context @param {string} text */
function buildTextForm(context, text) {
  const placeholders = { limit: MAX_FILE_KILOBYTES };
  const title =
    context.run.family === "encoder-decoder"
      ? _("One “source → target” a line, up to {limit} KB. It is not part of a link.", placeholders)
      : _("One passage a line, up to {limit} KB. It is not part of a link.", placeholders);
  const submitText = (/** @type {Record<string, string>} */ values) => {
    filePicker.clearFile();
    storeText(context, values[TEXT_FIELD]);
  };
  return buildForm(submitText, [
    buildTextField(title, TEXT_FIELD, text, 4),
    buildElement("button", { class: "primary" }, _("Search")),
  ]);
}

/** @param {TopPassages} result @param {Unit} unit @returns {Paragraph[]} */
function listParagraphs({ passages }, { station }) {
  const hasOwnKeys = parseSublayerName(station).kind === "self_attn";
  return passages.map(({ tokens, activations, position, key, source }, rank) => {
    const keyDescription =
      key &&
      _("It attends most to {token} ({weight}).", {
        token: quoteToken(key.token),
        weight: formatRoundedPercent(key.weight),
      });
    const spans = tokens.map((token, index) => ({
      id: `passage ${rank} ${index}`,
      text: token.text,
      value: activations[index],
      outline: hasOwnKeys && index === key?.position ? "foreground" : undefined,
      tooltip: [`${quoteToken(token)}: ${formatNumber(activations[index])}`, index === position && keyDescription]
        .filter(Boolean)
        .join("\n"),
    }));
    const sourceSpans = (source ? `← ${source}`.split(" ") : []).map((word, index) => ({
      id: `source ${rank} ${index}`,
      text: ` ${word}`,
      tooltip: keyDescription && !hasOwnKeys ? keyDescription : word,
      isFaint: true,
    }));
    return { label: formatNumber(activations[position]), spans: [...spans, ...sourceSpans] };
  });
}

/** @param {TopPassages} result @param {Unit} unit */
function buildPassageFigure(result, unit) {
  const { passages } = result;
  const isHead = unit.head !== undefined;
  const limit = Math.max(...passages.flatMap(({ activations }) => activations.map(Math.abs)));
  const scale = { limit, color: isHead ? "attention" : undefined };
  const valueName = isHead ? _("norm of what it adds") : _("activation");
  const paragraphs = listParagraphs(result, unit);
  const hasOutlines = parseSublayerName(unit.station).kind === "self_attn";
  return buildFigure({
    name: _("Top passages"),
    fill: true,
    legend: [
      { label: valueName, scale },
      ...(hasOutlines
        ? [{ label: _("outlined: what it attends to there"), shape: /** @type {const} */ ("line") }]
        : []),
    ],
    drawFigure: (availableSize) => drawHighlightedText(paragraphs, scale, availableSize, MAX_FONT_SIZE),
    getTable: () => ({
      columns: [_("token"), valueName, ...(isHead ? [_("attends to")] : []), _("line"), _("passage")],
      rows: passages.map(({ tokens, activations, position, key, line, text }) => [
        formatToken(tokens[position]),
        activations[position],
        ...(key ? [formatToken(key.token)] : []),
        line,
        text,
      ]),
    }),
  });
}

/** @param {ViewContext} context @param {TopPassages} result @param {Unit} unit */
function describeFinding({ run }, { passages: [top], token_count: tokenCount, mean }, { station, neuron, head }) {
  const value = top.activations[top.position];
  const placeholders = {
    part: head === undefined ? _("neuron {neuron}", { neuron }) : formatHeadLabel(station, head, run.family),
    count: formatInteger(tokenCount),
    token: quoteToken(top.tokens[top.position]),
    key: top.key && quoteToken(top.key.token),
    value: formatNumber(value),
    mean: formatNumber(mean),
  };
  if (value <= 0) return _("On these {count} tokens, {part} never rises above 0.", placeholders);
  return top.key
    ? _(
        "Of {count} tokens, {part} adds most at {token} ({value}, against a mean of {mean}), where it reads {key}.",
        placeholders,
      )
    : _("Of {count} tokens, {part} fires most at {token} ({value}, against a mean of {mean}).", placeholders);
}

/** @param {ViewContext} context @param {Unit} unit @returns {{caption: string, body: Child[]}} */
export function renderTopPassages(context, unit) {
  const { scene, selection, experiment, rerenderView } = context;
  const corpus = resolveKey(CORPUS_LABELS, selection.corpus, "bundled");
  const text = corpus === "own" ? sessionStore.readText(TEXT_STORAGE_KEY) : undefined;
  const needsText = text !== undefined && (isEditingText || !text.trim());
  const job = needsText
    ? undefined
    : subscribeToRequest(context, "POST /api/passages", { model: experiment.model, ...unit, text });
  const showsForm = needsText || (text !== undefined && Boolean(job?.error));
  const editText = () => {
    isEditingText = true;
    rerenderView();
  };
  const limitation = _(
    "The top passages of the baseline model show only the strongest responses in this text, not all that it does.",
  );
  return {
    caption: job?.result ? `${capitalizeText(describeFinding(context, job.result, unit))} ${limitation}` : limitation,
    body: [
      buildElement(
        "div",
        { class: "row job-status" },
        buildChoiceGroup(_("Text to search"), CORPUS_LABELS, corpus, (value) =>
          scene.updateSelection({ corpus: value }),
        ),
        text !== undefined && !showsForm && buildButton(_("Change the text"), editText),
        text === undefined ? [] : filePicker.buildControls((fileText) => storeText(context, fileText)),
        job?.status,
      ),
      showsForm && buildTextForm(context, text ?? ""),
      job?.result && buildPassageFigure(job.result, unit),
    ],
  };
}
