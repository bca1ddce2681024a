// The end of a stack: the final norm and, in the last stack, the steps that the output head lists.

/** @import { ModelDetails, StackName, Token } from "../../../api/types.js" */
/** @import { Snapshot } from "../../../state/types.js" */
/** @import { MatrixNode, Segment, Stage, Step } from "./items.js" */
import { clampNumber } from "../../../lib/collections.js";
import { _ } from "../../../lib/i18n.js";
import { listLabels, listOutputTokens, predictsSpan } from "../../../state/output-head.js";
import {
  createArrow,
  createSegment,
  createTensor,
  createWeight,
  EQUALS,
  formatActivationName,
  formatNormName,
  TIMES,
} from "./items.js";

/** @typedef {NonNullable<ModelDetails["output_head"]>} OutputHead */
/** @typedef {Omit<Step, "inputs"> & {result: MatrixNode}} HeadStep */
/** The step from `logits` to `probabilities`. @typedef {{logits: MatrixNode, probabilities: MatrixNode, caption: string, segments: Segment[]}} Normalization */

/** Each row of logits costs a product with the whole vocabulary, so a long text shows a window of rows. */
const MAX_LOGIT_ROW_COUNT = 16;

/** @param {OutputHead} head */
function describeProjection({ labels, matrix_name: matrixName, normalization }) {
  if (normalization === "position_softmax")
    return _("A matrix with two columns gives every token a start logit and an end logit.");
  if (labels.length) return _("The label matrix gives a logit (a score) to every label.");
  return matrixName === "embed.token"
    ? _(
        "The unembedding matrix, which is the embedding matrix transposed, gives a logit (a score) to every token of the vocabulary.",
      )
    : _("The unembedding matrix gives a logit (a score) to every token of the vocabulary.");
}

/**
 * Describe a softmax over the positions, which needs every row of the logits.
 * @param {Snapshot} snapshot @returns {Normalization}
 */
function describeColumnSoftmax(snapshot) {
  const columnTokens = listLabels(snapshot.model);
  const createColumns = (/** @type {string} */ name, /** @type {string} */ title) =>
    createTensor(name, title, listOutputTokens(snapshot), columnTokens.length, { style: "attention", columnTokens });
  const probabilities = { ...createColumns("probs", _("probabilities")), color: "output" };
  return {
    logits: createColumns("logits", _("logits")),
    probabilities,
    caption: _("Softmax turns each column of logits into probabilities over the tokens, which sum to 1."),
    segments: [createSegment(createArrow(_("softmax")), probabilities)],
  };
}

/**
 * Describe the probabilities of `topTokens` at the output position.
 * @param {Snapshot} snapshot @param {OutputHead} head @param {Token[]} topTokens @returns {Normalization}
 */
function describeRowProbabilities(snapshot, head, topTokens) {
  const { outputPosition } = snapshot;
  const tokens = listOutputTokens(snapshot);
  const tensorShape = [tokens.length, head.size];
  const rowCount = Math.min(tokens.length, MAX_LOGIT_ROW_COUNT);
  const start = clampNumber(outputPosition - (outputPosition % rowCount), 0, tokens.length - rowCount);
  const title =
    rowCount < tokens.length
      ? _("logits, rows {first} to {last}", { first: start, last: start + rowCount - 1 })
      : _("logits");
  const createRanking = (/** @type {string} */ name, /** @type {string} */ rankingTitle) =>
    createTensor(name, rankingTitle, topTokens, 1, { style: "ranking", firstRow: outputPosition, tensorShape });
  const probabilities = { ...createRanking("probs", _("probabilities")), color: "output" };
  const isSigmoid = head.normalization === "sigmoid";
  return {
    logits: createTensor("logits", title, tokens.slice(start, start + rowCount), head.size, {
      firstRow: start,
      tensorShape,
    }),
    probabilities,
    caption: isSigmoid
      ? _("A sigmoid turns each logit into a probability of its own.")
      : _("Softmax turns the selected token's row of logits into probabilities that sum to 1."),
    segments: [
      createSegment(createArrow(head.rows === "all" ? _("one row") : ""), createRanking("logits", _("top logits"))),
      createSegment(createArrow(isSigmoid ? "sigmoid" : _("softmax")), probabilities),
    ],
  };
}

/**
 * Describe the steps of `head` before its logits. Each step ends in its `result`.
 * @param {Snapshot} snapshot @param {OutputHead} head @returns {HeadStep[]}
 */
