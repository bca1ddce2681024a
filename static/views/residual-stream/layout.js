// The geometry of the residual stream figure. Sublayers run left to right, and tokens top to bottom. The figure always
// fits the available width.

/** @import { StackName } from "../../api/types.js" */
/** @import { AvailableSize, Size } from "../../charts/marks.js" */
/** @import { SceneSelection, Snapshot } from "../../state/types.js" */
/** @import { ColumnSpan, Segment, SegmentColumns } from "./columns.js" */
import { measureMaxWidth } from "../../charts/text-metrics.js";
import { clampNumber, sumValues } from "../../lib/collections.js";
import { formatToken } from "../../lib/text-format.js";
import { listStacks, parseSublayerName } from "../../state/sublayers.js";
import { computeColumns } from "./columns.js";

/**
 * The rows span `y` to `y + height`. `headerY` and `lensY` are the tops of the header and the logit lens row.
 * @typedef {SegmentColumns & {y: number, height: number, headerY: number, lensY: number}} SegmentLayout
 */

/**
 * The heights of the header's rows, in order, and of the logit lens row. `maskHeight` is 0 if the mask switches are
 * beside the block numbers. `labelHeight` is 0 if the sublayer labels are omitted.
 * @typedef {{titleHeight: number, blockHeight: number, maskHeight: number, labelHeight: number, headerHeight: number,
 *   lensHeight: number}} Margins
 */

/**
 * `stepped`: a decoder is below and to the right of its encoder. `level`: the stacks are side by side. `wrapped`: each
 * segment is below the previous one, with its own header.
 * @typedef {"stepped" | "level" | "wrapped"} Arrangement
 */

/**
 * With `labelColumnCount` 2, token labels alternate between two columns, so that they can be taller than a row.
 * @typedef {Size & Margins & {segments: SegmentLayout[], arrangement: Arrangement, rowHeight: number,
 *   labelColumnCount: number}} StreamLayout
 */

export const LENS_HEIGHTS = { compact: 16, full: 34, rotated: 62 };
/** Narrower blocks cannot hold a horizontal lens label. */
const MIN_LENS_LABEL_WIDTH = 36;
export const OUTPUT_ARROW_WIDTH = 16;
const MIN_INLINE_SWITCH_WIDTH = 44;
const NARROW_WIDTH = 480;
/** The minimum block widths to try on a narrow figure, in order of preference. The first is a touch target. */
const WRAPPED_BLOCK_WIDTHS = [40, 24, 15];
const MIN_GUTTER_WIDTH = 58;
const MAX_CELL_HEIGHT = 34;
const SEGMENT_GAP = 20;
const ROW_HEIGHTS = { max: 76, comfortable: 17, scrolling: 14, singleColumn: 10.5, twoColumns: 5 };

/** @param {SceneSelection} selection @param {string} name A sublayer's name. */
export function isInOpenBlock(selection, name) {
  return name.startsWith(`${selection.station?.split(".", 2).join(".")}.`);
}

/** Return one segment per stack. @param {Snapshot} snapshot @param {number} labelSize @returns {Segment[]} */
function listSegments({ run, selection }, labelSize, labelColumnCount = 1, maxLabelWidth = 110) {
  return listStacks(run).map((stack) => {
    const blocks = run.stacks[stack].masks.map((_mask, index) => {
      const sublayers = run.stacks[stack].stations.filter(({ name }) => parseSublayerName(name).block === index);
      return { name: `${stack}.${index}`, index, isOpen: isInOpenBlock(selection, sublayers[0].name), sublayers };
    });
    const labelWidth = measureMaxWidth(run.tokens[stack].map(formatToken), maxLabelWidth, labelSize);
    const gutter = Math.max(MIN_GUTTER_WIDTH, labelColumnCount * (labelWidth + 4) + 10);
    return { stack, blocks, gutter, hasEmbedding: true, hasOutput: true };
  });
}

