// Identifiers and labels of a circuit's nodes and edges.

/** @import { JobResult } from "../../api/types.js" */
import { _ } from "../../lib/i18n.js";
import { formatHeadLabel, formatSublayerLabel, parseSublayerName } from "../../state/sublayers.js";

/** @typedef {JobResult<"POST /api/circuit">} Circuit */
/** @typedef {Circuit["edges"][number]} CircuitEdge */
/** @typedef {CircuitEdge["source"]} CircuitNode */
/** @typedef {Omit<CircuitEdge, "score">} EdgeReference */

/** A head's inputs, in drawing order. The colors stay distinct under color vision deficiency. */
export const HEAD_INPUTS = {
  q: { letter: "Q", color: "series-0", label: _("Q: query") },
  k: { letter: "K", color: "series-1", label: _("K: key") },
  v: { letter: "V", color: "series-2", label: _("V: value") },
};

/** `node` may come from a link, so it may be malformed. @param {Partial<CircuitNode> | undefined} node */
export function getNodeId(node) {
  return node?.head == null ? `${node?.name}` : `${node.name}/${node.head}`;
}

/** @param {Partial<EdgeReference> | undefined} edge */
export function getEdgeId(edge) {
  const inputSuffix = edge?.input ? `:${edge.input}` : "";
  return `${getNodeId(edge?.source)}>${getNodeId(edge?.target)}${inputSuffix}`;
}

/** Return the `station` and `head` that open `node`. @param {CircuitNode} node */
export function getNodeSelection({ name, head }) {
  return { station: name === "logits" ? "decoder.out" : name, head };
}

/** @param {CircuitNode} node */
export function formatNodeLabel({ name, head }) {
  if (name === "logits") return _("logits");
  return head === undefined ? formatSublayerLabel(name) : formatHeadLabel(name, head);
}

/** Return `9.6` for a head and `F9` for an FFN. The graph's legend explains both. @param {CircuitNode} node */
export function formatShortNodeLabel(node) {
  const { block, kind } = parseSublayerName(node.name);
  if (node.head !== undefined) return `${block}.${node.head}`;
  return kind === "ffn" ? `F${block}` : formatNodeLabel(node);
}

/** @param {EdgeReference} edge */
export function formatEdgeLabel({ source, target, input }) {
  return `${formatNodeLabel(source)} → ${formatNodeLabel(target)}${input ? ` (${HEAD_INPUTS[input].letter})` : ""}`;
}
