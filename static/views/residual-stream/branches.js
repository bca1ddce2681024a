// The branches of a parallel block. Both leave a token's stream at one point, and rejoin it at one point.

/** @import { Mark, Rect } from "../../charts/marks.js" */
/** @import { BlockLayout, Column } from "./columns.js" */
/** @import { SegmentLayout, StreamLayout } from "./layout.js" */
import { createLine } from "../../charts/marks.js";
import { isParallelBlock } from "../../state/sublayers.js";
import { getCellRect, getStreamY } from "./layout.js";

/** Shorter rows have both nodes on the stream, side by side. */
const MIN_BRANCHED_ROW_HEIGHT = 13;
const MAX_BRANCH_OFFSET = 13;

/**
 * Return the distance from the stream to each branch of `block`, or 0 if it is drawn without branches.
 * @param {StreamLayout} layout @param {BlockLayout | undefined} block
 */
export function getBranchOffset({ rowHeight }, block) {
  const isBranched = block && isParallelBlock(block.sublayers) && rowHeight >= MIN_BRANCHED_ROW_HEIGHT;
  return isBranched ? Math.min(MAX_BRANCH_OFFSET, 0.23 * rowHeight) : 0;
}

/**
 * Return the rectangle of the node of `column`. In a parallel block, attention is above the stream and the FFN below.
 * @param {StreamLayout} layout @param {SegmentLayout} segment @param {Column} column @param {number} position
 * @param {number} offset From `getBranchOffset`. @returns {Rect}
 */
export function getNodeRect(layout, segment, { kind, node }, position, offset) {
  const rect = getCellRect(layout, segment, node, position);
  if (!offset) return rect;
  const [centerY, height] = [rect.y + rect.height / 2 + (kind === "ffn" ? offset : -offset), 1.9 * offset];
  return { ...rect, y: centerY - height / 2, height };
}

/** @param {StreamLayout} layout @param {SegmentLayout} segment @param {number} tokenCount @returns {Mark[]} */
export function drawBranches(layout, segment, tokenCount) {
  return segment.blocks.flatMap((block) => {
    const offset = getBranchOffset(layout, block);
    const { node: lastNode } = block.columns[block.columns.length - 1];
    const [left, right] = [block.x - 1, lastNode.x + lastNode.width];
    const slope = Math.min(offset, (right - left) / 8);
    return Array.from({ length: offset && tokenCount }, (_item, position) => {
      const y = getStreamY(layout, segment, position);
      const [top, bottom] = [y - offset, y + offset];
      const upper = [left, y, left + slope, top, right - slope, top];
      const lower = [right, y, right - slope, bottom, left + slope, bottom];
      return createLine([...upper, ...lower, left, y], "stream", { thickness: 1.5 });
    });
  });
}