function listHeadSteps(snapshot, { rows, steps: tensorNames, activation }) {
  const { run, outputStack } = snapshot;
  const { width } = snapshot.model.config;
  const tokens = listOutputTokens(snapshot);
  const createRows = (/** @type {string} */ name, /** @type {string} */ title) =>
    createTensor(name, title, tokens, width);
  /** @type {HeadStep[]} */
  const steps = [];
  if (rows === "first") {
    const tensorShape = [run.tokens[outputStack].length, width];
    const result = { ...createRows(`${outputStack}.out`, _("first row")), firstRow: 0, tensorShape };
    const caption = _("The classifier reads only the first token's row. The other tokens reach it through attention.");
    steps.push({
      name: "pool",
      title: _("Pooling"),
      caption,
      segments: [createSegment(createArrow(), result)],
      result,
    });
  }
  if (tensorNames.includes("output.dense")) {
    const hasNorm = tensorNames.includes("output.norm");
    const activations = createRows("output.act", _("activations"));
    const result = hasNorm ? createRows("output.norm", _("normalized")) : activations;
    const weight = createWeight("output.dense.weight", "dense", [width, width]);
    const segments = [
      createSegment(TIMES, weight, EQUALS, createRows("output.dense", _("projected"))),
      createSegment(createArrow(formatActivationName(activation)), activations),
      ...(hasNorm ? [createSegment(createArrow(_("norm")), result)] : []),
    ];
    const caption = hasNorm
      ? _("The prediction head applies one more weight matrix, an activation function and a norm.")
      : _("The prediction head applies one more weight matrix and an activation function.");
    steps.push({ name: "dense", title: _("Prediction head"), caption, segments, result });
  }
  if (tensorNames.includes("output.scaled")) {
    const result = createRows("output.scaled", _("scaled"));
    const caption = _("Every number is divided by the square root of the model's width.");
    const segments = [createSegment(createArrow(`÷ √${width}`), result)];
    steps.push({ name: "scale", title: _("Scaling"), caption, segments, result });
  }
  return steps;
}

/** @param {Snapshot} snapshot @param {StackName} stack @param {Token[]} topTokens @returns {Stage} */
export function describeOutput(snapshot, stack, topTokens) {
  const { run, model, outputStack } = snapshot;
  const { config, output_head: head } = model;
  const name = `${stack}.out`;
  const createRows = (/** @type {string} */ tensorName, /** @type {string} */ title) =>
    createTensor(tensorName, title, run.tokens[stack], config.width);
  const stream = createRows(`${run.stacks[stack].stations.at(-1)?.name}.stream`, _("residual stream"));
  const stage = { name, label: _("Output"), color: "output" };

  if (stack !== outputStack || !head) {
    const result = createRows(name, _("encoder output"));
    const caption = head
      ? _("Every cross-attention sublayer projects its keys and values from the encoder output.")
      : _("This model has no output head, so these vectors are its result.");
    const segments = [createSegment(createArrow(config.pre_norm ? _("norm") : ""), result)];
    const steps = [{ name: "norm", title: _("Encoder output"), caption, inputs: [createSegment(stream)], segments }];
    return { ...stage, steps, parts: { output: { node: result, step: "norm" } } };
  }

  const normalized = createRows(name, _("normalized"));
  const normStep = {
    name: "norm",
    title: formatNormName(config.norm),
    caption: _("The final norm brings every row of the residual stream to a standard size."),
    segments: [createSegment(createArrow(_("final\nnorm")), normalized)],
    result: normalized,
  };
  const { logits, probabilities, ...normalization } = predictsSpan(model)
    ? describeColumnSoftmax(snapshot)
    : describeRowProbabilities(snapshot, head, topTokens);
  const matrix = createWeight(head.matrix_name, "", [config.width, head.size], {
    title: head.labels.length ? _("label matrix") : _("unembedding matrix"),
    isTransposed: true,
  });
  /** @type {HeadStep[]} */
  const chain = [
    ...(config.pre_norm ? [normStep] : []),
    ...listHeadSteps(snapshot, head),
    {
      name: "logits",
      title: _("Logits"),
      caption: describeProjection(head),
      segments: [createSegment(TIMES, matrix), createSegment(EQUALS, logits)],
      result: logits,
    },
    { name: "softmax", title: _("Probabilities"), ...normalization, result: probabilities },
  ];
  const input = config.pre_norm ? stream : { ...stream, alias: name };
  const steps = chain.map((step, index) => ({ ...step, inputs: [createSegment(chain[index - 1]?.result ?? input)] }));
  return { ...stage, steps, parts: { probabilities: { node: probabilities, step: "softmax" } } };
}
