// Draws the symbols of a tokenization as chips, wrapped into lines.

/** @import { AvailableSize, Drawing, Mark } from "../../charts/marks.js" */
import { createBox, createText } from "../../charts/marks.js";
import { measureTextWidth } from "../../charts/text-metrics.js";

/**
 * `id` is set once the symbol is a final token. `isMerged` marks the result of the last merge, and `isNext` an
 * operand of the next.
 * @typedef {{label: string, id?: string, isMerged: boolean, isNext: boolean, startsPiece: boolean}} Chip
 */

const FONT_SIZES = [34, 30, 26, 23, 20, 18, 16, 14, 12];
const MARGIN = 4;

/** @param {number} fontSize */
function getIdFontSize(fontSize) {
  return Math.max(11, 0.55 * fontSize);
}

/** @param {Chip[]} chips @param {number} width @param {number} fontSize */
function placeChips(chips, width, fontSize) {
  const lineHeight = 2.1 * fontSize + 1.4 * getIdFontSize(fontSize);
  let [x, y] = [MARGIN, MARGIN];
  const boxes = chips.map((chip) => {
    const idWidth = measureTextWidth(chip.id ?? "", getIdFontSize(fontSize));
    const chipWidth = Math.max(measureTextWidth(chip.label, fontSize, true), idWidth) + 0.6 * fontSize;
    if (x > MARGIN) x += (chip.startsPiece ? 0.7 : 0.2) * fontSize;
    if (x > MARGIN && x + chipWidth > width - MARGIN) [x, y] = [MARGIN, y + lineHeight];
    x += chipWidth;
    return { chip, x: x - chipWidth, y, width: chipWidth };
  });
  return { boxes, fontSize, height: y + lineHeight };
}

/**
 * The font size is the largest at which `initialChips` and `chips` both fit, so it rarely changes between merges.
 * @param {Chip[]} chips @param {Chip[]} initialChips @param {AvailableSize} availableSize @returns {Drawing}
 */
export function drawChips(chips, initialChips, { width, height }) {
  const fontSize =
    FONT_SIZES.find((size) =>
      [initialChips, chips].every((items) => placeChips(items, width, size).height <= height),
    ) ?? Math.min(...FONT_SIZES);
  const layout = placeChips(chips, width, fontSize);
  const left = (width - MARGIN - Math.max(0, ...layout.boxes.map((box) => box.x + box.width))) / 2;
  const top = Math.max(0, (height - layout.height) / 2);
  const chipHeight = 1.7 * fontSize;
  const idSize = getIdFontSize(fontSize);
  /** @type {Mark[]} */
  const marks = layout.boxes.flatMap(({ chip: { label, id, isMerged, isNext }, ...box }) => {
    const [x, y] = [box.x + left, box.y + top];
    const centerX = x + box.width / 2;
    return [
      createBox(x, y, box.width, chipHeight, {
        fill: isMerged ? ["highlight", 0.45] : id ? ["output", 0.12] : "band",
        stroke: isNext ? "attention" : "hatch",
        thickness: isNext ? 2.5 : 1,
        radius: fontSize / 4,
      }),
      createText(centerX, y + chipHeight / 2, label, { size: fontSize, align: "center", bold: isMerged }),
      ...(id
        ? [createText(centerX, y + chipHeight + 0.9 * idSize, id, { size: idSize, align: "center", fill: "muted" })]
        : []),
    ];
  });
  return { width, height: Math.max(height, layout.height), marks };
}
