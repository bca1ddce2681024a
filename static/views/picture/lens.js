// The logit lens of a picture: the most probable label after each block.

/** @import { LensPrediction } from "../../api/types.js" */
/** @import { Figure } from "../../charts/marks.js" */
/** @import { ViewContext } from "../../panel/mount.js" */
import { MIN_ROW_HEIGHT, drawBars } from "../../charts/bars.js";
import { _ } from "../../lib/i18n.js";
import { formatPercent } from "../../lib/number-format.js";
import { capitalizeText, formatToken } from "../../lib/text-format.js";
import { formatBlockLabel, parseSublayerName } from "../../state/sublayers.js";
import { listLensSublayers } from "../residual-stream/lens-row.js";

/**
 * Return the first and last block of each bar. With `isMerged`, consecutive blocks with one label share a bar.
 * @param {LensPrediction[]} predictions @param {boolean} isMerged
 */
function listBlockRanges(predictions, isMerged) {
  /** @type {{first: number, last: number}[]} */
  const ranges = [];
  predictions.forEach(({ id }, block) => {
    if (isMerged && id === predictions[block - 1]?.id) ranges[ranges.length - 1].last = block;
    else ranges.push({ first: block, last: block });
  });
  return ranges;
}

/**
 * @param {ViewContext} context @param {number} selectedBlock @param {(block: number) => void} onSelect
 * @returns {Promise<Figure>}
 */
export async function createLensFigure(context, selectedBlock, onSelect) {
  // The residual stream view sends the same request.
  const fields = { position: context.outputPosition, after: listLensSublayers(context) };
  const { guesses } = await context.fetchForExperiment("POST /api/lens", fields);
  const predictions = guesses.filter(({ name }) => parseSublayerName(name).kind === "ffn");
  const finalId = predictions[predictions.length - 1].id;

  /** @param {{first: number, last: number}} range */
  function createBar({ first, last }) {
    const prediction = predictions[last];
    const valueLabel = formatPercent(prediction.probability);
    return {
      id: `lens ${last}`,
      label: `${formatToken(prediction)}  ${first === last ? last : `${first}–${last}`}`,
      value: prediction.probability,
      valueLabel,
      tooltip: `${capitalizeText(formatBlockLabel(prediction.name))}: ${valueLabel}\n${prediction.text}`,
      color: prediction.id === finalId ? "output" : "subtle",
      bold: first <= selectedBlock && selectedBlock <= last,
      onActivate: () => onSelect(last),
    };
  }

  return {
    name: _("The label after each block"),
    fill: true,
    drawFigure: (availableSize) => {
      const isMerged = availableSize.height < predictions.length * MIN_ROW_HEIGHT;
      return drawBars(listBlockRanges(predictions, isMerged).map(createBar), availableSize, 1);
    },
    getTable: () => ({
      columns: [_("block"), _("label"), _("probability")],
      rows: predictions.map(({ text, probability }, block) => [block, text, probability]),
    }),
  };
}
