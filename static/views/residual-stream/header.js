// The header of the residual stream figure: stack titles, block numbers, mask switches and column labels.

/** @import { Mark } from "../../charts/marks.js" */
/** @import { ViewContext } from "../../panel/mount.js" */
/** @import { BlockLayout, Column } from "./columns.js" */
/** @import { SegmentLayout, StreamLayout } from "./layout.js" */
import { createBox, createText, drawSwitch } from "../../charts/marks.js";
import { measureTextWidth } from "../../charts/text-metrics.js";
import { _ } from "../../lib/i18n.js";
import { capitalizeText } from "../../lib/text-format.js";
import { createMaskUpdate, isBlockMasked } from "../../state/interventions.js";
import {
  describeWindowSwitch,
  findWindow,
  formatBlockLabel,
  formatKindLabel,
  formatWindowLabel,
  getKindColor,
} from "../../state/sublayers.js";
import { getCenterX } from "./columns.js";

const LABEL_SIZE = 11;
const MIN_LABEL_SCALE = 0.85;
const MIN_NUMBER_SPACING = 14;

/** Return the first of `labels` that fits `width`. @param {string[]} labels @param {number} width */
function findFittingLabel(labels, width, size = LABEL_SIZE) {
  return labels.find((label) => measureTextWidth(label, size, true) <= width);
}

/**
 * @param {ViewContext} context @param {StreamLayout} layout @param {SegmentLayout} segment @param {BlockLayout} block
 * @returns {Mark[]}
 */
function drawBlockHeading({ run, scene, experiment }, { titleHeight, blockHeight, maskHeight }, segment, block) {
  const blockLabel = formatBlockLabel(block.name, run.family);
  const isModified = block.name in (experiment.masks ?? {});
  const window = findWindow(run, block.name);
  const maskTarget = {
    id: `${block.name}.mask`,
    checked: run.stacks[segment.stack].masks[block.index] === "causal",
    getTooltip: () =>
      _("Hide later tokens in {block} (causal mask)", { block: blockLabel }) +
      (window ? `\n${describeWindowSwitch(window)}` : ""),
    onActivate: () => {
      const requested = scene.state.experiment; // It differs from `run` while a run is pending.
      const mask = isBlockMasked(requested, block.name) ? "none" : "causal";
      scene.updateState(createMaskUpdate(requested, [[block.name, mask]]));
    },
  };
  const blockTarget = {
    id: block.name,
    getTooltip: () =>
      block.isOpen ? _("Close {block}", { block: blockLabel }) : _("Open {block}", { block: blockLabel }),
    onActivate: () => (block.isOpen ? scene.clearSelection() : scene.selectSublayer(block.columns[0].name)),
  };
  const top = segment.headerY + titleHeight;
  const y = top + blockHeight / 2 + 1;
  const isInline = maskHeight === 0;
  const size = block.width < 24 ? 10 : 12;
  const switchWidth = Math.min(isInline || maskHeight < 20 ? 21 : 26, block.width - 4);
  const titleWidth = block.width - (isInline ? switchWidth + 16 : 6);
  // All blocks of a segment use the same form of title.
  const longestTitle = capitalizeText(formatBlockLabel(segment.blocks[segment.blocks.length - 1].name));
  const minWidth = Math.min(...segment.blocks.map(({ width }) => width));
  const hasLongTitle = isInline && findFittingLabel([longestTitle], titleWidth - block.width + minWidth, size);
  const title = hasLongTitle ? capitalizeText(formatBlockLabel(block.name)) : String(block.index);
  const switchX = isInline ? block.x + block.width - switchWidth / 2 - 7 : getCenterX(block) - 1;
  const maskLabel =
    hasLongTitle &&
    findFittingLabel(
      [...(window ? [formatWindowLabel(window)] : []), _("mask")],
      titleWidth - measureTextWidth(title, size, true) - 12,
    );
  const hasTitle = block.index % Math.ceil(MIN_NUMBER_SPACING / block.width) === 0;
  const fill = isModified ? "danger" : block.isOpen ? "attention" : "foreground";
  return [
    createBox(block.x, top, isInline ? titleWidth + 4 : block.width, blockHeight, { target: blockTarget }),
    createText(isInline ? block.x + 6 : switchX, y, hasTitle ? title : "", {
      align: isInline ? "left" : "center",
      bold: true,
      size,
      fill,
    }),
    ...(maskLabel
      ? [createText(switchX - switchWidth / 2 - 4, y, maskLabel, { align: "right", size: LABEL_SIZE, fill: "muted" })]
      : []),
    ...drawSwitch(
      switchX,
      isInline ? y : top + blockHeight + maskHeight / 2,
      Math.max(8, switchWidth),
      maskTarget,
      isModified ? "danger" : "subtle",
    ).map((mark) => ("target" in mark && !isInline ? { ...mark, x: block.x, width: block.width - 1 } : mark)),
  ];
}

