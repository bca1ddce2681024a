// A sublayer: its norm and its residual connection, around the steps of attention or of the FFN.

/** @import { Snapshot } from "../../../state/types.js" */
/** @import { Stage, Step } from "./items.js" */
import { _ } from "../../../lib/i18n.js";
import { findAblation } from "../../../state/interventions.js";
import { findSublayer, getKindColor, parseSublayerName } from "../../../state/sublayers.js";
import { describeAttention } from "./attention.js";
import { describeFfn } from "./ffn.js";
import { createArrow, createSegment, createTensor, formatNormName } from "./items.js";

/** @param {string} kind */
export function formatSublayerKind(kind) {
  return { self_attn: _("Attention"), cross_attn: _("Cross-attention") }[kind] ?? _("FFN (MLP)");
}

/** @param {Snapshot} snapshot @param {string} name @param {number} head @returns {Stage} */
export function describeSublayer(snapshot, name, head) {
  const { run, experiment } = snapshot;
  const { config } = snapshot.model;
  const { stack, kind } = parseSublayerName(name);
  const color = getKindColor(kind);
  const sublayerNames = run.stacks[stack].stations.map((sublayer) => sublayer.name);
  const previousStream = `${sublayerNames[sublayerNames.indexOf(name) - 1] ?? `${stack}.embed`}.stream`;
  const createRows = (/** @type {string} */ tensorName, /** @type {string} */ title, options = {}) =>
    createTensor(tensorName, title, run.tokens[stack], config.width, { scaleGroup: name, ...options });
  const inputStream = findSublayer(run, name)?.input_name ?? previousStream;
  const isParallelFfn = inputStream !== previousStream;
  const partialSumTitle = _("stream + attention");
  const streamTitle = config.parallel_blocks ? _("block input") : _("residual stream");
  const before = createRows(previousStream, isParallelFfn ? partialSumTitle : streamTitle, {
    alias: config.pre_norm ? undefined : `${name}.read`,
  });
  const normInput = isParallelFfn ? createRows(inputStream, streamTitle) : before;
  const input = config.pre_norm ? createRows(`${name}.read`, _("normalized"), { scaleGroup: undefined }) : before;
  const output = createRows(`${name}.write`, kind === "ffn" ? _("FFN output") : _("attention output"), {
    color,
    scaleGroup: undefined,
    isAblated: Boolean(findAblation(experiment, name)),
  });
  const after = createRows(
    `${name}.stream`,
    config.parallel_blocks && kind !== "ffn" ? partialSumTitle : _("new stream"),
  );
  const sum = config.pre_norm ? after : createRows(`${name}.sum`, _("sum"));
  const { steps, parts } =
    kind === "ffn" ? describeFfn(config, name, input, output) : describeAttention(snapshot, name, head, input, output);
  /** @type {Step} */
  const normStep = {
    name: "norm",
    title: formatNormName(config.norm),
    caption: isParallelFfn
      ? _("In a parallel block the FFN normalizes the same stream that attention reads, without attention's output.")
      : config.pre_norm
        ? _("The sublayer reads a normalized copy of the residual stream, in which every row has a standard size.")
        : _("In a post-norm model the sum is normalized, and the result is the new residual stream."),
    inputs: [createSegment(config.pre_norm ? normInput : sum)],
    segments: [createSegment(createArrow(_("norm")), config.pre_norm ? input : after)],
  };
  /** @type {Step} */
  const addStep = {
    name: "add",
    title: _("Residual addition"),
    caption: _("The sublayer's output is added to the residual stream, cell by cell."),
    inputs: [],
    segments: [createSegment({ symbol: "+", operand: before, color }, sum)],
    // One color scale shows how small the output is beside the stream.
    expanded: [
      createSegment(before),
      createSegment({ symbol: "+" }, { ...output, scaleGroup: name }),
      createSegment({ symbol: "=" }, sum),
    ],
  };
  return {
    name,
    label: formatSublayerKind(kind),
    color,
    parts,
    steps: config.pre_norm ? [normStep, ...steps, addStep] : [...steps, addStep, normStep],
  };
}
