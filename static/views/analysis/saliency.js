// Input saliency: the text, colored by the effect of each token or word on a logit or logit difference.

/** @import { ExperimentFields, JobProgressLine, JobResult, StackName, Token } from "../../api/types.js" */
/** @import { Paragraph, TextSpan } from "../../charts/highlighted-text.js" */
/** @import { View, ViewContext } from "../../panel/mount.js" */
import { ApiError } from "../../api/errors.js";
import { buildFigure } from "../../charts/figure.js";
import { drawHighlightedText } from "../../charts/highlighted-text.js";
import { resolveKey } from "../../lib/collections.js";
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { formatSigned } from "../../lib/number-format.js";
import { capitalizeText, formatToken, quoteToken } from "../../lib/text-format.js";
import { subscribeToJob } from "../../panel/job-progress.js";
import { getLayout } from "../../state/media.js";
import { isPooled } from "../../state/output-head.js";
import { listStacks } from "../../state/sublayers.js";
import { buildButton, buildChoiceGroup, buildNote } from "../../ui/controls.js";
import { createPositionFigure } from "../shared/position-figure.js";
import { buildLogitMetric } from "./logit-metric.js";
import { findWordStarts } from "./word-segmentation.js";

/** @typedef {JobResult<"POST /api/saliency">} Saliency */
/** A token or word. `score` is undefined while it is pending. @typedef {{stack: StackName, start: number, text: string, score?: number}} ScoredUnit */
/** @typedef {Awaited<ReturnType<typeof buildLogitMetric>>} LogitMetric */

const MAX_FONT_SIZE = 28;
/** A score below this is displayed as 0.00. */
const MIN_REPORTED_SCORE = 0.005;
/** The errors of integrated gradients that a restart would repeat, and that occlusion does not have. */
const INTEGRATION_ERROR_CODES = ["discontinuous_at_zero", "not_converged", "cannot_differentiate"];
const METHOD_LABELS = { occlusion: _("Occlusion"), integrated_gradients: _("Integrated gradients") };
const UNIT_LABELS = { token: _("Tokens"), word: _("Whole words") };

/**
 * Without `result`, the tokens have the scores that the progress `lines` have reported.
 * @param {ViewContext} context @param {Saliency | undefined} result
 * @param {JobProgressLine<"POST /api/saliency">[]} lines @param {boolean} isByWord @returns {ScoredUnit[]}
 */
function listUnits({ run }, result, lines, isByWord) {
  const reportedTokens = result ? [] : lines.flatMap(({ tokens }) => tokens ?? []);
  const reportedScores = new Map(reportedTokens.map(({ stack, position, score }) => [`${stack} ${position}`, score]));
  return listStacks(run).flatMap((stack) =>
    result && isByWord
      ? result.words[stack].map((word) => ({ stack, ...word }))
      : run.tokens[stack].map(({ text }, start) => {
          const score = result ? result.scores[stack][start] : reportedScores.get(`${stack} ${start}`);
          return { stack, start, text, score };
        }),
  );
}

/**
 * Return the action that makes the metric that of `unit`: in a decoder, of predicting its first token.
 * @param {ViewContext} context @param {ScoredUnit} unit
 */
function createExplainAction({ scene, run, model, outputStack }, { stack, start }) {
  if (stack !== outputStack || isPooled(model) || (stack === "decoder" && start === 0)) return undefined;
  const { id, text } = run.tokens[stack][start];
  const fields =
    stack === "decoder" ? { position: start - 1, token: { id, text } } : { position: start, token: undefined };
  return () => selectPrediction(scene, stack, fields);
}

/** @param {ViewContext["scene"]} scene @param {StackName} stack @param {{position?: number, token?: Token}} fields */
function selectPrediction(scene, stack, { position, token }) {
  // A selected sublayer determines the stack of `position`.
  const sublayerFields = scene.snapshot?.stack === stack ? {} : { station: undefined, head: undefined };
  scene.updateSelection({
    ...sublayerFields,
    stack,
    position,
    token,
    versus: undefined,
    key: undefined,
    cell: undefined,
  });
}

/** @param {ViewContext} context @param {ScoredUnit[]} units @param {LogitMetric} metric @returns {Paragraph[]} */
function listParagraphs(context, units, metric) {
  const { scene, run, outputStack, outputPosition } = context;
  const isDecoder = outputStack === "decoder";
  const explainHint = _("Pick it to explain this prediction");

  /** @param {ScoredUnit} unit @returns {TextSpan} */
  function createSpan(unit) {
    const { stack, start, text, score } = unit;
    // A later token has a score only if a mask is off.
    const isUnread = stack === "decoder" && start > outputPosition && !score;
    const valueLabel = score === undefined || isUnread ? undefined : formatSigned(score);
    const onActivate = createExplainAction(context, unit);
    const isExplained = stack === outputStack && start === outputPosition + Number(isDecoder);
    return {
      id: `${stack} ${start}`,
      text,
      tooltip: [[quoteToken(unit), valueLabel].filter(Boolean).join(": "), onActivate && explainHint]
        .filter(Boolean)
        .join("\n"),
      value: valueLabel === undefined ? undefined : score,
      valueLabel,
      isFaint: valueLabel === undefined,
      outline: isExplained ? "output" : undefined,
      onActivate,
    };
  }

  const isLastPosition = outputPosition === run.tokens[outputStack].length - 1;
  /** @type {TextSpan} */
  const nextSpan = {
    id: "next",
    text: `→ ${isLastPosition ? metric.token : "?"}`,
    isVerbatim: true,
    tooltip: explainHint,
    outline: isLastPosition ? "output" : undefined,
    isFaint: !isLastPosition,
    onActivate: () => selectPrediction(scene, outputStack, {}),
  };
  const stackLabels = { encoder: _("encoder"), decoder: _("decoder") };
  const textStacks = listStacks(run).filter((stack) => !getLayout(run, stack));
  return textStacks.map((stack) => ({
    label: run.family === "encoder-decoder" ? stackLabels[stack] : undefined,
    spans: [
      ...units.filter((unit) => unit.stack === stack).map(createSpan),
      ...(stack === "decoder" ? [nextSpan] : []),
    ],
  }));
}

