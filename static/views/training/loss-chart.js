// Training and validation loss by step, with the uniform and n-gram baselines.

/** @import { TrainingEvaluation, TrainingPlan } from "../../api/types.js" */
/** @import { Drawing, Figure, Mark, Size } from "../../charts/marks.js" */
/** @import { TrainingJob } from "../../state/training-job.js" */
import { createBox, createLine, createText } from "../../charts/marks.js";
import { clampNumber, createRange } from "../../lib/collections.js";
import { _ } from "../../lib/i18n.js";
import { formatFixed, formatInteger, formatNumber } from "../../lib/number-format.js";

const MARGIN = { left: 38, right: 14, top: 14, bottom: 22 };
const MIN_LOSS = 0.01;
const LOSS_TICKS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1, 1.5, 2, 3, 4, 6, 8];
const TICK_FONT_SIZE = 11;

/** @type {["training_loss" | "validation_loss", string][]} */
const CURVES = [
  ["training_loss", "subtle"],
  ["validation_loss", "output"],
];

/** Return a round tick interval that divides `maxStep` into about five parts. @param {number} maxStep */
function computeTickInterval(maxStep) {
  const power = 10 ** Math.floor(Math.log10(maxStep / 2.5));
  return power * ([1, 2, 5].find((multiplier) => maxStep / (multiplier * power) <= 6) ?? 10);
}

/** @param {TrainingEvaluation} evaluation */
function formatEvaluation({ step, validation_loss: validationLoss, training_loss: trainingLoss }) {
  return _("Step {step}\nValidation loss: {heldOut}\nTraining loss: {training}", {
    step: formatInteger(step),
    heldOut: formatFixed(validationLoss),
    training: formatFixed(trainingLoss),
  });
}

/** @param {TrainingJob} job @param {TrainingPlan} plan @param {Size} availableSize @returns {Drawing} */
function drawLossChart(job, plan, availableSize) {
  const { evaluations, selectedIndex, bestIndex } = job;
  const [left, right, top, bottom] = [
    MARGIN.left,
    availableSize.width - MARGIN.right,
    MARGIN.top,
    availableSize.height - MARGIN.bottom,
  ];
  const losses = [
    plan.even_guess,
    plan.count_model_loss,
    ...evaluations.flatMap((evaluation) => CURVES.map(([name]) => evaluation[name])),
  ];
  const [low, high] = [Math.max(MIN_LOSS, 0.85 * Math.min(...losses)), 1.1 * Math.max(...losses)];
  const maxStep = Math.max(50, evaluations.at(-1)?.step ?? 0);
  const scaleX = (/** @type {number} */ step) => left + ((right - left) * step) / maxStep;
  // The logarithmic axis keeps small late improvements visible.
  const scaleY = (/** @type {number} */ loss) =>
    bottom - ((bottom - top) * Math.log(Math.max(loss, low) / low)) / Math.log(high / low);

  /** @type {Mark[]} */
  const marks = [];
  let lastLabelY = Infinity;
  for (const loss of LOSS_TICKS.filter((tick) => low <= tick && tick <= high)) {
    if (lastLabelY - scaleY(loss) < 1.5 * TICK_FONT_SIZE) continue;
    lastLabelY = scaleY(loss);
    marks.push(
      createLine([left, scaleY(loss), right, scaleY(loss)], "background"),
      createText(left - 6, scaleY(loss), formatNumber(loss), { align: "right", size: TICK_FONT_SIZE, fill: "muted" }),
    );
  }
  const tickInterval = computeTickInterval(maxStep);
  for (const step of createRange(Math.floor(maxStep / tickInterval) + 1).map((count) => count * tickInterval)) {
    const name = step ? formatInteger(step) : _("step 0");
    marks.push(
      createText(Math.min(scaleX(step), right - 4), bottom + 12, name, {
        align: "center",
        size: TICK_FONT_SIZE,
        fill: "muted",
      }),
    );
  }
  marks.push(createLine([left, top, left, bottom, right, bottom], "divider"));

  const labelsOverlap = scaleY(plan.count_model_loss) - scaleY(plan.even_guess) < 2 * TICK_FONT_SIZE;
  /** @type {[number, string, string, number][]} */
  const baselines = [
    [plan.even_guess, _("Uniform baseline: {loss}", { loss: formatFixed(plan.even_guess) }), "muted", -9],
    [
      plan.count_model_loss,
      _("N-gram baseline: {loss}", { loss: formatFixed(plan.count_model_loss) }),
      "success",
      labelsOverlap ? 10 : -9,
    ],
  ];
  for (const [loss, name, color, offset] of baselines) {
    marks.push(
      createLine([left, scaleY(loss), right, scaleY(loss)], color, { dashed: true }),
      createText(right - 8, scaleY(loss) + offset, name, { align: "right", size: 12, fill: color }),
    );
  }
  if (!evaluations.length) return { ...availableSize, marks };

  marks.push(
    createLine(
      [scaleX(evaluations[selectedIndex].step), top, scaleX(evaluations[selectedIndex].step), bottom],
      "hatch",
    ),
  );
  for (const [name, color] of CURVES)
    marks.push(
      createLine(
        evaluations.flatMap((evaluation) => [scaleX(evaluation.step), scaleY(evaluation[name])]),
        color,
        { thickness: 2.5 },
      ),
    );
  marks.push(
    createBox(scaleX(evaluations[bestIndex].step) - 5, scaleY(evaluations[bestIndex].validation_loss) - 5, 10, 10, {
      fill: "foreground",
      stroke: "surface",
      radius: 5,
    }),
  );
  const getBoundaryX = (/** @type {number} */ nextIndex) =>
    scaleX(
      (evaluations[Math.max(nextIndex - 1, 0)].step +
        evaluations[clampNumber(nextIndex, 0, evaluations.length - 1)].step) /
        2,
    );
  evaluations.forEach((evaluation, index) => {
    const target = {
      id: `evaluation/${index}`,
      getTooltip: () => formatEvaluation(evaluation),
      onActivate: () => job.selectEvaluation(index),
    };
    marks.push(
      createBox(getBoundaryX(index), top, Math.max(1, getBoundaryX(index + 1) - getBoundaryX(index)), bottom - top, {
        target,
      }),
    );
  });
  return { ...availableSize, marks };
}

/** @param {TrainingJob} job @param {TrainingPlan} plan @returns {Figure} */
export function createLossFigure(job, plan) {
  const evaluation = job.evaluations[job.selectedIndex];
  const formatLegendLabel = (/** @type {string} */ name, /** @type {number | undefined} */ loss) =>
    loss === undefined ? name : `${name} ${formatFixed(loss)}`;
  return {
    name: _("Loss"),
    fill: true,
    legend: [
      {
        label: formatLegendLabel(_("Validation loss (held-out text)"), evaluation?.validation_loss),
        color: "output",
        shape: "line",
      },
      { label: formatLegendLabel(_("Training loss"), evaluation?.training_loss), color: "subtle", shape: "line" },
      { label: _("Best so far: the one that is kept"), color: "foreground" },
    ],
    drawFigure: (availableSize) => drawLossChart(job, plan, availableSize),
    getTable: () => ({
      columns: [_("step"), _("seconds"), _("Validation loss (held-out text)"), _("Training loss")],
      rows: job.evaluations.map(({ step, seconds, validation_loss: validationLoss, training_loss: trainingLoss }) => [
        step,
        seconds,
        validationLoss,
        trainingLoss,
      ]),
    }),
  };
}
