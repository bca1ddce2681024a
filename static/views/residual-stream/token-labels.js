// The token labels at the left of the residual stream figure.

/** @import { Token } from "../../api/types.js" */
/** @import { Mark } from "../../charts/marks.js" */
/** @import { ViewContext } from "../../panel/mount.js" */
/** @import { SegmentLayout, StreamLayout } from "./layout.js" */
import { createBox, createText } from "../../charts/marks.js";
import { clampNumber } from "../../lib/collections.js";
import { _ } from "../../lib/i18n.js";
import { describeByteToken, formatToken, quoteToken } from "../../lib/text-format.js";
import { getStreamY } from "./layout.js";
import { describeRow, getRowPosition } from "./pooled-rows.js";

const MIN_FONT_SIZE = 10;
/** @type {Record<NonNullable<Token["role"]>, string>} */
const ROLE_DESCRIPTIONS = {
  template: _("The chat template added it."),
  system: _("It is from the system message."),
  user: _("It is from a message of the user."),
  assistant: _("It is from an earlier reply."),
};

/** @param {Token} token @param {number} position */
function describeToken(token, position) {
  const placeholders = { token: quoteToken(token), position, id: token.id };
  const heading = token.special
    ? _("Special token {token}: position {position}, id {id}", placeholders)
    : _("Token {token}: position {position}, id {id}", placeholders);
  return [heading, token.role && ROLE_DESCRIPTIONS[token.role], describeByteToken(token)].filter(Boolean).join("\n");
}

/** @param {ViewContext} context @param {StreamLayout} layout @param {SegmentLayout} segment @returns {Mark[]} */
export function drawTokenLabels({ run, scene, experiment, selection, stack, position }, layout, segment) {
  const { rowHeight, labelColumnCount } = layout;
  const tokens = run.tokens[segment.stack];
  const inputTokenCount = tokens.length - (segment.stack === "decoder" ? (experiment.continuation?.length ?? 0) : 0);
  const isFocusedStack = segment.stack === stack;
  const labelWidth = (segment.left - segment.x - 8) / labelColumnCount;
  const size = labelColumnCount > 1 ? 10.5 : clampNumber(8.5 + rowHeight / 4.5, MIN_FONT_SIZE, 15);
  // Where rows are shorter than a label, only every `stride`-th token has one, counted from the focused token.
  const stride = Math.ceil(MIN_FONT_SIZE / (rowHeight * labelColumnCount));
  const anchor = isFocusedStack ? position : 0;
  const sublayer = (isFocusedStack && selection.station) || run.stacks[segment.stack].stations[0].name;

  return tokens.flatMap((token, index) => {
    const isFocused = isFocusedStack && index === position;
    const onActivate = () =>
      isFocused && selection.position === index
        ? scene.clearSelection()
        : scene.updateSelection({
            stack: segment.stack,
            position: getRowPosition(run, segment.stack, index),
            station: sublayer,
            key: undefined,
            cell: undefined,
            ...(!isFocusedStack && { head: undefined }),
          });
    const getTooltip = () => describeRow(run, segment.stack, index) ?? describeToken(token, index);
    const target = { id: `${segment.stack}.token@${index}`, getTooltip, onActivate };
    const y = getStreamY(layout, segment, index);
    const isOuter = labelColumnCount > 1 && index % 2 === 0;
    const right = segment.left - 8 - (isOuter ? labelWidth : 0);
    const hitHeight = rowHeight * labelColumnCount;
    const hitBox = createBox(right - labelWidth, y - hitHeight / 2, labelWidth + 4, hitHeight, { target });
    const isTemplate = token.role === "template";
    const background = isTemplate
      ? [createBox(right - labelWidth, y - hitHeight / 2, labelWidth + 4, hitHeight, { fill: "masked" })]
      : [];
    if ((index - anchor) % stride) return [...background, hitBox];
    const isGenerated = index >= inputTokenCount || token.role === "assistant";
    const fill = isGenerated ? "output" : token.special || isTemplate ? "muted" : "foreground";
    return [
      ...background,
      hitBox,
      createText(right, y, formatToken(token), { align: "right", size, maxWidth: labelWidth, bold: isFocused, fill }),
    ];
  });
}
