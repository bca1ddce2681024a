// The vertical labels of a block's sublayers. A sublayer that does not fit collapses to a tab at the figure's side.

/** @import { AvailableSize, Drawing, Mark, Rect } from "../../charts/marks.js" */
/** @import { ViewContext } from "../../panel/mount.js" */
/** @import { Flow } from "./layout.js" */
/** @import { Stage } from "./stages/items.js" */
import { createBox, createText, translateMarks } from "../../charts/marks.js";
import { measureTextWidth } from "../../charts/text-metrics.js";
import { _ } from "../../lib/i18n.js";
import { STAGE_LABEL_WIDTH } from "./layout.js";
import { selectStage } from "./navigation.js";

/** The stages before and after the displayed ones. @typedef {{before: Stage[], after: Stage[]}} CollapsedStages */

/** A narrower figure has no tabs. The header's selector has the same function. */
const MIN_FIGURE_WIDTH = 700;
const ARROW_HEIGHT = 20;
const LABEL_SIZE = 11;

/** @param {Stage} stage @param {Rect} rect @param {boolean} isSelected @returns {Mark[]} */
export function drawStageLabel({ label, color }, { x, y, width, height }, isSelected) {
  const textColor = color === "ffn" ? "ffn-strong" : color;
  // "FFN (MLP)" becomes "FFN" beside a flat flow.
  const text = measureTextWidth(label, LABEL_SIZE, true) > height ? label.replace(/\s*[(（].*/, "") : label;
  return [
    createBox(x, y, width, height, { fill: isSelected ? textColor : [color, 0.1], radius: 6 }),
    createText(x + width / 2, y + height / 2, text, {
      size: LABEL_SIZE,
      bold: true,
      align: "center",
      angle: -90,
      fill: isSelected ? "surface" : textColor,
      maxWidth: height,
    }),
  ];
}

/**
 * Return the stages of the block that `flows` omit and that get a tab in `size`.
 * @param {Flow[]} blockFlows @param {Flow[]} flows @param {AvailableSize} size @returns {CollapsedStages}
 */
export function listCollapsedStages(blockFlows, flows, size) {
  if (size.mustFit || size.width < MIN_FIGURE_WIDTH) return { before: [], after: [] };
  const stages = blockFlows.map(({ stage }) => stage);
  const start = stages.indexOf(flows[0].stage);
  return { before: stages.slice(0, start), after: stages.slice(start + flows.length) };
}

/** Return the total width of the tabs. @param {CollapsedStages} collapsedStages */
export function measureTabs({ before, after }) {
  return (before.length + after.length) * STAGE_LABEL_WIDTH;
}

/** @param {ViewContext} context @param {Stage} stage @param {number} x @param {number} height @param {string} arrow @returns {Mark[]} */
function drawTab(context, stage, x, height, arrow) {
  const rect = { x, y: 1, width: STAGE_LABEL_WIDTH - 4, height: height - 2 };
  const target = {
    id: `${stage.name} tab`,
    getTooltip: () => _("Show this block's {sublayer}", { sublayer: stage.label }),
    onActivate: () => selectStage(context, stage.name),
  };
  return [
    ...drawStageLabel(stage, rect, false),
    createText(x + rect.width / 2, ARROW_HEIGHT / 2 + 2, arrow, { bold: true, align: "center", fill: stage.color }),
    { type: "box", ...rect, stroke: [stage.color, 0.6], radius: 6, target },
  ];
}

/** Widen `drawing` by the tabs. @param {ViewContext} context @param {Drawing} drawing @param {CollapsedStages} collapsedStages @returns {Drawing} */
export function addTabs(context, { width, height, marks }, { before, after }) {
  const left = before.length * STAGE_LABEL_WIDTH;
  return {
    width: width + measureTabs({ before, after }),
    height,
    marks: [
      ...(left ? translateMarks(marks, left, 0) : marks),
      ...before.flatMap((stage, index) => drawTab(context, stage, index * STAGE_LABEL_WIDTH + 1, height, "←")),
      ...after.flatMap((stage, index) =>
        drawTab(context, stage, left + width + index * STAGE_LABEL_WIDTH + 3, height, "→"),
      ),
    ],
  };
}
