// Wrapped text in which each token or word has a background color for its value.

/** @import { AvailableSize, Drawing, Mark } from "./marks.js" */
/** @import { ColorScale } from "./scales.js" */
import { formatToken } from "../lib/text-format.js";
import { createBox, createText } from "./marks.js";
import { mapValueToColor } from "./scales.js";
import { DEFAULT_FONT_SIZE, measureMaxWidth, measureTextWidth } from "./text-metrics.js";

/**
 * A span without a `value` has no background. `valueLabel` is drawn under it where the whole text still fits.
 * With `isVerbatim`, `text` is a label and not a token, so its spaces are not made visible.
 * @typedef {{id: string, text: string, tooltip: string, value?: number, valueLabel?: string, outline?: string,
 *   isFaint?: boolean, isVerbatim?: boolean, onActivate?: () => void}} TextSpan
 */
/** `label` is drawn in a column on the left. @typedef {{label?: string, spans: TextSpan[]}} Paragraph */

const MIN_FONT_SIZE = 12;
const VALUE_FONT_SIZE = 11;
const VALUE_HEIGHT = 15;
const MARGIN = 3;
/** Above this fraction of the scale, the background is too strong for the foreground color. */
const INVERTED_TEXT_FRACTION = 0.7;

/** A leading space becomes a gap before the span, so that the text reads normally. @param {TextSpan} span */
function splitLeadingSpace({ text, isVerbatim }) {
  if (isVerbatim) return { hasSpace: true, label: text };
  const hasSpace = /^ \S/.test(text);
  return { hasSpace, label: formatToken({ text: hasSpace ? text.slice(1) : text }) };
}

/**
 * @param {Paragraph[]} paragraphs @param {ColorScale} scale @param {number} width
 * @param {{fontSize: number, showsValues: boolean}} style @returns {Drawing}
 */
function layOutText(paragraphs, scale, width, { fontSize, showsValues }) {
  const labels = paragraphs.flatMap(({ label }) => label ?? []);
  const labelWidth = labels.length ? measureMaxWidth(labels, width / 4, MIN_FONT_SIZE) + 8 : 0;
  const [left, right] = [MARGIN + labelWidth, width - MARGIN];
  const boxHeight = Math.round(fontSize * 1.5);
  const lineHeight = boxHeight + 2 + (showsValues ? VALUE_HEIGHT : 0);
  /** @type {Mark[]} */
  const marks = [];
  let y = MARGIN;
  for (const { label: paragraphLabel, spans } of paragraphs) {
    if (paragraphLabel) {
      const options = { fill: "muted", size: MIN_FONT_SIZE, bold: true, maxWidth: labelWidth - 8 };
      marks.push(createText(MARGIN, y + boxHeight / 2, paragraphLabel, options));
    }
    let x = left;
    for (const span of spans) {
      const { id, text, tooltip, value, valueLabel, outline, isFaint, onActivate } = span;
      const { hasSpace, label } = splitLeadingSpace(span);
      const valueWidth = showsValues && valueLabel ? measureTextWidth(valueLabel, VALUE_FONT_SIZE) + 4 : 0;
      const boxWidth = Math.min(right - left, Math.max(measureTextWidth(label, fontSize) + fontSize / 3, valueWidth));
      if (x > left && hasSpace) x += fontSize / 5;
      if (x > left && x + boxWidth > right) [x, y] = [left, y + lineHeight];
      const fill = value === undefined ? undefined : mapValueToColor(scale, value);
      const centerX = x + boxWidth / 2;
      marks.push(
        createBox(x, y, boxWidth, boxHeight, {
          fill,
          stroke: outline,
          thickness: 2,
          radius: 3,
          target: { id, getTooltip: () => tooltip, onActivate },
        }),
        createText(centerX, y + boxHeight / 2, label, {
          fill: fill && fill[1] > INVERTED_TEXT_FRACTION ? "surface" : isFaint ? "muted" : "foreground",
          size: fontSize,
          align: "center",
          maxWidth: boxWidth,
        }),
      );
      if (valueLabel && valueWidth) {
        const valueY = y + boxHeight + VALUE_HEIGHT / 2 + 1;
        marks.push(createText(centerX, valueY, valueLabel, { fill: "muted", size: VALUE_FONT_SIZE, align: "center" }));
      }
      x += boxWidth + 1;
      if (text.endsWith("\n")) x = right;
    }
    y += lineHeight + MARGIN;
  }
  return { width, height: y, marks };
}

/**
 * Draw `paragraphs` in the largest style that fits `availableSize`, or else in the smallest.
 * @param {Paragraph[]} paragraphs @param {ColorScale} scale @param {AvailableSize} availableSize
 * @param {number} maxFontSize
 */
export function drawHighlightedText(paragraphs, scale, { width, height }, maxFontSize) {
  const hasValueLabels = paragraphs.some(({ spans }) => spans.some(({ valueLabel }) => valueLabel));
  const styles = [
    { fontSize: maxFontSize, showsValues: hasValueLabels },
    { fontSize: (maxFontSize + DEFAULT_FONT_SIZE) / 2, showsValues: hasValueLabels },
    { fontSize: DEFAULT_FONT_SIZE, showsValues: hasValueLabels },
    { fontSize: DEFAULT_FONT_SIZE, showsValues: false },
  ];
  for (const style of styles) {
    const drawing = layOutText(paragraphs, scale, width, style);
    if (drawing.height <= height) return drawing;
  }
  return layOutText(paragraphs, scale, width, { fontSize: MIN_FONT_SIZE, showsValues: false });
}
