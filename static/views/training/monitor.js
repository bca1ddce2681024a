// The content that monitors a training job: loss, samples, attention maps, progress and result.

/** @import { TrainingPlan, TrainingOutcome } from "../../api/types.js" */
/** @import { Child } from "../../lib/dom.js" */
/** @import { ViewContent } from "../../panel/view-layout.js" */
/** @import { TrainingJob } from "../../state/training-job.js" */
import { buildFigure } from "../../charts/figure.js";
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { formatFixed, formatInteger, formatNumber } from "../../lib/number-format.js";
import { quoteToken } from "../../lib/text-format.js";
import { createAttentionHistoryFigure, createAttentionMapsFigure, formatEvaluationTitle } from "./attention-maps.js";
import { createLossFigure } from "./loss-chart.js";

/** @param {TrainingJob} job @param {TrainingPlan} plan @returns {ViewContent} */
export function buildLossContent(job, plan) {
  const { evaluations, selectedIndex } = job;
  const handleInput = (/** @type {any} */ event) => job.selectEvaluation(Number(event.target.value));
  const stepLabel = _("Step {step}", { step: formatInteger(evaluations[selectedIndex]?.step ?? 0) });
  const slider = buildElement("input", {
    type: "range",
    min: 0,
    max: evaluations.length - 1,
    value: String(selectedIndex),
    "aria-valuetext": stepLabel,
    oninput: handleInput,
  });
  return {
    title: _("Loss during training"),
    caption: _(
      "The loss on each next character, in nats: lower is better. The n-gram baseline just counts what followed the same few characters before (Kneser-Ney {order}-gram).",
      { order: plan.count_model_order },
    ),
    controls: [
      buildElement("label", { class: "history-slider" }, _("Look back"), slider),
      buildElement("span", { class: "step-label" }, stepLabel),
    ],
    body: [buildFigure(createLossFigure(job, plan))],
  };
}

/** @param {TrainingJob} job @param {TrainingPlan} plan @returns {ViewContent} */
export function buildSamplesContent({ evaluations, selectedIndex }, { phrase }) {
  const samples = [...new Set([selectedIndex, 0])].flatMap((index) => {
    const { step, sample } = evaluations[index];
    return [
      buildElement("h3", {}, formatEvaluationTitle(evaluations[index])),
      buildElement(
        "p",
        { class: `sample ${step ? "" : "untrained"}`, dir: "auto" },
        buildElement("span", {}, phrase),
        sample,
      ),
    ];
  });
  return {
    title: _("What it writes"),
    caption: _("It is given the marked words, and goes on one character at a time."),
    body: samples,
  };
}

/** @param {TrainingJob} job @param {TrainingPlan} plan @returns {ViewContent} */
export function buildAttentionContent({ evaluations, selectedIndex }, { phrase }) {
  return {
    title: _("Attention weights"),
    caption: _("A row is one character of {phrase}. Coloured spots are the ones it looks at.", {
      phrase: quoteToken({ text: phrase }),
    }),
    body: [buildFigure(createAttentionMapsFigure(evaluations[selectedIndex], phrase))],
  };
}

/**
 * Compare the first, the middle and the latest evaluation.
 * @param {TrainingJob} job @param {TrainingPlan} plan @returns {ViewContent}
 */
export function buildAttentionHistoryContent({ evaluations }, { phrase }) {
  const indices = new Set([0, Math.floor(evaluations.length / 2), evaluations.length - 1]);
  const comparedEvaluations = [...indices].map((index) => evaluations[index]);
  return {
    title: _("Attention during training"),
    caption: _("Each map is one head, numbered block.head. A row is one character of {phrase}.", {
      phrase: quoteToken({ text: phrase }),
    }),
    body: [buildFigure(createAttentionHistoryFigure(comparedEvaluations, phrase))],
  };
}

/** @param {TrainingJob} job @returns {Child[]} */
export function buildTrainingProgress({ plan, progress, config, isStopping }) {
  const seconds = Math.min(progress.seconds, config.seconds);
  const placeholders = plan && {
    parameters: formatInteger(plan.parameters),
    passes: formatNumber(Math.round(progress.passes * 10) / 10),
    seconds: formatInteger(seconds),
    total: formatInteger(config.seconds),
  };
  const progressLabel = placeholders
    ? _("{seconds} of {total} s. Training {parameters} weights. Times through the text: {passes}.", placeholders)
    : _("Reading the text…");
  const isFinishing = isStopping || progress.seconds >= config.seconds;
  return [
    buildElement("progress", { max: config.seconds, value: seconds, "aria-label": _("Training") }),
    buildElement("p", {}, isFinishing ? _("Evaluating the best model and saving it…") : progressLabel),
  ];
}

/**
 * With `plan`, the summary notes when the chart used fewer validation characters than the final evaluation.
 * @param {TrainingOutcome} result @param {TrainingPlan} [plan] @returns {Child}
 */
export function buildResultSummary(
  { validation_loss: modelLoss, count_model_loss: ngramLoss, measured, ending },
  plan,
) {
  const lossSummary = _("On {count} held-out characters its final loss is {ours}, and the baseline's is {theirs}.", {
    count: formatInteger(measured),
    ours: formatFixed(modelLoss),
    theirs: formatFixed(ngramLoss),
  });
  const subsetNote = plan && ngramLoss !== plan.count_model_loss && _("The chart uses fewer, to be quick.");
  const isOverfitting = ending === "memorising";
  const advice = isOverfitting
    ? _("It began to learn the text by heart (overfitting), so it stopped. A longer text helps.")
    : modelLoss >= ngramLoss && _("More time or a longer text helps.");
  return buildElement(
    "p",
    {},
    buildElement(
      "strong",
      {},
      modelLoss < ngramLoss ? _("It beats the n-gram baseline.") : _("The n-gram baseline is still ahead."),
    ),
    " ",
    lossSummary,
    " ",
    subsetNote,
    " ",
    advice,
  );
}
