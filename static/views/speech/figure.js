// A figure of one value per encoder position, drawn as a strip under the spectrogram.

/** @import { Figure, Rect } from "../../charts/marks.js" */
/** @import { ViewContext } from "../../panel/mount.js" */
/** @typedef {{values: ArrayLike<number | null | undefined>, name: string, isSigned?: boolean, selected?: number, onSelect?: (position: number) => void}} Options */
import { createLine, createOutline, createRaster, createText } from "../../charts/marks.js";
import { createDivergingScale, createSequentialScale } from "../../charts/scales.js";
import { _ } from "../../lib/i18n.js";
import { formatNumber, formatSigned } from "../../lib/number-format.js";
import {
  AXIS_FONT_SIZE,
  AXIS_HEIGHT,
  drawSpectrogram,
  drawTimeAxis,
  fetchSpectrogram,
  formatSeconds,
} from "./spectrogram.js";

const MIN_STRIP_HEIGHT = 18;
const MIN_SPECTROGRAM_HEIGHT = 28;
const MAX_SPECTROGRAM_HEIGHT = 220;
const MARGIN = 3;
/** The share of the width for the silence that pads the sound, whatever its duration. */
const PADDING_WIDTH_FRACTION = 0.12;

/** `values` and `selected` are by position. @param {ViewContext} context @param {Options} options @returns {Promise<Figure>} */
export async function createSpectrogramFigure(context, { values, name, isSigned, selected, onSelect }) {
  const spectrogram = await fetchSpectrogram(context);
  const { positionCount, positionSeconds } = spectrogram;
  const numbers = Array.from(values, (value) => value ?? 0);
  const scale = isSigned ? createDivergingScale([numbers]) : createSequentialScale([numbers], "attention", 0.999);
  const describePosition = (/** @type {number} */ position) => {
    const time = formatSeconds(position * positionSeconds);
    const label = position < positionCount ? time : _("{time}, in the silence that pads the sound", { time });
    return `${label}: ${(isSigned ? formatSigned : formatNumber)(numbers[position])}`;
  };

  /** Draw the positions from `start` to `stop` in `rect`. @param {string} id @param {number} start @param {number} stop @param {Rect} rect */
  function drawStrip(id, start, stop, rect) {
    const target = {
      id,
      getTooltip: (/** @type {number} */ _row, /** @type {number} */ column) => describePosition(start + column),
      onActivate: onSelect && ((/** @type {number} */ _row, /** @type {number} */ column) => onSelect(start + column)),
    };
    const cellWidth = rect.width / (stop - start);
    const isSelected = selected !== undefined && selected >= start && selected < stop;
    return [
      createRaster(rect, [numbers.slice(start, stop)], scale, { target }),
      createLine([rect.x, rect.y + rect.height, rect.x + rect.width, rect.y + rect.height], "divider"),
      ...(isSelected ? [createOutline({ ...rect, x: rect.x + (selected - start) * cellWidth, width: cellWidth })] : []),
    ];
  }

  return {
    name,
    fill: true,
    legend: scale.limit ? [{ label: name, scale }] : [],
    drawFigure({ width, height }) {
      const paddingWidth = positionCount < numbers.length ? Math.max(56, PADDING_WIDTH_FRACTION * width) : 0;
      const soundWidth = width - paddingWidth - 2 * MARGIN;
      const stripHeight = Math.max(MIN_STRIP_HEIGHT, Math.min(44, 0.25 * height));
      const availableHeight = height - stripHeight - AXIS_HEIGHT - MARGIN;
      const topHeight = Math.max(MIN_SPECTROGRAM_HEIGHT, Math.min(MAX_SPECTROGRAM_HEIGHT, availableHeight));
      const strip = { x: MARGIN, y: topHeight + MARGIN, width: soundWidth, height: stripHeight };
      const padding = { ...strip, x: soundWidth + 4 * MARGIN, width: paddingWidth - 3 * MARGIN };
      const axisY = strip.y + stripHeight;
      const labelStyle = { size: AXIS_FONT_SIZE, fill: "muted", align: /** @type {const} */ ("center") };
      return {
        width,
        height: axisY + AXIS_HEIGHT,
        marks: [
          drawSpectrogram(spectrogram, { ...strip, y: 0, height: topHeight }),
          ...drawStrip("sound", 0, positionCount, strip),
          ...drawTimeAxis(spectrogram.seconds, MARGIN, axisY, soundWidth),
          ...(paddingWidth
            ? [
                ...drawStrip("padding", positionCount, numbers.length, padding),
                createText(padding.x + padding.width / 2, axisY + AXIS_HEIGHT / 2, _("silence"), labelStyle),
              ]
            : []),
        ],
      };
    },
    getTable: () => ({
      columns: [_("time"), _("position"), name],
      rows: context.run.tokens.encoder.map(({ text }, position) => [text, position, values[position] ?? null]),
    }),
  };
}
