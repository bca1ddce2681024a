// Lookup, name parsing and display labels for stacks, sublayers and heads.

/** @import { RunResponse, StackName, SublayerOverview } from "../api/types.js" */
import { _ } from "../lib/i18n.js";

/** Return the stacks of `run` in execution order. @param {RunResponse} run @returns {StackName[]} */
export function listStacks(run) {
  return /** @type {StackName[]} */ (["encoder", "decoder"]).filter((stack) => stack in run.stacks);
}

/** @param {RunResponse} run */
export function listSublayers(run) {
  return listStacks(run).flatMap((stack) => run.stacks[stack].stations);
}

/** @param {RunResponse} run @param {string | undefined} name @returns {SublayerOverview | undefined} */
export function findSublayer(run, name) {
  return listSublayers(run).find((sublayer) => sublayer.name === name);
}

/** Whether the FFN of a block reads the same stream as its attention. @param {SublayerOverview[]} sublayers Of one block. */
export function isParallelBlock(sublayers) {
  return sublayers[0].input_name === sublayers[sublayers.length - 1].input_name;
}

/** Return the number of tokens in the sliding window of `block`, or null. @param {RunResponse} run @param {string} block */
export function findWindow(run, block) {
  return findSublayer(run, `${block}.self_attn`)?.window ?? null;
}

/** @param {number} count */
export function formatWindowLabel(count) {
  return _("window of {count}", { count });
}

/** Describe the mask switch of a block that has a sliding window. @param {number} count */
export function describeWindowSwitch(count) {
  return _(
    "With a sliding window, the mask also hides all but the last {count} tokens. Off, every token sees the whole text.",
    {
      count,
    },
  );
}

/** Whether `kind` is the embedding or the output, which belong to no block. @param {string} kind */
export function isStackEnd(kind) {
  return kind === "embed" || kind === "out";
}

/** Parse a name such as `decoder.3.ffn`, `decoder.3`, `decoder.embed` or `decoder.out`. @param {string} name */
export function parseSublayerName(name) {
  const [stack, block, kind] = name.split(".");
  return { stack: /** @type {StackName} */ (stack), block: Number(block), kind: isStackEnd(block) ? block : kind };
}

/**
 * Return the query tokens and key tokens of an attention sublayer.
 * @param {RunResponse} run @param {string} sublayer
 */
export function getAttentionTokens(run, sublayer) {
  const { stack, kind } = parseSublayerName(sublayer);
  return { queries: run.tokens[stack], keys: run.tokens[kind === "cross_attn" ? "encoder" : stack] };
}

/** @param {string} kind */
export function formatKindLabel(kind) {
  return (
    {
      self_attn: _("attention"),
      cross_attn: _("cross-attention"),
      ffn: _("FFN"),
      embed: _("embedding"),
      out: _("output"),
    }[kind] ?? kind
  );
}

/** Return the theme color of a sublayer kind. @param {string} kind */
export function getKindColor(kind) {
  return { ffn: "ffn", embed: "embedding", out: "output" }[kind] ?? "attention";
}

/**
 * Prefix `label` with `stack` if the model is an encoder-decoder.
 * @param {string} label @param {string} stack @param {string} [family]
 */
function prefixStack(label, stack, family) {
  if (family !== "encoder-decoder") return label;
  return stack === "encoder" ? _("encoder {part}", { part: label }) : _("decoder {part}", { part: label });
}

/** `name` is a block name such as `decoder.3`. @param {string} name @param {string} [family] */
export function formatBlockLabel(name, family) {
  const { stack, block } = parseSublayerName(name);
  return prefixStack(_("block {block}", { block }), stack, family);
}

/** `name` is a sublayer name such as `decoder.3.ffn`. @param {string} name @param {string} [family] */
export function formatSublayerLabel(name, family) {
  const { stack, block, kind } = parseSublayerName(name);
  return prefixStack(isStackEnd(kind) ? formatKindLabel(kind) : `${formatKindLabel(kind)} ${block}`, stack, family);
}

/** @param {string} sublayer @param {number} head @param {string} [family] */
export function formatHeadLabel(sublayer, head, family) {
  const { stack, block, kind } = parseSublayerName(sublayer);
  if (kind === "cross_attn") return _("cross head {block}.{head}", { block, head });
  return prefixStack(_("head {block}.{head}", { block, head }), stack, family);
}
