// The output view of the heads that predict something at every token, and of a model with no output head.

/** @import { RunResponse } from "../api/types.js" */
/** @import { Paragraph } from "../charts/highlighted-text.js" */
/** @import { Drawing, Size } from "../charts/marks.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { View, ViewContext } from "../panel/mount.js" */
/** @import { TableData } from "../ui/table.js" */
import { fetchCached } from "../api/cache.js";
import { buildFigure } from "../charts/figure.js";
import { drawHighlightedText } from "../charts/highlighted-text.js";
import { buildElement } from "../lib/dom.js";
import { _ } from "../lib/i18n.js";
import { formatInteger, formatPercent } from "../lib/number-format.js";
import { formatToken, quoteToken } from "../lib/text-format.js";
import { removeInterventions } from "../state/interventions.js";
import { listLabels } from "../state/output-head.js";
import { buildButton, buildNote } from "../ui/controls.js";

/** @typedef {NonNullable<RunResponse["answer"]>} Answer */

const FONT_SIZES = [14, 11];
const PROBABILITY_SCALE = { limit: 1, color: "output" };

/** Return the run without interventions, or null if there are none. @param {ViewContext} context */
function fetchBaselineRun({ run, experiment, signal }) {
  return run.changed ? fetchCached("POST /api/run", { body: removeInterventions(experiment), signal }) : null;
}

/** Select the token at `position`, and `token` as the logit to explain. @param {ViewContext} context @param {number} position @param {object} [token] */
function selectOutput({ scene, outputStack }, position, token) {
  scene.updateSelection({ stack: outputStack, position, token, versus: undefined, key: undefined, cell: undefined });
}

/**
 * Draw the labels at any length, in a text that scrolls to the span `targetId` if it does not fit.
 * @param {Paragraph[]} paragraphs @param {string} targetId @param {Size} availableSize @returns {Drawing}
 */
function drawText(paragraphs, targetId, { width, height }) {
  const drawings = FONT_SIZES.map((size) =>
    drawHighlightedText(paragraphs, PROBABILITY_SCALE, { width, height: Infinity }, size),
  );
  const drawing = drawings.find((item) => item.height <= height) ?? drawings[drawings.length - 1];
  const box = drawing.marks.find((mark) => mark.type === "box" && mark.target?.id === targetId);
  return box?.type === "box" ? { ...drawing, scrollTarget: { ...box, key: targetId } } : drawing;
}

/** @param {string} name @param {Paragraph[]} paragraphs @param {string} targetId @param {() => TableData} getTable */
function buildTextFigure(name, paragraphs, targetId, getTable) {
  return buildFigure({
    name,
    fill: true,
    legend: [{ label: _("probability"), scale: PROBABILITY_SCALE }],
    getTable,
    drawFigure: (availableSize) => drawText(paragraphs, targetId, availableSize),
  });
}

/** Build the text with each token's top label. The most common label has no color. @param {ViewContext} context @returns {Promise<Child>} */
export async function buildTokenLabels(context) {
  const { run, outputStack, outputPosition } = context;
  const [tokens, labels] = [run.tokens[outputStack], run.token_labels ?? []];
  const baselineLabels = (await fetchBaselineRun(context))?.token_labels;
  const [[commonLabel]] = [...Map.groupBy(labels, ({ id }) => id).values()].sort((a, b) => b.length - a.length);
  const spans = labels.map((label, position) => {
    const baselineLabel = baselineLabels?.[position];
    const isChanged = baselineLabel && baselineLabel.id !== label.id;
    const valueLabel = isChanged ? `${formatToken(baselineLabel)} → ${formatToken(label)}` : formatToken(label);
    return {
      id: `token ${position}`,
      text: tokens[position].text,
      tooltip: `${quoteToken(tokens[position])}: ${valueLabel} ${formatPercent(label.probability)}`,
      value: label.id === commonLabel.id ? undefined : label.probability,
      valueLabel,
      isFaint: tokens[position].special,
      outline: position === outputPosition ? "foreground" : undefined,
      onActivate: () => selectOutput(context, position),
    };
  });
  return buildTextFigure(_("The label of each token"), [{ spans }], `token ${outputPosition}`, () => ({
    columns: [_("token"), _("label"), _("probability")],
    rows: labels.map((label, position) => [formatToken(tokens[position]), label.text, label.probability]),
  }));
}

/** @param {Answer} answer */
function formatAnswer({ text, probability }) {
  const quotedText = _("“{token}”", { token: `\u2068${text}\u2069` });
  return `${quotedText} ${formatPercent(probability)}`;
}

/** The answer span, and the probability of each token as its start and as its end. @type {View} */
export async function renderAnswer(context) {
  const { run, model, outputStack } = context;
  const title = _("The answer");
  const { answer } = run;
  if (!answer) return { title, caption: _("Type a question, and a passage that contains its answer."), body: [] };
  const baselineAnswer = (await fetchBaselineRun(context))?.answer;
  const tokens = run.tokens[outputStack];
  const columns = [answer.start_probabilities, answer.end_probabilities];
  const [headings, labels] = [[_("start"), _("end")], listLabels(model)];
  const paragraphs = columns.map((probabilities, column) => ({
    label: headings[column],
    spans: tokens.map((token, position) => ({
      id: `${labels[column].text} ${position}`,
      text: token.text,
      tooltip: `${quoteToken(token)}: ${headings[column]} ${formatPercent(probabilities[position])}`,
      value: probabilities[position],
      isFaint: token.special,
      outline: position >= answer.start && position <= answer.end ? "output" : undefined,
      onActivate: () => selectOutput(context, position, labels[column]),
    })),
  }));
  const getTable = () => ({
    columns: [_("token"), ...headings],
    rows: tokens.map((token, position) => [formatToken(token), ...columns.map((column) => column[position])]),
  });
  return {
    title,
    caption: _("Each token has a probability of starting the answer, and one of ending it."),
    body: [
      buildNote(buildElement("b", {}, formatAnswer(answer)), "summary"),
      baselineAnswer && buildNote(_("Baseline: {answer}", { answer: formatAnswer(baselineAnswer) })),
      answer.no_answer_probability > answer.probability &&
        buildNote(_("The model prefers its first token, which means that it finds no answer."), "hint"),
      buildTextFigure(_("Start and end probabilities"), paragraphs, `start ${answer.start}`, getTable),
    ],
  };
}

/** @type {View} */
export function renderMissingHead({ scene, model, outputStack }) {
  const caption = _(
    "This model has no output head, so it predicts nothing. Its result is one vector of {width} numbers per token, which a sentence embedder pools into one for the text.",
    { width: formatInteger(model.config.width) },
  );
  const button = buildButton(_("Show the vectors"), () => scene.selectSublayer(`${outputStack}.out`));
  return { title: _("Output"), caption: "", body: [buildNote(caption), buildElement("div", { class: "row" }, button)] };
}
