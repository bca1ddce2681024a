// The cross-entropy loss at each position.

/** @import { LegendItem } from "../charts/marks.js" */
/** @import { View } from "../panel/mount.js" */
import { drawBars } from "../charts/bars.js";
import { buildFigure } from "../charts/figure.js";
import { _ } from "../lib/i18n.js";
import { formatFixed, formatPercent } from "../lib/number-format.js";
import { formatToken, quoteToken } from "../lib/text-format.js";
import { buildNote } from "../ui/controls.js";
import { buildEmptyTargetHint } from "./shared/target-hint.js";

/** @type {View} */
export async function renderLoss(context) {
  const { run, scene, selection, outputStack, outputPosition, fetchForExperiment } = context;
  const { rows, mean, even_guess: uniformLoss } = await fetchForExperiment("POST /api/loss");
  const title = _("Loss at every position");
  const caption = _(
    "Every position predicts the token after it. The lower the probability of the true one, the longer the bar.",
  );
  const targetHint = buildEmptyTargetHint(context);
  if (targetHint) return { title, caption, body: [targetHint] };
  if (mean === null)
    return { title, caption, body: [buildNote(_("No true next token is known yet. Make the text longer."))] };
  const scoredRows = rows.flatMap(({ best, truth: target }, position) =>
    target ? [{ best, target, position, token: run.tokens[outputStack][position] }] : [],
  );
  const bars = scoredRows.map(({ best, target, position, token }) => {
    const placeholders = {
      truth: quoteToken(target),
      chance: formatPercent(target.probability),
      best: quoteToken(best),
      top: formatPercent(best.probability),
    };
    return {
      id: `row ${position}`,
      label: `\u200e${formatToken(token)}\u200e → ${formatToken(target)}`,
      value: target.loss,
      tick: uniformLoss,
      valueLabel: formatFixed(target.loss),
      tooltip: _("The true token {truth} got {chance}. The top prediction was {best} with {top}.", placeholders),
      bold: position === outputPosition,
      onActivate: () =>
        scene.updateSelection({
          stack: outputStack,
          position,
          station: selection.stack === outputStack ? selection.station : undefined,
        }),
    };
  });
  const getTable = () => ({
    columns: [
      _("token"),
      _("true next token"),
      _("its probability"),
      _("loss"),
      _("top prediction"),
      _("its probability"),
    ],
    rows: scoredRows.map(({ token, target, best }) => [
      formatToken(token),
      formatToken(target),
      target.probability,
      target.loss,
      formatToken(best),
      best.probability,
    ]),
  });
  /** @type {LegendItem[]} */
  const legend = [
    { label: _("loss, in nats"), color: "output" },
    { label: _("uniform baseline"), shape: "tick" },
  ];
  const summary = _("Mean loss {mean}. The uniform baseline, with every token equally likely, is {even}.", {
    mean: formatFixed(mean),
    even: formatFixed(uniformLoss),
  });
  const figure = buildFigure({
    name: _("Loss by position"),
    fill: true,
    legend,
    getTable,
    drawFigure: (availableSize) => drawBars(bars, availableSize),
  });
  return { title, caption, body: [buildNote(summary, "summary"), figure] };
}
