// The body of the residual stream figure: each token's stream, the additions to it, and the vectors between them.

/** @import { RunResponse, StackName } from "../../api/types.js" */
/** @import { Mark, Rect } from "../../charts/marks.js" */
/** @import { ViewContext } from "../../panel/mount.js" */
/** @import { Column } from "./columns.js" */
/** @import { SegmentLayout, StreamLayout } from "./layout.js" */
/** @import { StreamData } from "./types.js" */
import { applyMarkOptions, createBox, createLine, createRaster, drawCross } from "../../charts/marks.js";
import { createImageScale, decodeImage } from "../../charts/pooled-image.js";
import { mapValueToColor } from "../../charts/scales.js";
import { _ } from "../../lib/i18n.js";
import { formatNumber } from "../../lib/number-format.js";
import { capitalizeText, quoteToken } from "../../lib/text-format.js";
import { findAblation } from "../../state/interventions.js";
import { formatSublayerLabel, getKindColor } from "../../state/sublayers.js";
import { drawBranches, getBranchOffset, getNodeRect } from "./branches.js";
import { getCenterX } from "./columns.js";
import { getCellRect, getStreamY } from "./layout.js";
import { getRowPosition } from "./pooled-rows.js";

const PENDING_OPACITY = 0.2;
/** A smaller circle has no plus sign. */
const MIN_PLUS_SIZE = 12;
const MAX_CIRCLE_SIZE = 30;
/** Shorter rows are drawn as one raster per column: first their vectors, then also their additions. */
const MIN_SEPARATE_VECTOR_HEIGHT = 10;
const MIN_SEPARATE_ROW_HEIGHT = 4;

/**
 * The L2 norms of the embedding or of a sublayer's output, and of the stream after it, per token.
 * @typedef {{name: string, norms: number[], streamNorms: number[]}} ColumnNorms
 */

/** @param {RunResponse} run @param {StackName} stack @param {boolean} showsDifference @returns {ColumnNorms[]} */
export function listColumnNorms(run, stack, showsDifference) {
  const { start, start_change: startChange, stations: sublayers } = run.stacks[stack];
  return [
    { name: `${stack}.embed`, norms: (showsDifference && startChange) || start, streamNorms: start },
    ...sublayers.map(({ name, write, stream, stream_change: change }) => {
      return { name, norms: (showsDifference && change) || write, streamNorms: stream };
    }),
  ];
}

/**
 * Draw one addition. Its color, and a circle's size, increase with `intensity`, from 0 to 1.
 * @param {Rect} rect @param {string} color @param {number} intensity @param {"cell" | "dot" | "plus"} shape
 * @returns {Mark[]}
 */
function drawNode(rect, color, intensity, shape) {
  const fill = /** @type {[string, number]} */ ([color, intensity]);
  const stroke = intensity ? undefined : "stream";
  if (shape === "cell") return [{ type: "box", ...rect, fill, stroke, radius: Math.min(3, rect.height / 4) }];
  const maxSize = Math.min(rect.width, rect.height + 1, MAX_CIRCLE_SIZE);
  const hasSign = shape === "plus" && maxSize >= MIN_PLUS_SIZE;
  const radius = Math.max(hasSign ? 5.5 : 2.5, (maxSize / 2) * (0.6 + 0.4 * intensity));
  const [x, y, arm] = [getCenterX(rect), rect.y + rect.height / 2, radius * 0.48];
  const circle = createBox(x - radius, y - radius, 2 * radius, 2 * radius, { fill, stroke, radius });
  if (!hasSign) return [circle];
  const [signColor, style] = [intensity > 0.55 ? "surface" : color, { thickness: Math.max(1.1, radius / 6) }];
  return [
    { ...circle, stroke: [color, 0.5 + intensity / 2] },
    createLine([x - arm, y, x + arm, y], signColor, style),
    createLine([x, y - arm, x, y + arm], signColor, style),
  ];
}

/**
 * Draw the vectors of `column`, or their empty frames until they have loaded.
 * @param {StreamData} data @param {StreamLayout} layout @param {SegmentLayout} segment @param {Column} column
 * @returns {Mark[]}
 */
function drawVectors({ vectors }, layout, segment, { name, vector }) {
  if (!vector) return [];
  const image = vectors?.images.get(name);
  const rows = image && decodeImage(image);
  const scale = vectors?.sharedScale ?? (image && createImageScale(image));
  const getRect = (/** @type {number} */ position) => getCellRect(layout, segment, vector, position);
  const isPooled = layout.rowHeight < MIN_SEPARATE_VECTOR_HEIGHT;
  const rects = isPooled
    ? [{ ...getRect(0), y: segment.y, height: segment.height }]
    : Array.from({ length: Math.round(segment.height / layout.rowHeight) }, (_item, position) => getRect(position));
  return rects.flatMap((rect, position) => [
    rows && scale
      ? createRaster(rect, isPooled ? rows : [rows[position]], scale)
      : { type: "box", ...rect, fill: "surface" },
    { type: "box", ...rect, stroke: ["subtle", 0.55], radius: 1 },
  ]);
}

