// The steps of an attention sublayer, from its input to its output.

/** @import { ModelDetails } from "../../../api/types.js" */
/** @import { Snapshot } from "../../../state/types.js" */
/** @import { FlowItem, MatrixNode, Stage, Step } from "./items.js" */
import { createRange } from "../../../lib/collections.js";
import { _ } from "../../../lib/i18n.js";
import { formatNumber } from "../../../lib/number-format.js";
import { findAblation } from "../../../state/interventions.js";
import { findSublayer, formatWindowLabel, getAttentionTokens, parseSublayerName } from "../../../state/sublayers.js";
import { createArrow, createSegment, createTensor, createWeight, EQUALS, PLUS, TIMES } from "./items.js";

/** Return the number of first columns that RoPE rotates, unless it rotates all or none. @param {ModelDetails["config"]} config */
function findPartialRotation({ positions, rope_width: ropeWidth, head_width: headWidth }) {
  return positions === "rope" && ropeWidth && ropeWidth < headWidth ? ropeWidth : undefined;
}

/**
 * Return the items from the projection of a self-attention query or key to `result`: any QK-norm, then any RoPE.
 * @param {ModelDetails["config"]} config @param {MatrixNode} result @returns {FlowItem[]}
 */
function listQueryKeyItems(config, result) {
  const createIntermediate = (/** @type {string} */ suffix, /** @type {string} */ title) => ({
    ...result,
    name: `${result.name}_${suffix}`,
    title,
    isOptional: true,
  });
  const normItems = config.qk_norm ? [createIntermediate("unnormalized", _("projected")), createArrow(_("norm"))] : [];
  if (config.positions !== "rope") return [...normItems, result];
  const rotatedColumnCount = findPartialRotation(config);
  const fraction = rotatedColumnCount ? `\n${rotatedColumnCount} / ${config.head_width}` : "";
  return [
    ...normItems,
    { ...createIntermediate("unrotated", _("unrotated")), rotatedColumnCount },
    createArrow(_("RoPE") + fraction),
    { ...result, rotatedColumnCount },
  ];
}

/** Return one sentence for each of QK-norm, partial RoPE and RoPE scaling that applies. @param {ModelDetails["config"]} config */
function describeQueryKeyVariants(config) {
  const [count, scaling] = [findPartialRotation(config), config.positions === "rope" && config.rope_scaling];
  return [
    config.qk_norm && _("Each head's query and key are normalized right after the projection (QK-norm)."),
    count && _("Only the first {count} of a head's {width} columns rotate.", { count, width: config.head_width }),
    scaling && _("RoPE scaling slows the rotation by up to {factor} times.", { factor: formatNumber(scaling.factor) }),
  ];
}

/**
 * Describe the projections of `head`, one lane each for Q, K and V.
 * @param {Snapshot} snapshot @param {string} name @param {number} head @param {MatrixNode} input
 */
function describeProjections({ run, model: { config } }, name, head, input) {
  const { queries, keys } = getAttentionTokens(run, name);
  const isCross = parseSublayerName(name).kind === "cross_attn";
  const hasRope = config.positions === "rope" && !isCross;
  const groupSize = config.heads / config.kv_heads;
  const sharedHead = Math.floor(head / groupSize);
  const encoderOutput = createTensor("encoder.out", _("encoder output"), keys, config.width);
  const titles = { q: _("queries Q"), k: _("keys K"), v: _("values V") };
  const lanes = Object.entries(titles).map(([part, title]) => {
    const tokens = part === "q" ? queries : keys;
    const weight = createWeight(`${name}.${part}.weight`, part.toUpperCase(), [config.width, config.head_width], {
      head,
    });
    const result = createTensor(`${name}.${part}`, title, tokens, config.head_width, { head });
    /** @type {FlowItem[]} */
    const source = isCross ? [part === "q" ? null : encoderOutput] : [];
    const results = isCross || part === "v" ? [result] : listQueryKeyItems(config, result);
    return { result, items: [...source, TIMES, weight, EQUALS, ...results] };
  });
  const sharing = _("Heads {first} to {last} share these keys and values.", {
    first: sharedHead * groupSize,
    last: (sharedHead + 1) * groupSize - 1,
  });
  const caption = isCross
    ? _("Cross-attention projects the queries from this stream, and the keys and values from the encoder output.")
    : hasRope
      ? _(
          "Three weight matrices project each row to a query, a key and a value, and RoPE rotates the first two by position.",
        )
      : _(
          "Three weight matrices project each row to a query (what it seeks), a key (what it offers) and a value (what it passes on).",
        );
  /** @type {Step} */
  const step = {
    name: "qkv",
    title: _("Queries, keys and values"),
    caption: [caption, ...(isCross ? [] : describeQueryKeyVariants(config)), groupSize > 1 && sharing]
      .filter(Boolean)
      .join(" "),
    inputs: [createSegment(input)],
    segments: [{ lanes: lanes.map(({ items }) => items), joinCount: 2 }],
  };
  const [q, k, v] = lanes.map(({ result }) => result);
  return { step, q, k, v };
}

/** @param {boolean} isCausal @param {number | null | undefined} window */
function describeMask(isCausal, window) {
  if (!window)
    return isCausal
      ? _("The causal mask removes the scores of later tokens, so that no token can read the future.")
      : _("Nothing is masked here: every token may look at every other.");
  return isCausal
    ? _("The mask keeps each token's last {count} scores, its own included (a sliding window), and removes the rest.", {
        count: window,
      })
    : _("The mask is off, and so is its sliding window: every token may look at every other.");
}

