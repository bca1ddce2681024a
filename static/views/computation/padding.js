// Crops the padding positions of a short clip from the matrices of a flow.

/** @import { Snapshot } from "../../state/types.js" */
/** @import { Cell } from "./cells.js" */
/** @import { Flow } from "./layout.js" */
/** @import { FlowItem, MatrixNode } from "./stages/items.js" */
import { getLayout } from "../../state/media.js";
import { findTensorNode } from "./cells.js";
import { isMatrixNode } from "./stages/items.js";

/**
 * Return `node` without the rows and columns of encoder positions from `stop` on, or itself if it has none.
 * @param {MatrixNode} node @param {unknown[]} positions @param {number} stop @returns {MatrixNode}
 */
function cropNode(node, positions, stop) {
  if (node.kind !== "tensor" || node.firstRow !== undefined) return node;
  // The rows of a spectrogram are frames, of which a position has several.
  const hasEncoderRows = node.rowTokens === positions || node.name.startsWith("encoder.embed.");
  const hasEncoderColumns = node.columnTokens === positions;
  if (!hasEncoderRows && !hasEncoderColumns) return node;
  const shape = node.shape.map((length, axis) =>
    (axis ? hasEncoderColumns : hasEncoderRows) ? (length / positions.length) * stop : length,
  );
  return { ...node, shape, isCropped: true };
}

/**
 * Return `candidates` without the encoder's padding, unless the selection is within it.
 * @param {Snapshot} snapshot @param {Flow[][]} candidates @param {Cell} [cell] @returns {Flow[][]}
 */
export function cropPadding({ run, stack, position }, candidates, cell) {
  const stop = getLayout(run, "encoder")?.stop;
  const positions = run.tokens.encoder;
  if (!stop || stop === positions.length || (stack === "encoder" && position >= stop)) return candidates;
  /** The layout and the fetched values identify a node by reference. @type {Map<MatrixNode, MatrixNode>} */
  const croppedNodes = new Map();
  const getCroppedNode = (/** @type {MatrixNode} */ node) => {
    const cropped = croppedNodes.get(node) ?? cropNode(node, positions, stop);
    croppedNodes.set(node, cropped);
    return cropped;
  };
  const cropItem = (/** @type {FlowItem} */ item) =>
    isMatrixNode(item)
      ? getCroppedNode(item)
      : item?.operand
        ? { ...item, operand: getCroppedNode(item.operand) }
        : item;
  const croppedCandidates = candidates.map((flows) =>
    flows.map((flow) => ({
      ...flow,
      segments: flow.segments.map((segment) => ({
        ...segment,
        lanes: segment.lanes.map((lane) => lane.map(cropItem)),
      })),
    })),
  );
  const changedNodes = [...croppedNodes.values()].filter(({ isCropped }) => isCropped);
  const cellNode = cell && findTensorNode(changedNodes, cell.name);
  const isCellInPadding = cellNode && cell.index.slice(-2).some((index, axis) => index >= cellNode.shape[axis]);
  return isCellInPadding ? candidates : croppedCandidates;
}
