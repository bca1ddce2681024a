// A figure of one value per patch, drawn over the picture.

/** @import { Figure } from "../../../charts/marks.js" */
/** @import { ColorScale } from "../../../charts/scales.js" */
/** @import { ViewContext } from "../../../panel/mount.js" */
import { createDivergingScale, createSequentialScale } from "../../../charts/scales.js";
import { _ } from "../../../lib/i18n.js";
import { formatNumber, formatSigned } from "../../../lib/number-format.js";
import { drawPicture } from "./drawing.js";
import { fetchPicture, formatPatchLabel } from "./picture.js";

/** A few patches often have far larger values than all others, and would leave those invisible. */
const SCALE_QUANTILE = 0.95;

/**
 * `values` and `selected` are by position. `color` is the hue of unsigned values.
 * @param {ViewContext} context
 * @param {{values: ArrayLike<number | null | undefined>, name: string, isSigned?: boolean, color?: string,
 *   formatValue?: (value: number) => string, selected?: number, onSelect?: (position: number) => void}} options
 * @returns {Promise<Figure>}
 */
export async function createPictureFigure(context, options) {
  const { values, name, isSigned, color = "attention", selected, onSelect } = options;
  const { formatValue = isSigned ? formatSigned : formatNumber } = options;
  const picture = await fetchPicture(context);
  const tokens = context.run.tokens.encoder;
  const patchValues = [Array.from(values, (value) => value ?? 0).slice(picture.firstPosition)];
  const scale = isSigned
    ? createDivergingScale(patchValues)
    : createSequentialScale(patchValues, color, SCALE_QUANTILE);
  const describePosition = (/** @type {number} */ position) => {
    const label = position < picture.firstPosition ? tokens[position].text : formatPatchLabel(picture, position);
    const value = values[position];
    return value == null ? label : `${label}: ${formatValue(value)}`;
  };
  const pictureOptions = {
    id: "overlay",
    overlay: { values, scale },
    selected,
    getTooltip: describePosition,
    onActivate: onSelect,
    classToken: tokens[0].text,
  };
  return {
    name,
    fill: true,
    legend: scale.limit ? [{ label: name, scale }] : [],
    drawFigure: (availableSize) => drawPicture(picture, pictureOptions, availableSize),
    getTable: () => ({
      columns: [_("patch"), _("position"), name],
      rows: tokens.map(({ text }, position) => [text, position, values[position] ?? null]),
    }),
  };
}
