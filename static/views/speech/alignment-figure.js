// Words against time: the spectrogram, and under it one row of cross-attention per word of the transcript.

/** @import { JobResult } from "../../api/types.js" */
/** @import { AvailableSize, Drawing, Figure, Mark } from "../../charts/marks.js" */
/** @import { Spectrogram } from "./spectrogram.js" */
import { applyMarkOptions, createBox, createRaster, createText } from "../../charts/marks.js";
import { decodeImage } from "../../charts/pooled-image.js";
import { measureMaxWidth } from "../../charts/text-metrics.js";
import { _ } from "../../lib/i18n.js";
import { formatRoundedPercent } from "../../lib/number-format.js";
import { formatToken } from "../../lib/text-format.js";
import { AXIS_FONT_SIZE, AXIS_HEIGHT, drawSpectrogram, drawTimeAxis, formatSeconds } from "./spectrogram.js";

/** @typedef {JobResult<"POST /api/alignment">} Alignment */
/**
 * `selected` is the index of a word. `onPlay` plays the whole sound.
 * @typedef {{selected?: number, onSelect: (index: number) => void, onPlay: () => void}} Options
 */

const WEIGHT_SCALE = { limit: 1, color: "attention" };
const MIN_ROW_HEIGHT = 15;
const MAX_ROW_HEIGHT = 32;
const MIN_SPECTROGRAM_HEIGHT = 40;
const MAX_SPECTROGRAM_HEIGHT = 200;
const LABEL_GAP = 8;

/** @param {Alignment["words"][number]} word */
function formatWord({ text }) {
  return formatToken({ text: text.trim() || text });
}

/** @param {Alignment["words"][number]} word */
function describeWord(word) {
  return _("“{word}” attends most from {start} to {stop}, and {share} to the silence that pads the sound.", {
    word: formatWord(word),
    start: formatSeconds(word.start_seconds),
    stop: formatSeconds(word.stop_seconds),
    share: formatRoundedPercent(word.padding_weight),
  });
}

/** @param {Spectrogram} spectrogram @param {Alignment} alignment @param {Options} options @param {AvailableSize} availableSize @returns {Drawing} */
function drawAlignment(spectrogram, { words, attention }, { selected, onSelect, onPlay }, { width, height, mustFit }) {
  const labels = words.map(formatWord);
  const spareHeight = Math.min(height - AXIS_HEIGHT - words.length * MIN_ROW_HEIGHT, height / 3);
  const topHeight = Math.max(MIN_SPECTROGRAM_HEIGHT, height / 6, Math.min(MAX_SPECTROGRAM_HEIGHT, spareHeight));
  const rowsY = topHeight + AXIS_HEIGHT;
  // Where nothing can scroll, the rows of a long transcript shrink, and only every `labelStride`th has a label.
  const minRowHeight = mustFit ? Math.min(MIN_ROW_HEIGHT, (12 * MIN_ROW_HEIGHT) / words.length) : MIN_ROW_HEIGHT;
  const rowHeight = Math.max(minRowHeight, Math.min(MAX_ROW_HEIGHT, (height - rowsY - 1) / words.length));
  const labelStride = Math.ceil(MIN_ROW_HEIGHT / rowHeight);
  const size = rowHeight < 18 ? 12 : 14;
  const pitchLabels = [_("high"), _("low")];
  const x = Math.ceil(1.1 * measureMaxWidth([...labels, ...pitchLabels], 0.35 * width, size)) + 2 * LABEL_GAP;
  const plotWidth = width - x - 2;
  const align = /** @type {const} */ ("right");

  /** @param {number} index @param {number} y @param {number} boxHeight */
  const outlineInterval = (index, y, boxHeight) => {
    const { start_seconds: start, stop_seconds: stop } = words[index];
    const factor = plotWidth / spectrogram.seconds;
    const style = { stroke: "output", thickness: 2, radius: 3 };
    return createBox(x + start * factor, y + 1, (stop - start) * factor, boxHeight - 2, style);
  };
  const getRowRect = (/** @type {number} */ index) => ({
    x: 0,
    y: rowsY + index * rowHeight,
    width,
    height: rowHeight,
  });

  /** @type {Mark[]} */
  const marks = [];
  if (attention) {
    const rect = { x, y: rowsY, width: plotWidth, height: words.length * rowHeight };
    marks.push(createRaster(rect, decodeImage(attention), WEIGHT_SCALE));
  }
  words.forEach((word, index) => {
    const { y } = getRowRect(index);
    const isSelected = index === selected;
    const target = { id: `word ${index}`, getTooltip: () => describeWord(word), onActivate: () => onSelect(index) };
    if (isSelected)
      marks.push(
        createBox(0, y, x - 3, rowHeight, { fill: "selected", radius: 3 }),
        outlineInterval(index, y, rowHeight),
      );
    if (labelStride === 1) marks.push(createBox(x, y + rowHeight - 0.5, plotWidth, 0.5, { fill: "divider" }));
    if (index % labelStride === Math.floor(labelStride / 2) && index + labelStride / 2 <= words.length) {
      const style = { align, size, bold: isSelected, maxWidth: x - LABEL_GAP };
      marks.push(createText(x - LABEL_GAP, y + rowHeight / 2, labels[index], style));
    }
    marks.push(createBox(0, y, width, rowHeight, { target }));
  });

  const pitchStyle = { align, size: AXIS_FONT_SIZE, fill: "muted" };
  const header = [
    createBox(0, 0, width, rowsY, { fill: "surface" }),
    drawSpectrogram(spectrogram, { x, y: 0, width: plotWidth, height: topHeight }),
    ...drawTimeAxis(spectrogram.seconds, x, topHeight, plotWidth),
    ...pitchLabels.map((label, index) => createText(x - LABEL_GAP, index ? topHeight - 7 : 8, label, pitchStyle)),
    ...(selected === undefined ? [] : [outlineInterval(selected, 0, topHeight)]),
    createBox(0, 0, width, rowsY, { target: { id: "spectrogram", getTooltip: () => _("Listen"), onActivate: onPlay } }),
  ];
  const selectedRect = selected === undefined ? undefined : getRowRect(selected);
  return {
    width,
    height: rowsY + words.length * rowHeight,
    marks: [...marks, ...applyMarkOptions(header, { stickyY: "top" })],
    // The rectangle includes the height of the header, which would otherwise cover the row.
    scrollTarget: selectedRect && {
      ...selectedRect,
      y: selectedRect.y - rowsY,
      height: rowHeight + rowsY,
      key: String(selected),
    },
  };
}

/** @param {Spectrogram} spectrogram @param {Alignment} alignment @param {Options} options @returns {Figure} */
export function createAlignmentFigure(spectrogram, alignment, options) {
  return {
    name: _("Words against time"),
    fill: true,
    legend: [{ label: _("attention weight, as a share of the word's largest"), scale: WEIGHT_SCALE }],
    drawFigure: (availableSize) => drawAlignment(spectrogram, alignment, options, availableSize),
    getTable: () => ({
      columns: [_("word"), _("from (s)"), _("to (s)"), _("largest"), _("silence")],
      rows: alignment.words.map((word) => [
        formatWord(word),
        word.start_seconds,
        word.stop_seconds,
        word.peak,
        word.padding_weight,
      ]),
    }),
  };
}
