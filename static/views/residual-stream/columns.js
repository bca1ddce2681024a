// The horizontal geometry of the residual stream figure. The level of detail depends on the available width: a vector
// after every sublayer, a vector after every block, or one cell per sublayer.

/** @import { StackName, SublayerOverview } from "../../api/types.js" */
import { clampNumber, sumValues } from "../../lib/collections.js";
import { isParallelBlock } from "../../state/sublayers.js";

/** @typedef {{x: number, width: number}} ColumnSpan */

/**
 * The embedding, a sublayer or a stack's output. `node` holds its operation, and `vector` the tensor after it.
 * @typedef {ColumnSpan & {name: string, kind: string, node: ColumnSpan, vector: ColumnSpan | null}} Column
 */

/** @typedef {{name: string, index: number, isOpen: boolean, sublayers: SublayerOverview[]}} Block */
/** @typedef {ColumnSpan & Block & {columns: Column[]}} BlockLayout */

/**
 * Consecutive blocks of one stack. A stack that wraps has several segments.
 * @typedef {{stack: StackName, blocks: Block[], hasEmbedding: boolean, hasOutput: boolean, gutter: number}} Segment
 */

/**
 * Token labels span `x` to `left`, and `columns` span `left` to `right`.
 * @typedef {{stack: StackName, x: number, left: number, right: number, blocks: BlockLayout[],
 *   columns: Column[]}} SegmentColumns
 */

/** Widths in units, which are scaled to fill the figure. @typedef {{node: number, vector: number}} ColumnWidths */

/** @typedef {{getWidths: (isLast: boolean) => ColumnWidths, gap: number, end: number}} DetailLevel */

/**
 * From most to least detail, at their minimum widths. `end` is the width of the first and last vectors.
 * @type {DetailLevel[]}
 */
const DETAIL_LEVELS = [
  { getWidths: () => ({ node: 18, vector: 30 }), gap: 4, end: 30 },
  { getWidths: (isLast) => ({ node: 10, vector: isLast ? 21 : 0 }), gap: 3, end: 28 },
  { getWidths: () => ({ node: 10, vector: 0 }), gap: 3, end: 26 },
];
const MAX_NODE_WIDTH = 52;
/** The width of the gap before the last vector, relative to that vector. */
const OUTPUT_NODE_RATIO = 0.3;
/** The minimum widths of the open block's sublayers, which fit an attention weight's label and the lens. */
const OPEN_WIDTHS = { node: 34, vector: 24 };

/**
 * Return the widths of each sublayer of `block`. A parallel block has no vector between its sublayers.
 * @param {Block} block @param {DetailLevel["getWidths"]} getWidths @returns {ColumnWidths[]}
 */
function listColumnWidths({ sublayers }, getWidths) {
  const widths = sublayers.map((_sublayer, index) => getWidths(index === sublayers.length - 1));
  if (!isParallelBlock(sublayers)) return widths;
  const freedWidth = sumValues(widths.slice(0, -1).map(({ vector }) => vector)) / widths.length;
  return widths.map(({ node, vector }, index) => ({
    node: node + freedWidth,
    vector: index === widths.length - 1 ? vector : 0,
  }));
}

/**
 * Lay out `segments` from left to right, so that they fill `width`.
 * @param {Segment[]} segments @param {number} width @returns {SegmentColumns[]}
 */
export function computeColumns(segments, width) {
  const freeWidth = width - sumValues(segments.map(({ gutter }) => gutter));
  const blocks = segments.flatMap((segment) => segment.blocks);
  const endCount = sumValues(
    segments.map(({ hasEmbedding, hasOutput }) => Number(hasEmbedding) + Number(hasOutput) * (1 + OUTPUT_NODE_RATIO)),
  );
  const measureBlock = (/** @type {DetailLevel} */ level, /** @type {Block} */ block) =>
    level.gap + sumValues(listColumnWidths(block, level.getWidths).flatMap(Object.values));
  const measureLevel = (/** @type {DetailLevel} */ level) =>
    endCount * level.end + sumValues(blocks.map((block) => measureBlock(level, block)));
  const level = DETAIL_LEVELS.find((candidate) => measureLevel(candidate) <= freeWidth) ?? DETAIL_LEVELS[2];

  // The open block is widened at the expense of the others, unless it is wide enough already.
  const openBlock = blocks.find(({ isOpen }) => isOpen);
  const openCount = openBlock?.sublayers.length ?? 0;
  const maxOpenWidth = freeWidth * clampNumber(1.5 / blocks.length, 0.3, 0.5);
  const openWidths = [OPEN_WIDTHS, { ...OPEN_WIDTHS, vector: 0 }].find(
    ({ node, vector }) => openCount * (node + vector) <= maxOpenWidth,
  );
  const openWidth = openWidths ? openCount * (openWidths.node + openWidths.vector) : 0;
  const openUnits = openBlock ? measureBlock(level, openBlock) - level.gap : 0;
  const isWidened = (openUnits * freeWidth) / measureLevel(level) < openWidth && level !== DETAIL_LEVELS[0];
  const scale = isWidened
    ? (freeWidth - openWidth) / (measureLevel(level) - openUnits)
    : freeWidth / measureLevel(level);

  let x = 0;
  /** @param {string} name @param {string} kind @param {ColumnWidths} widths @returns {Column} */
  function appendColumn(name, kind, { node, vector }) {
    const [start, columnWidth] = [x, node + vector];
    const nodeWidth = vector ? clampNumber(node, 0, MAX_NODE_WIDTH) : node;
    x += columnWidth;
    return {
      name,
      kind,
      x: start,
      width: columnWidth,
      node: { x: start, width: nodeWidth },
      vector: vector ? { x: start + nodeWidth, width: columnWidth - nodeWidth } : null,
    };
  }
  /** @param {Block} block @returns {BlockLayout} */
  function appendBlock(block) {
    const start = x;
    const widths = listColumnWidths(block, (isLast) => {
      const { node, vector } = level.getWidths(isLast);
      return block.isOpen && isWidened && openWidths ? openWidths : { node: node * scale, vector: vector * scale };
    });
    const columns = block.sublayers.map(({ name, kind }, index) => appendColumn(name, kind, widths[index]));
    x += level.gap * scale;
    return { ...block, x: start, width: x - start, columns };
  }

  return segments.map(({ stack, gutter, hasEmbedding, hasOutput, ...segment }) => {
    const start = x;
    const [vector, gap] = [level.end * scale, level.gap * scale];
    x += gutter;
    const embedding = hasEmbedding ? [appendColumn(`${stack}.embed`, "embed", { node: 0, vector: vector - gap })] : [];
    if (hasEmbedding) x += gap;
    const blockLayouts = segment.blocks.map(appendBlock);
    const output = hasOutput ? [appendColumn(`${stack}.out`, "out", { node: OUTPUT_NODE_RATIO * vector, vector })] : [];
    const columns = [...embedding, ...blockLayouts.flatMap((block) => block.columns), ...output];
    return { stack, x: start, left: start + gutter, right: x, blocks: blockLayouts, columns };
  });
}

/** @param {ColumnSpan} span */
export function getCenterX({ x, width }) {
  return x + width / 2;
}
