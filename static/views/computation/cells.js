// Converts between the displayed cells of a matrix and the indices of its array.

/** @import { Snapshot } from "../../state/types.js" */
/** @import { MatrixNode } from "./stages/items.js" */
import { isRecord } from "../../lib/collections.js";
import { _ } from "../../lib/i18n.js";
import { quoteToken } from "../../lib/text-format.js";
import { listLabels } from "../../state/output-head.js";

/** One element of a tensor, as in `selection.cell`. @typedef {{name: string, index: number[]}} Cell */

/**
 * Elements of an array. Null stands for a whole axis.
 * @typedef {{kind: string, name: string, index: (number | null)[], head_view?: {head: number, index: (number | null)[]}}} Elements
 */

/** Return the element that the tensor `node` displays at (`row`, `column`). @param {MatrixNode} node @param {number} row @param {number} column @returns {Cell} */
export function getCell({ name, head, style, rowTokens = [], firstRow = 0, isTransposed }, row, column) {
  if (style === "ranking") return { name, index: [firstRow, rowTokens[row].id] };
  const index = isTransposed ? [column, row] : [firstRow + row, column];
  return { name, index: head === undefined ? index : [head, ...index] };
}

/**
 * Return the displayed row and column of `elements` in `node`, with null for all, or null if it does not display them.
 * @param {MatrixNode} node @param {Elements} elements @returns {{row: number | null, column: number | null} | null}
 */
export function locateElements(node, { kind, name, index: arrayIndex, head_view: headView }) {
  if (kind !== node.kind || (name !== node.name && name !== node.alias && name !== `${node.name}_by_head`)) return null;
  const index = headView?.index ?? arrayIndex;
  if (index.length === 3 && index[0] !== null && index[0] !== node.head) return null;
  const [row, column] = node.isTransposed ? index.slice(-2).toReversed() : index.slice(-2);
  const displayedRow = row === null ? null : row - (node.firstRow ?? 0);
  if (node.style === "ranking") {
    const rank = column === null ? null : (node.rowTokens ?? []).findIndex(({ id }) => id === column);
    return displayedRow === 0 && rank !== -1 ? { row: rank, column: null } : null;
  }
  if (node.isCropped && column !== null && column >= node.shape[1]) return null;
  return displayedRow === null || (displayedRow >= 0 && displayedRow < node.shape[0])
    ? { row: displayedRow, column }
    : null;
}

/** @param {MatrixNode[]} nodes @param {string} tensorName */
export function findTensorNode(nodes, tensorName) {
  const tensors = nodes.filter(({ kind, isTransposed }) => kind === "tensor" && !isTransposed);
  return tensors.find(({ name }) => name === tensorName) ?? tensors.find(({ alias }) => alias === tensorName);
}

/** Return the shape of the whole tensor that `node` displays a part of. @param {Snapshot} snapshot @param {MatrixNode} node */
export function getTensorShape({ model: { config } }, node) {
  const matrixShape = node.tensorShape ?? node.shape;
  return node.head === undefined ? matrixShape : [config.heads, ...matrixShape];
}

/**
 * Return `cell` if it is an element of a tensor in `nodes`. A negative index counts from the end of its axis.
 * @param {Snapshot} snapshot @param {MatrixNode[]} nodes @param {unknown} cell From a link or a lesson file.
 * @returns {Cell | undefined}
 */
export function validateCell(snapshot, nodes, cell) {
  const node =
    isRecord(cell) && Array.isArray(cell.index) && typeof cell.name === "string" && findTensorNode(nodes, cell.name);
  if (!node) return undefined;
  const shape = getTensorShape(snapshot, node);
  /** @type {number[]} */
  const index = cell.index;
  const isValid =
    index.length === shape.length &&
    index.every((value, axis) => Number.isInteger(value) && value >= -shape[axis] && value < shape[axis]);
  return isValid
    ? { name: cell.name, index: index.map((value, axis) => (value + shape[axis]) % shape[axis]) }
    : undefined;
}

/**
 * Name the row and the column of `cell`, such as “cat”, neuron 12.
 * @param {Snapshot} snapshot @param {MatrixNode} node @param {Cell} cell @param {{text: string}} [vocabularyToken]
 */
export function formatCellAddress({ run, model, outputStack }, node, { name, index }, vocabularyToken) {
  const [row, column] = index.slice(-2);
  const isVocabulary = name === "logits" || name === "probs";
  const ownTokens = node.isTransposed ? node.columnTokens : node.rowTokens;
  const rowTokens = node.firstRow === undefined ? ownTokens : run.tokens[outputStack];
  const token = quoteToken(rowTokens?.[row] ?? { text: "" });
  const outputToken = vocabularyToken ?? listLabels(model)[column];
  const columnToken = isVocabulary ? outputToken : node.style === "attention" && node.columnTokens?.[column];
  if (columnToken) return `${token} → ${quoteToken(columnToken)}`;
  if (isVocabulary) return _("{token} → token id {column}", { token, column });
  return /\.ffn\.(pre|act|gate_act|up)$/.test(name)
    ? _("{token}, neuron {column}", { token, column })
    : _("{token}, dimension {column}", { token, column });
}