/** Return the tooltip lines for the scale and pooling of a vector. @param {StreamData} data @param {Column} column */
function describeImage({ vectors }, { name, vector }) {
  const image = vector && vectors?.images.get(name);
  if (!image) return [];
  const scaleLine = _("Full colour: ±{limit}", { limit: formatNumber(image.limit) });
  if (image.column_stride === 1) return [scaleLine];
  return [scaleLine, _("Each stripe is the largest of {count} numbers", { count: image.column_stride })];
}

/**
 * @param {ViewContext} context @param {StreamData} data @param {Column} column @param {ColumnNorms | undefined} norms
 * @param {string} token @param {number} position
 */
function formatTooltip({ run }, { showsDifference }, { name, kind }, norms, token, position) {
  const sublayer = capitalizeText(formatSublayerLabel(name, run.family));
  if (!norms)
    return _("{sublayer}: the last vector of {token}. Pick it to see what is made of it", { sublayer, token });
  const [size, total] = [formatNumber(norms.norms[position]), formatNumber(norms.streamNorms[position])];
  if (showsDifference)
    return _("{sublayer}: the stream of {token} is {size} away from the baseline", { sublayer, token, size });
  if (kind === "embed") return _("The embedding of {token} is a vector of length {size}", { token, size });
  return _("{sublayer} adds a vector of length {size} to {token}, whose stream then has length {total}", {
    sublayer,
    token,
    size,
    total,
  });
}

/**
 * @param {ViewContext} context @param {StreamData} data @param {StreamLayout} layout @param {SegmentLayout} segment
 * @returns {Mark[]}
 */
export function drawCells(context, data, layout, segment) {
  const { run, scene, experiment, selection } = context;
  const { showsDifference, scale, pendingNames } = data;
  const { stack, left, right } = segment;
  const tokens = run.tokens[stack];
  const columnNorms = listColumnNorms(run, stack, showsDifference);
  const isPooled = layout.rowHeight < MIN_SEPARATE_ROW_HEIGHT;
  const thickness = Math.min(2, layout.rowHeight / 6);
  const streamLines = (isPooled ? [] : tokens).map((_token, position) =>
    createBox(left - 3, getStreamY(layout, segment, position) - thickness / 2, right - left, thickness, {
      fill: "stream",
    }),
  );

  const columnMarks = segment.columns.flatMap((column) => {
    const { name, kind, node } = column;
    const norms = columnNorms.find((candidate) => candidate.name === name);
    const isAblated = !showsDifference && findAblation(experiment, name)?.station;
    const color = showsDifference ? "difference" : getKindColor(kind);
    const additions = kind === "embed" ? [] : (norms?.norms ?? []);
    const block = segment.blocks.find(({ columns }) => columns.includes(column));
    const [blockColumns, branchOffset] = [block?.columns ?? [], getBranchOffset(layout, block)];
    const isCell = layout.rowHeight < MIN_SEPARATE_VECTOR_HEIGHT || blockColumns.every(({ vector }) => !vector);
    const shape = isCell ? "cell" : blockColumns[0].vector && !showsDifference ? "plus" : "dot";
    const nodes =
      isPooled && additions.length && !isAblated
        ? [
            createRaster(
              { ...getCellRect(layout, segment, node, 0), height: segment.height },
              additions.map((norm) => [norm]),
              { ...scale, color },
            ),
          ]
        : additions.flatMap((norm, position) => {
            const rect = getNodeRect(layout, segment, column, position, branchOffset);
            const intensity = norm ? 0.1 + 0.9 * mapValueToColor(scale, norm)[1] : 0;
            return isAblated ? drawCross(rect) : drawNode(rect, color, intensity, shape);
          });
    const isSelected = name === selection.station;
    const hitBoxes = tokens.map((token, position) => {
      const target = {
        id: `${name}@${position}`,
        getTooltip: () =>
          [
            formatTooltip(context, data, column, norms, quoteToken(token), position),
            ...describeImage(data, column),
          ].join("\n"),
        onActivate: () =>
          isSelected && position === selection.position
            ? scene.clearSelection()
            : scene.updateSelection({
                stack,
                position: getRowPosition(run, stack, position),
                station: name,
                key: undefined,
                cell: undefined,
                ...(!isSelected && { head: undefined }),
              }),
      };
      return createBox(column.x, segment.y + position * layout.rowHeight, column.width, layout.rowHeight, { target });
    });
    const marks = [...drawVectors(data, layout, segment, column), ...nodes];
    if (experiment.ablations?.some((item) => item.station === name && item.head != null))
      marks.push(createBox(node.x + 1, segment.y, node.width - 2, segment.height, { stroke: "danger", radius: 4 }));
    return [
      ...(pendingNames?.includes(name) ? applyMarkOptions(marks, { opacity: PENDING_OPACITY }) : marks),
      ...hitBoxes,
    ];
  });
  return [...streamLines, ...drawBranches(layout, segment, tokens.length), ...columnMarks];
}