/** Split `segment` into equal parts of at most `maxBlockCount` blocks. @param {Segment} segment @returns {Segment[]} */
function splitSegment(segment, maxBlockCount = 1) {
  const count = Math.ceil(segment.blocks.length / maxBlockCount);
  const size = Math.ceil(segment.blocks.length / count);
  return Array.from({ length: count }, (_item, index) => ({
    ...segment,
    blocks: segment.blocks.slice(index * size, (index + 1) * size),
    hasEmbedding: index === 0,
    hasOutput: index === count - 1,
  }));
}

/** @param {SegmentColumns[]} segments @param {boolean} hasTitles @param {number} compactness @returns {Margins} */
function computeMargins(segments, hasTitles, compactness) {
  const blockWidth = Math.min(...segments.flatMap(({ blocks }) => blocks.map(({ width }) => width)));
  const isCompact = compactness > 0;
  const titleHeight = hasTitles && compactness < 2 ? 17 : 0;
  const isInline = blockWidth >= (isCompact ? MIN_INLINE_SWITCH_WIDTH : 3 * MIN_INLINE_SWITCH_WIDTH);
  const blockHeight = isCompact ? (isInline ? 19 : 14) : isInline ? 28 : 20;
  const maskHeight = isInline ? 0 : isCompact ? 14 : 20;
  const labelHeight = [18, 13, 0][compactness];
  const fullLensHeight = blockWidth < MIN_LENS_LABEL_WIDTH ? LENS_HEIGHTS.rotated : LENS_HEIGHTS.full;
  const lensHeight = isCompact ? LENS_HEIGHTS.compact : fullLensHeight;
  const headerHeight = titleHeight + blockHeight + maskHeight + labelHeight;
  return { titleHeight, blockHeight, maskHeight, labelHeight, headerHeight, lensHeight };
}

/**
 * Lay out `segments` with the row height that fills `availableSize`, or with `fixedRowHeight`.
 * @param {Snapshot} snapshot
 * @param {AvailableSize} availableSize
 * @param {{segments: Segment[], arrangement: Arrangement, compactness: number, labelColumnCount?: number,
 *   fixedRowHeight?: number}} options `compactness` is 0, 1 or 2, and reduces the margins.
 * @returns {StreamLayout}
 */
function arrangeSegments({ run, model, outputStack }, { width, height }, options) {
  const { segments, arrangement, compactness, labelColumnCount = 1, fixedRowHeight } = options;
  const isWrapped = arrangement === "wrapped";
  const columns = (isWrapped ? segments.map((segment) => [segment]) : [segments]).flatMap((line) =>
    computeColumns(line, width - OUTPUT_ARROW_WIDTH),
  );
  const margins = computeMargins(columns, listStacks(run).length > 1, compactness);
  if (!model.output_head) margins.lensHeight = 0;
  const { headerHeight, lensHeight } = margins;
  const getLensHeight = (/** @type {StackName} */ stack) => (stack === outputStack ? lensHeight : 0);
  const tokenCounts = segments.map(({ stack }) => run.tokens[stack].length);
  const rowCount = arrangement === "level" ? Math.max(...tokenCounts) : sumValues(tokenCounts);
  const gap = { stepped: SEGMENT_GAP, level: 0, wrapped: SEGMENT_GAP / 2 }[arrangement];
  const marginHeight =
    (segments.length - 1) * gap +
    (isWrapped
      ? sumValues(segments.map(({ stack }) => headerHeight + getLensHeight(stack)))
      : headerHeight + lensHeight);
  const rowHeight = fixedRowHeight ?? clampNumber((height - marginHeight - 1) / rowCount, 0.05, ROW_HEIGHTS.max);
  const totalHeight = marginHeight + rowCount * rowHeight + 1;

  let nextY = headerHeight;
  const segmentLayouts = columns.map((segment, index) => {
    const [y, rowsHeight] = [nextY, tokenCounts[index] * rowHeight];
    if (arrangement !== "level") nextY += rowsHeight + gap;
    if (isWrapped) nextY += getLensHeight(segment.stack) + headerHeight;
    const [headerY, lensY] = isWrapped ? [y - headerHeight, y + rowsHeight] : [0, totalHeight - lensHeight - 1];
    return { ...segment, y, height: rowsHeight, headerY, lensY };
  });
  return { ...margins, width, height: totalHeight, segments: segmentLayouts, arrangement, rowHeight, labelColumnCount };
}

