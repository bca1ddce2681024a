// The lines of the residual stream figure that leave a token's row: attention arcs, cross-attention and the output.

/** @import { Mark } from "../../charts/marks.js" */
/** @import { ViewContext } from "../../panel/mount.js" */
/** @import { Column } from "./columns.js" */
/** @import { SegmentLayout, StreamLayout } from "./layout.js" */
import { createBox, createLine, createText } from "../../charts/marks.js";
import { findTopIndices } from "../../lib/collections.js";
import { _ } from "../../lib/i18n.js";
import { formatRoundedPercent } from "../../lib/number-format.js";
import { getCenterX } from "./columns.js";
import { OUTPUT_ARROW_WIDTH, getStreamY } from "./layout.js";

const MAX_ARC_COUNT = 6;
const MIN_ARC_WEIGHT = 0.02;
const LABEL_SIZE = { width: 32, height: 13 };

/** Draw the arrow from the predicting token to the logits. @param {ViewContext} context @param {StreamLayout} layout */
export function drawOutputArrow({ outputPosition }, layout) {
  const segment = layout.segments[layout.segments.length - 1];
  const [x, y] = [segment.right + OUTPUT_ARROW_WIDTH - 2, getStreamY(layout, segment, outputPosition)];
  return [
    createLine([segment.right, y, x, y], "output", { thickness: 2 }),
    createLine([x - 5, y - 4.5, x, y, x - 5, y + 4.5], "output", { thickness: 2 }),
  ];
}

/**
 * Draw the encoder's output streams above the decoder, with a connector to each cross-attention sublayer.
 * @param {ViewContext} context @param {StreamLayout} layout @returns {Mark[]}
 */
export function drawEncoderOutput({ run }, layout) {
  const [encoder, decoder] = layout.segments;
  if (!decoder || layout.arrangement !== "stepped") return [];
  const streamYs = run.tokens.encoder.map((_token, position) => getStreamY(layout, encoder, position));
  const nodeXs = decoder.columns.filter(({ kind }) => kind === "cross_attn").map(({ node }) => getCenterX(node));
  const lineWidth = nodeXs[nodeXs.length - 1] - encoder.right;
  return [
    ...streamYs.map((y) => createBox(encoder.right - 2, y - 1, lineWidth, 2, { fill: "stream" })),
    ...nodeXs.flatMap((x) => [
      createLine([x, streamYs[0], x, getStreamY(layout, decoder, 0)], ["attention", 0.45], { thickness: 1.5 }),
      ...streamYs.map((y) => createBox(x - 3, y - 3, 6, 6, { fill: ["attention", 0.7], radius: 3 })),
    ]),
    createText(nodeXs[0] - 8, decoder.y - 8, _("cross-attention reads the encoder's output"), {
      align: "right",
      size: 11,
      fill: "attention",
      maxWidth: nodeXs[0] - 8,
    }),
  ];
}

/**
 * Draw arcs from the selected token to the keys with the largest attention weights.
 * @param {ViewContext} context
 * @param {number[]} weights
 * @param {StreamLayout} layout
 * @param {SegmentLayout} segment
 * @param {Column} column
 * @returns {Mark[]}
 */
export function drawAttentionArcs({ position }, weights, layout, segment, { kind, node }) {
  const encoder = layout.segments.findLast(({ stack }) => stack === "encoder");
  const keySegment = (kind === "cross_attn" && encoder) || segment;
  // Only the stepped arrangement extends the encoder's rows to the decoder's columns.
  const isRemote = keySegment !== segment && layout.arrangement !== "stepped";
  const keyX = isRemote ? keySegment.right - LABEL_SIZE.width / 2 : getCenterX(node);
  const queryY = getStreamY(layout, segment, position);
  const keys = findTopIndices(weights, MAX_ARC_COUNT)
    .filter((key, rank) => rank === 0 || weights[key] >= MIN_ARC_WEIGHT)
    .map((key) => ({ weight: weights[key], y: getStreamY(layout, keySegment, key) }));
  const curves = keys
    .filter(({ y }) => !isRemote && y !== queryY)
    .map(({ weight, y }) => {
      const [startX, endX] = [keyX - 10, keyX - LABEL_SIZE.width / 2];
      const controlX = endX - Math.min(44, 8 + Math.abs(queryY - y) / 5);
      const style = { curved: true, thickness: 0.8 + 3.5 * weight, opacity: 0.85 };
      return createLine([startX, queryY, controlX, queryY, controlX, y, endX, y], "foreground", style);
    });
  if (isRemote && layout.arrangement === "level") {
    // One line runs above the rows, since arcs would cross the decoder's token labels.
    const [x, bottom] = [keySegment.right + 3, Math.max(...keys.map(({ y }) => y))];
    curves.push(
      createLine([x, bottom, x, segment.y, node.x, segment.y, node.x, queryY], "foreground", { thickness: 1.2 }),
    );
  }
  /** A label that would overlap that of a larger weight is omitted. @type {typeof keys} */
  const labeledKeys = [];
  for (const key of keys)
    if (labeledKeys.every(({ y }) => Math.abs(y - key.y) >= LABEL_SIZE.height - 1)) labeledKeys.push(key);
  const { width, height } = LABEL_SIZE;
  const labels = labeledKeys.flatMap(({ weight, y }) => [
    createBox(keyX - width / 2, y - height / 2, width, height, { fill: "foreground", radius: height / 2 }),
    createText(keyX, y + 0.5, formatRoundedPercent(weight), {
      align: "center",
      size: 10,
      bold: true,
      fill: "surface",
      maxWidth: width - 3,
    }),
  ]);
  return [...curves, ...labels];
}