/**
 * Describe the steps from the queries and keys to the attention weights.
 * @param {Snapshot} snapshot @param {string} name @param {MatrixNode} q @param {MatrixNode} k
 */
function describePattern({ run, model: { config } }, name, q, k) {
  const { stack, block, kind } = parseSublayerName(name);
  const { queries, keys } = getAttentionTokens(run, name);
  const isCross = kind === "cross_attn";
  const createMap = (/** @type {string} */ part, /** @type {string} */ title) =>
    createTensor(`${name}.${part}`, title, queries, keys.length, {
      head: q.head,
      style: "attention",
      columnTokens: keys,
    });
  const scores = createMap("scores", _("scores"));
  const masked = { ...scores, title: _("masked scores"), maskName: `${name}.mask` };
  const weights = { ...createMap("pattern", _("attention weights")), maskName: `${name}.mask`, color: "attention" };
  const hasBias = !isCross && ["alibi", "buckets"].includes(config.positions);
  const bias = createMap("position_bias", _("position bias"));
  const divisor = config.scale_scores ? `÷ √${config.head_width}` : "";
  const transposedKeys = {
    ...k,
    title: _("keys Kᵀ"),
    shape: k.shape.toReversed(),
    isTransposed: true,
    rowTokens: undefined,
    columnTokens: keys,
  };
  const window = findSublayer(run, name)?.window;
  const maskSwitch = isCross
    ? {}
    : { maskBlock: `${stack}.${block}`, maskLabel: window ? formatWindowLabel(window) : _("mask") };
  const isCausal = !isCross && run.stacks[stack].masks[block] === "causal";
  const product = createArrow(`Q·Kᵀ\n${divisor}`.trim());
  /** @type {Step[]} */
  const steps = [
    {
      name: "scores",
      title: _("Scores"),
      caption: hasBias
        ? _("A score is the dot product of a row's query and a column's key, plus a position bias for their distance.")
        : _("A score is the dot product of a row's query and a column's key: how well the two match."),
      inputs: [],
      segments: [
        hasBias
          ? createSegment({ ...product, label: `${product.label} +` }, bias, EQUALS, scores)
          : createSegment(product, scores),
      ],
      expanded: [
        createSegment(q, TIMES, transposedKeys),
        ...(hasBias ? [createSegment({ ...PLUS, label: divisor }, bias)] : []),
        createSegment(divisor && !hasBias ? createArrow(divisor) : EQUALS, scores),
      ],
    },
    {
      name: "mask",
      title: _("Mask"),
      caption: describeMask(isCausal, window),
      inputs: [createSegment(scores)],
      segments: [createSegment(createArrow(isCross ? _("no mask") : "", maskSwitch), masked)],
      overview: [],
    },
    {
      name: "softmax",
      title: _("Attention weights"),
      caption: _("Softmax turns each row of scores into attention weights, which are positive and sum to 1."),
      inputs: [createSegment(masked)],
      segments: [createSegment(createArrow(_("softmax")), weights)],
      overview: [createSegment(createArrow(_("softmax"), maskSwitch), weights)],
    },
  ];
  return { steps, masked, weights };
}

/**
 * @param {Snapshot} snapshot @param {string} name @param {number} head @param {MatrixNode} input
 * @param {MatrixNode} output @returns {Pick<Stage, "steps" | "parts">}
 */
export function describeAttention(snapshot, name, head, input, output) {
  const { config } = snapshot.model;
  const { queries } = getAttentionTokens(snapshot.run, name);
  const { step: projections, q, k, v } = describeProjections(snapshot, name, head, input);
  const { steps: patternSteps, masked, weights } = describePattern(snapshot, name, q, k);
  const isAblated = (/** @type {number} */ index) => Boolean(findAblation(snapshot.experiment, name, index));
  const mixed = createTensor(`${name}.z`, _("mixed values"), queries, config.head_width, {
    head,
    isAblated: isAblated(head),
  });
  const outputWeight = createWeight(`${name}.out.weight`, "O", [config.head_width, config.width], { head });
  const headOutputs = createRange(config.heads).map((index) =>
    createTensor(`${name}.heads`, _("head {head}", { head: index }), queries, config.width, {
      head: index,
      scaleGroup: "heads",
      isAblated: isAblated(index),
    }),
  );
  const headOutput = {
    ...headOutputs[head],
    title: _("head output"),
    scaleGroup: undefined,
    isStacked: config.heads > 1,
  };
  return {
    parts: { weights: { node: weights, step: "softmax" }, masked: { node: masked, step: "mask" } },
    steps: [
      projections,
      ...patternSteps,
      {
        name: "mix",
        title: _("Mixed values"),
        caption: _("Each token takes a weighted sum of the values, with its row of attention weights."),
        inputs: [createSegment(weights)],
        segments: [createSegment({ ...TIMES, operand: v }, mixed)],
      },
      {
        name: "head",
        title: _("Head output"),
        caption: _(
          "The head's rows of the output matrix project its mixed values back to the width of the residual stream.",
        ),
        inputs: [createSegment(mixed)],
        segments: [createSegment(TIMES, outputWeight, EQUALS, headOutput)],
      },
      {
        name: "sum",
        title: _("Sum over heads"),
        caption: config.out_bias
          ? _("The outputs of all heads and one bias vector add up to the attention output.")
          : _("The outputs of all heads add up to the attention output."),
        inputs: [],
        segments: [createSegment(createArrow(_("sum of\nheads")), output)],
        expanded: [
          ...headOutputs.map((node, index) => (index ? createSegment(PLUS, node) : createSegment(node))),
          createSegment(config.out_bias ? createArrow(_("+ bias")) : EQUALS, output),
        ],
      },
    ],
  };
}