/**
 * Return the most spacious layout whose rows are legible. If there is none, the rows scroll, or with
 * `availableSize.mustFit` they shrink.
 * @param {Snapshot} snapshot @param {AvailableSize} availableSize @returns {StreamLayout}
 */
export function computeStreamLayout(snapshot, availableSize) {
  const isNarrow = availableSize.width < NARROW_WIDTH;
  const narrowLabelWidth = snapshot.experiment.chat ? 96 : 64; // A template's tokens are long, and differ at the end.
  const maxLabelWidth = isNarrow && !availableSize.mustFit ? narrowLabelWidth : 130;
  const segments = listSegments(snapshot, isNarrow ? 13 : 15, 1, maxLabelWidth);
  const wrappings = (isNarrow ? WRAPPED_BLOCK_WIDTHS : [])
    .map((blockWidth) =>
      segments.flatMap((segment) =>
        splitSegment(segment, Math.max(1, Math.floor((availableSize.width - segment.gutter - 48) / blockWidth))),
      ),
    )
    .filter((wrapped) => wrapped.length > 1);
  const { comfortable, scrolling, singleColumn, twoColumns } = ROW_HEIGHTS;
  /** @type {(Parameters<typeof arrangeSegments>[2] & {minRowHeight: number})[]} */
  const candidates = [
    ...wrappings.flatMap((wrapped) =>
      [0, 1].map((compactness) => ({
        segments: wrapped,
        arrangement: /** @type {const} */ ("wrapped"),
        compactness,
        minRowHeight: compactness ? 12 : comfortable,
      })),
    ),
    { segments, arrangement: "stepped", compactness: 0, minRowHeight: comfortable },
    { segments, arrangement: "stepped", compactness: 1, minRowHeight: 13 },
    { segments, arrangement: "level", compactness: 1, minRowHeight: 12 },
    { segments, arrangement: "level", compactness: 2, minRowHeight: singleColumn },
  ];
  if (!isNarrow) {
    const twoColumnSegments = listSegments(snapshot, 10.5, 2, maxLabelWidth);
    const options = { compactness: 2, labelColumnCount: 2, minRowHeight: twoColumns };
    candidates.push({ segments: twoColumnSegments, arrangement: "level", ...options });
  }
  for (const candidate of candidates) {
    const layout = arrangeSegments(snapshot, availableSize, candidate);
    // A tall figure scrolls instead of using two label columns, because it shows enough rows at a time.
    const prefersScrolling = layout.labelColumnCount > 1 && availableSize.height > 300 && !availableSize.mustFit;
    if (layout.rowHeight >= candidate.minRowHeight && !prefersScrolling) return layout;
  }
  if (availableSize.mustFit)
    return arrangeSegments(snapshot, availableSize, { segments, arrangement: "level", compactness: 1 });
  const compactness = availableSize.height < 200 ? 2 : Number(availableSize.height < 300);
  const fixedRowHeight = compactness ? 12 : scrolling;
  return arrangeSegments(snapshot, availableSize, { segments, arrangement: "stepped", compactness, fixedRowHeight });
}

/**
 * Return the rectangle of a vector or cell of the token at `position` in `span`.
 * @param {StreamLayout} layout @param {SegmentLayout} segment @param {ColumnSpan} span @param {number} position
 */
export function getCellRect(layout, segment, span, position) {
  const { rowHeight } = layout;
  const height = rowHeight < 4 ? rowHeight : Math.min(rowHeight - 1.5, 0.5 * rowHeight + 4, MAX_CELL_HEIGHT);
  const insetX = clampNumber(span.width / 16, 0.5, 1.5);
  const y = getStreamY(layout, segment, position) - height / 2;
  return { x: span.x + insetX, y, width: span.width - 2 * insetX, height };
}

/**
 * Return the y coordinate of the stream of the token at `position`.
 * @param {StreamLayout} layout @param {SegmentLayout} segment @param {number} position
 */
export function getStreamY({ rowHeight }, segment, position) {
  return segment.y + (position + 0.5) * rowHeight;
}