/**
 * Draw the label of `column`, if one fits.
 * @param {ViewContext} context @param {SegmentLayout} segment @param {Column} column @param {number} y @returns {Mark[]}
 */
function drawColumnLabel(context, segment, { kind, node, vector, x, width }, y) {
  const style = { size: LABEL_SIZE, bold: true, fill: getKindColor(kind) };
  if (kind === "embed") {
    // It may extend over the token labels, which have no heading.
    const label = findFittingLabel([formatKindLabel(kind)], x + width - segment.x) ?? "";
    const right = Math.min(x + width, x + (width + measureTextWidth(label, LABEL_SIZE)) / 2);
    return [createText(right, y, label, { size: LABEL_SIZE, align: "right", fill: "muted" })];
  }
  if (kind === "out" && vector) {
    const hasFinalNorm = context.model.parts.some(({ name }) => name === `${segment.stack}.norm`);
    const labels = hasFinalNorm ? [_("final norm"), _("norm")] : [formatKindLabel(kind)];
    const label = findFittingLabel(labels, width + 8) ?? "";
    const left = Math.max(x, getCenterX(vector) - measureTextWidth(label, LABEL_SIZE) / 2);
    return [createText(left, y, label, { size: LABEL_SIZE, fill: "muted" })];
  }
  const shortLabel = { self_attn: _("attn"), cross_attn: _("cross") }[kind];
  const labels = kind === "ffn" ? [_("FFN (MLP)"), formatKindLabel(kind)] : [formatKindLabel(kind), shortLabel ?? ""];
  const label =
    node.width >= 24 || (vector && kind !== "ffn") || width >= 60
      ? findFittingLabel(labels, (width - 6) / MIN_LABEL_SCALE)
      : "";
  if (!label) return [];
  const left = Math.max(x + 4, getCenterX(node) - measureTextWidth(label, LABEL_SIZE, true) / 2);
  return [createText(left, y, label, { ...style, maxWidth: width - 6 })];
}

/** @param {ViewContext} context @param {StreamLayout} layout @param {SegmentLayout} segment @returns {Mark[]} */
export function drawHeader(context, layout, segment) {
  const { titleHeight, blockHeight, maskHeight, labelHeight, headerHeight } = layout;
  const { stack, headerY, left, right, blocks } = segment;
  const marks = blocks.flatMap((block) => drawBlockHeading(context, layout, segment, block));
  const drawRowLabel = (/** @type {string} */ label, /** @type {number} */ y, bold = false) =>
    marks.push(
      createText(blocks[0].x - 6, y + 1, label, {
        align: "right",
        size: LABEL_SIZE,
        fill: bold ? "foreground" : "muted",
        bold,
        maxWidth: blocks[0].x - segment.x - 6,
      }),
    );
  const top = headerY + titleHeight;
  const isEncoder = stack === "encoder";
  if (titleHeight) {
    const name = isEncoder ? _("Encoder") : _("Decoder");
    const title = isEncoder ? _("Encoder: reads the source") : _("Decoder: writes the output");
    marks.push(
      createText(left, headerY + 8, findFittingLabel([title], right - left, 12) ?? name, { bold: true, size: 12 }),
    );
  }
  if (!titleHeight && context.run.family === "encoder-decoder")
    drawRowLabel(isEncoder ? _("Encoder") : _("Decoder"), top + blockHeight / 2, true);
  else if (maskHeight) drawRowLabel(_("block"), top + blockHeight / 2);
  else if (Math.min(...blocks.map(({ width }) => width)) < 100) drawRowLabel(_("block, mask"), top + blockHeight / 2);
  if (maskHeight) drawRowLabel(_("mask"), top + blockHeight + maskHeight / 2);
  if (labelHeight) {
    const y = headerY + headerHeight - labelHeight / 2;
    marks.push(...segment.columns.flatMap((column) => drawColumnLabel(context, segment, column, y)));
  }
  return marks;
}
