// Assembles the marks of the residual stream figure.

/** @import { AvailableSize, Drawing, Mark } from "../../charts/marks.js" */
/** @import { ViewContext } from "../../panel/mount.js" */
/** @import { SegmentLayout, StreamLayout } from "./layout.js" */
/** @import { StreamData } from "./types.js" */
import { applyMarkOptions, createBox, createOutline } from "../../charts/marks.js";
import { DEFAULT_FONT_SIZE, measureTextWidth } from "../../charts/text-metrics.js";
import { formatToken } from "../../lib/text-format.js";
import { isStackEnd } from "../../state/sublayers.js";
import { drawCells } from "./cells.js";
import { drawAttentionArcs, drawEncoderOutput, drawOutputArrow } from "./connectors.js";
import { drawHeader } from "./header.js";
import { computeStreamLayout, getCellRect, getStreamY } from "./layout.js";
import { drawLensRow } from "./lens-row.js";
import { poolSnapshot } from "./pooled-rows.js";
import { drawTokenLabels } from "./token-labels.js";

/** The horizontal padding of `.token-marker`, plus a margin for rounding. */
const MARKER_PADDING = DEFAULT_FONT_SIZE + 4;

/**
 * Draw the background of each block from `top` to `bottom`, and highlight the open block, embedding or output.
 * @param {ViewContext} context @param {SegmentLayout} segment @param {number} top @param {number} bottom
 * @returns {Mark[]}
 */
function drawBands({ selection }, { blocks, columns }, top, bottom) {
  const openEnds = columns.filter(({ name, kind }) => name === selection.station && isStackEnd(kind));
  return [...blocks, ...openEnds.map(({ x, width }) => ({ x: x - 2, width: width + 6, isOpen: true }))].map(
    ({ x, width, isOpen }) =>
      createBox(x, top, width - Math.min(3, width / 12), bottom - top, {
        fill: isOpen ? ["attention", 0.09] : "band",
        stroke: isOpen ? "attention" : undefined,
        radius: Math.min(7, width / 5),
      }),
  );
}

/**
 * Draw the header and the lens row. They stay in view if the rows scroll.
 * @param {ViewContext} context @param {StreamData} data @param {StreamLayout} layout @param {boolean} isScrolling
 * @returns {Mark[]}
 */
function drawMargins(context, { predictions }, layout, isScrolling) {
  const { segments, width, height, titleHeight, headerHeight, lensHeight } = layout;
  const outputSegments = segments.filter(({ stack }) => stack === context.outputStack && lensHeight > 0);
  const header = segments.flatMap((segment) => drawHeader(context, layout, segment));
  const lensRow = outputSegments.flatMap((segment) => drawLensRow(context, layout, segment, predictions));
  if (!isScrolling) return [...header, ...lensRow];
  const lensY = height - lensHeight - 1;
  const headerBackground = [
    createBox(0, 0, width, headerHeight, { fill: "surface" }),
    ...segments.flatMap((segment) => drawBands(context, segment, titleHeight + 1, headerHeight)),
  ];
  const lensBackground = [
    createBox(0, lensY, width, lensHeight + 1, { fill: "surface" }),
    ...outputSegments.flatMap((segment) => drawBands(context, segment, lensY, height - 1)),
  ];
  return [
    ...applyMarkOptions([...headerBackground, ...header], { stickyY: "top" }),
    ...applyMarkOptions([...lensBackground, ...lensRow], { stickyY: "bottom" }),
  ];
}

/** @param {ViewContext} context @param {StreamData} data @param {AvailableSize} availableSize @returns {Drawing} */
export function drawResidualStream(context, data, availableSize) {
  const { selection, stack, position, run, outputStack } = context;
  const layout = computeStreamLayout(context, availableSize);
  const { segments, width, height, rowHeight } = layout;
  const focusedSegments = segments.filter((candidate) => candidate.stack === stack);
  const segment =
    focusedSegments.find(({ columns }) => columns.some(({ name }) => name === selection.station)) ?? focusedSegments[0];
  const column = segment.columns.find(({ name }) => name === selection.station);
  const selectedRect = getCellRect(layout, segment, column ?? segment.columns[0], position);
  const highlightHeight = Math.min(rowHeight, selectedRect.height + 12);
  const marks = [
    ...segments.flatMap((item) => {
      const bottom = item.stack === outputStack ? item.lensY + layout.lensHeight : item.y + item.height + 2;
      return drawBands(context, item, item.headerY + layout.titleHeight + 1, Math.min(bottom, height - 1));
    }),
    ...focusedSegments.map((item) =>
      createBox(
        item.x,
        getStreamY(layout, item, position) - highlightHeight / 2,
        item.right - item.x + 3,
        highlightHeight,
        {
          fill: "selected",
          radius: 5,
        },
      ),
    ),
    ...drawEncoderOutput(context, layout),
    ...segments.flatMap((item) => drawCells(context, data, layout, item)),
    ...(context.model.output_head ? drawOutputArrow(context, layout) : []),
    ...(column ? [{ ...createOutline(selectedRect), thickness: 1.5 }] : []),
    ...segments.flatMap((item) => drawTokenLabels(context, layout, item)),
    ...(column && data.weights ? drawAttentionArcs(context, data.weights, layout, segment, column) : []),
    ...drawMargins(context, data, layout, height > availableSize.height + 0.5),
  ];
  const markerText = formatToken(run.tokens[stack][position]);
  const markerWidth = Math.min(measureTextWidth(markerText, DEFAULT_FONT_SIZE, true) + MARKER_PADDING, width - 4);
  const marker = {
    x: Math.min(selectedRect.x + selectedRect.width + 4, width - markerWidth - 4),
    y: getStreamY(layout, segment, position),
    width: markerWidth,
    text: markerText,
  };
  // Opening the panel resizes the figure before the view renders again, so this uses the scene's latest selection.
  const latestSnapshot = context.scene.snapshot && poolSnapshot(context.scene.snapshot);
  const latest = latestSnapshot?.run === run ? latestSnapshot : context;
  const scrollSegment = segments.find((item) => item.stack === latest.stack) ?? segment;
  const scrollTarget = {
    ...getCellRect(layout, scrollSegment, scrollSegment.columns[0], latest.position),
    key: `${run.model} ${latest.stack} ${latest.position} ${latest.selection.station}`,
  };
  return { width, height, marks, scrollTarget, marker: data.pendingNames && selection.station ? marker : undefined };
}
