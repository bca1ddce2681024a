// The data that describes a computation: matrices, the operators between them, and named steps.

/** @import { Token } from "../../../api/types.js" */
import { _ } from "../../../lib/i18n.js";

/**
 * A matrix of the run or of the model.
 * @typedef {object} MatrixNode
 * @property {"tensor" | "weight"} kind
 * @property {string} name As in `/api/tensor` or `/api/weights`.
 * @property {string} title
 * @property {number[]} shape The displayed rows and columns.
 * @property {"attention" | "ranking"} [style] Draws the values as numbers where they fit.
 * @property {string} [subscript] Follows `title`, as in W with the subscript Q.
 * @property {number} [head] Selects an index of a tensor's first axis, or that head's slice of a weight.
 * @property {number} [firstRow] The tensor's row at which the displayed rows start.
 * @property {number[]} [tensorShape] The shape of the whole tensor, where `firstRow` is set.
 * @property {boolean} [isCropped] `shape` omits the last rows or columns, which are padding positions.
 * @property {boolean} [isTransposed] Displayed rows are the array's columns.
 * @property {Token[]} [rowTokens] In a ranking, their ids are the tensor's columns, and `firstRow` is its row.
 * @property {Token[]} [columnTokens]
 * @property {string} [maskName] The tensor whose zeros are drawn as masked cells.
 * @property {string} [alias] Another tensor with the same values.
 * @property {string} [scaleGroup] Matrices of one group share a color scale.
 * @property {string} [color] The color of the title and the frame.
 * @property {boolean} [isStacked] It represents all heads, which are drawn behind it.
 * @property {boolean} [isAblated]
 * @property {number} [rotatedColumnCount] The first columns, which are outlined, if RoPE rotates only those.
 * @property {boolean} [isOptional] It precedes an arrow, and a compact flow omits it.
 */

/**
 * `operand` is a second input. It is connected by a wire if it is on the same line, and repeated otherwise.
 * `maskBlock` adds the mask switch of that block, under `maskLabel`.
 * @typedef {{symbol: "×" | "=" | "+" | "→" | "⊙", label?: string, operand?: MatrixNode, maskBlock?: string,
 *   maskLabel?: string, color?: string}} Operator
 */

/** Null is an empty slot, which aligns a lane with the others. @typedef {MatrixNode | Operator | null} FlowItem */

/**
 * Parallel lanes that are never split by a line break. A lane that starts with an operator continues from the preceding
 * segment. The first `joinCount` lanes (default: 1) lead to the next one.
 * @typedef {{lanes: FlowItem[][], joinCount?: number}} Segment
 */

/**
 * @typedef {object} Step
 * @property {string} name The value of `selection.focus` that enlarges this step.
 * @property {string} title
 * @property {string} caption One sentence.
 * @property {Segment[]} inputs Displayed before `segments` if the preceding step is not displayed.
 * @property {Segment[]} segments
 * @property {Segment[]} [expanded] Replaces `inputs` and `segments` if a focus starts at this step.
 * @property {Segment[]} [overview] Replaces `segments` if nothing is focused.
 */

/**
 * An embedding, a sublayer or an output. `parts` are single matrices that `selection.focus` can name, and the first is
 * the stage's default table.
 * @typedef {{name: string, label: string, color: string, steps: Step[],
 *   parts: Record<string, {node: MatrixNode, step: string}>}} Stage
 */

/** @type {Operator} */
export const TIMES = { symbol: "×" };
/** @type {Operator} */
export const EQUALS = { symbol: "=" };
/** @type {Operator} */
export const PLUS = { symbol: "+" };

/** @param {string} [label] @param {Partial<Operator>} options @returns {Operator} */
export function createArrow(label, options = {}) {
  return { symbol: "→", label, ...options };
}

/** Create a segment with one lane. @param {FlowItem[]} items @returns {Segment} */
export function createSegment(...items) {
  return { lanes: [items] };
}

/**
 * Create a tensor with one row per token.
 * @param {string} name @param {string} title @param {Token[]} rowTokens @param {number} columnCount
 * @param {Partial<MatrixNode>} options @returns {MatrixNode}
 */
export function createTensor(name, title, rowTokens, columnCount, options = {}) {
  return { kind: "tensor", name, title, shape: [rowTokens.length, columnCount], rowTokens, ...options };
}

/**
 * @param {string} name @param {string} subscript @param {number[]} shape @param {Partial<MatrixNode>} options
 * @returns {MatrixNode}
 */
export function createWeight(name, subscript, shape, options = {}) {
  return { kind: "weight", name, title: "W", subscript, shape, ...options };
}

/** @param {FlowItem | undefined} item @returns {item is MatrixNode} */
export function isMatrixNode(item) {
  return Boolean(item && "kind" in item);
}

/** Return the matrices of `segments`, including operands. @param {Segment[]} segments @returns {MatrixNode[]} */
export function listNodes(segments) {
  return segments.flatMap(({ lanes }) =>
    lanes.flat().flatMap((item) => (isMatrixNode(item) ? item : (item?.operand ?? []))),
  );
}

/** @param {string} norm `config.norm` */
export function formatNormName(norm) {
  return norm === "rms" ? _("RMSNorm") : _("LayerNorm");
}

/** @param {string} activation `config.activation` */
export function formatActivationName(activation) {
  return { relu: "ReLU", gelu: "GELU", gelu_tanh: "GELU", silu: "SiLU" }[activation] ?? activation;
}