/** @param {ScoredUnit[]} units @param {LogitMetric} metric */
function describeFinding(units, metric) {
  const sorted = units.map((unit) => ({ ...unit, score: unit.score ?? 0 })).sort((a, b) => b.score - a.score);
  const [highest, lowest] = [sorted[0], sorted[sorted.length - 1]];
  const createPlaceholders = (/** @type {typeof highest} */ unit) => ({
    word: quoteToken(unit),
    score: formatSigned(unit.score),
    measure: metric.label,
  });
  const isRaised = highest.score >= MIN_REPORTED_SCORE;
  return [
    isRaised
      ? _("{word} does most for {measure} ({score}).", createPlaceholders(highest))
      : _("No part of the text raises {measure}.", { measure: metric.label }),
    lowest.score <= -MIN_REPORTED_SCORE && _("{word} works against it most ({score}).", createPlaceholders(lowest)),
  ];
}

/**
 * The server's words of a script without spaces are single tokens or characters, so a second job scores whole words.
 * @param {ViewContext} context @param {ExperimentFields<"POST /api/saliency">} fields @param {boolean} isByWord
 */
function subscribeToSaliency(context, fields, isByWord) {
  const job = subscribeToJob(context, "POST /api/saliency", fields);
  const textWords = Object.entries(job.result?.words ?? {}).filter(([stack]) => !context.run.layouts[stack]);
  const wordStarts = isByWord && job.result && findWordStarts(Object.fromEntries(textWords));
  return wordStarts ? subscribeToJob(context, "POST /api/saliency", { ...fields, word_starts: wordStarts }) : job;
}

/** @param {ViewContext} context @param {unknown} error */
function buildOcclusionOffer({ scene }, error) {
  if (!(error instanceof ApiError && INTEGRATION_ERROR_CODES.includes(error.code))) return undefined;
  const button = buildButton(_("Use occlusion"), () => scene.updateSelection({ saliency: "occlusion" }));
  return buildElement("div", { class: "row", role: "alert" }, buildNote(error.message, "error"), button);
}

/** @type {View} */
export async function renderSaliency(context) {
  const { run, scene, selection } = context;
  const method = resolveKey(METHOD_LABELS, selection.saliency, "occlusion");
  const unitName = resolveKey(UNIT_LABELS, selection.saliencyUnit, "token");
  const metric = await buildLogitMetric(context);
  const isByWord = unitName === "word";
  const { result, lines, error, status } = subscribeToSaliency(context, { ...metric.fields, method }, isByWord);
  const allUnits = listUnits(context, result, lines, isByWord);
  const units = allUnits.filter(({ stack }) => !getLayout(run, stack));
  const mediaUnits = allUnits.filter(({ stack }) => getLayout(run, stack));
  const title = mediaUnits.length ? _("Which parts of the input mattered?") : _("Which words mattered?");
  const scale = { limit: Math.max(MIN_REPORTED_SCORE, ...units.map(({ score }) => Math.abs(score ?? 0))) };
  const paragraphs = listParagraphs(context, units, metric);
  const figure = buildFigure({
    name: _("Which words mattered?"),
    fill: !mediaUnits.length,
    legend: result || lines.length ? [{ label: _("effect, in logits"), scale }] : [],
    drawFigure: (availableSize) => drawHighlightedText(paragraphs, scale, availableSize, MAX_FONT_SIZE),
    getTable: () => ({
      columns: [_("token"), _("stack"), _("position"), _("effect, in logits")],
      rows: units.map((unit) => [formatToken(unit), unit.stack, unit.start, unit.score ?? null]),
    }),
  });
  const mediaFigure =
    mediaUnits.length > 0 &&
    (await createPositionFigure(context, {
      stack: mediaUnits[0].stack,
      values: mediaUnits.map(({ score }) => score ?? 0),
      name: _("effect, in logits"),
      isSigned: true,
    }));
  const methodDescription =
    method === "occlusion" && mediaFigure
      ? _("Occlusion zeroes the embeddings of one region at a time. It misses regions that stand in for each other.")
      : method === "occlusion"
        ? _(
            "Occlusion zeroes one embedding at a time. It misses words that stand in for each other, and a zero is an input that the model never saw.",
          )
        : _(
            "Integrated gradients fade all embeddings in from zero, and share out the change. Another starting point would give other scores.",
          );
  const sentences = [...(result && !mediaFigure ? describeFinding(units, metric) : []), methodDescription];
  return {
    title,
    caption: capitalizeText(sentences.filter(Boolean).join(" ")),
    controls: metric.controls,
    body: [
      ...metric.notes,
      buildElement(
        "div",
        { class: "row job-status" },
        buildChoiceGroup(_("Method"), METHOD_LABELS, method, (saliency) => scene.updateSelection({ saliency })),
        units.length > 0 &&
          buildChoiceGroup(_("Show"), UNIT_LABELS, unitName, (saliencyUnit) => scene.updateSelection({ saliencyUnit })),
        buildOcclusionOffer(context, error) ||
          status ||
          (!isPooled(context.model) && buildNote(_("Pick a token to explain how it was predicted."), "screen-only")),
      ),
      mediaFigure && buildFigure(mediaFigure),
      units.length > 0 && figure,
    ],
  };
}
