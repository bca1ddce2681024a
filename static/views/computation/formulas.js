// Writes the response of `/api/explain` as a formula. Every number in it is the server's.

/** @import { ResponseBody } from "../../api/types.js" */
/** @import { Cell } from "./cells.js" */
import { findTopIndices } from "../../lib/collections.js";
import { _, ngettext } from "../../lib/i18n.js";
import { formatNumber } from "../../lib/number-format.js";
import { formatActivationName, formatNormName } from "./stages/items.js";

/** @typedef {ResponseBody<"POST /api/explain">} Explanation */
/** @typedef {Explanation["inputs"][number]} OperationInput */
/** Text, or a number that can be picked. @typedef {string | {text: string, cell: Cell}} FormulaPart */
/** A vector of the formula. `input` is absent for a result, such as the products. @typedef {{label: string, values: number[], input?: OperationInput}} TermVector */
/** `operation` is the textbook term, and `summary` explains it. @typedef {{operation: string, summary: string, parts: FormulaPart[], vectors?: TermVector[]}} Formula */

const DISPLAYED_TERM_COUNT = 3;
const DISPLAYED_HEAD_COUNT = 4;

/** @param {number} value */
function formatFactor(value) {
  return value < 0 ? `(${formatNumber(value)})` : formatNumber(value);
}

/** Return the element at `offset` along the axis that `input` reads whole. @param {OperationInput} input @param {number} offset @returns {Cell} */
export function getInputCell({ name, index }, offset) {
  return { name, index: index.map((value) => value ?? offset) };
}

/** @param {OperationInput} input */
function getVector({ values }) {
  return [values].flat();
}

/** @param {OperationInput} input @param {number} [offset] Default: the input's `top_index`. @returns {FormulaPart} */
function createTerm(input, offset = input.top_index[input.index.indexOf(null)] ?? 0) {
  const text = formatFactor(getVector(input)[offset]);
  return input.kind === "tensor" ? { text, cell: getInputCell(input, offset) } : text;
}

/** Remove the parentheses of each negative term that starts the formula or a bracket. @param {FormulaPart[]} parts */
function removeRedundantParentheses(parts) {
  return parts.map((part, index) => {
    const previous = parts[index - 1] ?? "(";
    const isLeading = typeof part !== "string" && typeof previous === "string" && previous.endsWith("(");
    return isLeading ? { ...part, text: part.text.replace(/^\((.*)\)$/, "$1") } : part;
  });
}

/** @param {FormulaPart[][]} terms @param {string} separator */
function joinTerms(terms, separator) {
  return terms.flatMap((term, index) => (index ? [separator, ...term] : term));
}

/**
 * Write a sum of `values` by its `count` largest terms.
 * @param {number[]} values @param {number} count @param {(offset: number) => FormulaPart[]} writeTerm
 */
function writeSum(values, count, writeTerm) {
  const terms = findTopIndices(values.map(Math.abs), count).map(writeTerm);
  const omittedCount = values.length - terms.length;
  return joinTerms(
    omittedCount ? [...terms, [ngettext("{count} smaller term", "{count} smaller terms", omittedCount)]] : terms,
    " + ",
  );
}

/** @param {OperationInput | undefined} input @param {string} label @returns {FormulaPart[]} */
function writeBias(input, label = _("bias")) {
  return input ? [` + ${label} `, createTerm(input)] : [];
}

/** @param {number} scale */
function writeScale(scale) {
  return scale === 1 ? [] : [` × ${_("scale factor")} ${formatFactor(scale)}`];
}

/** Return the summary of a dot product, and the labels of its two vectors. @param {Extract<Explanation, {dot: number}>} explanation */
function describeOperands({ operation, inputs: [, column] }) {
  if (operation === "scaled_dot") return { summary: _("one query times one key"), labels: [_("query"), _("key")] };
  const labels = [_("row"), _("column")];
  return column.kind === "tensor"
    ? { summary: _("a row of attention weights times a column of V"), labels }
    : { summary: _("a row of the input times a column of weights"), labels };
}

/** @param {Extract<Explanation, {dot: number}>} explanation @returns {Formula} */
function writeDotProduct(explanation) {
  const {
    products,
    inputs: [row, column, bias],
  } = explanation;
  const isScore = explanation.operation === "scaled_dot";
  const sum = writeSum(products, isScore ? 2 : DISPLAYED_TERM_COUNT, (offset) => [
    createTerm(row, offset),
    "\u00a0×\u00a0",
    createTerm(column, offset),
  ]);
  const edits =
    explanation.operation === "edited_linear"
      ? explanation.edits.map(({ term }) => ` + ${_("edit")} ${formatFactor(term)}`)
      : [];
  const { summary, labels } = describeOperands(explanation);
  return {
    operation: _("Dot product"),
    summary,
    parts: [
      ...(isScore && explanation.scale !== 1 ? ["(", ...sum, `) ÷ √${products.length}`] : sum),
      ...writeBias(bias, isScore ? _("position bias") : undefined),
      ...edits,
    ],
    vectors: [
      { label: labels[0], values: getVector(row), input: row },
      { label: labels[1], values: getVector(column), input: column },
      { label: _("products"), values: products },
    ],
  };
}

/** @param {Extract<Explanation, {operation: "softmax"}>} explanation @returns {Formula} */
function writeSoftmax({ inputs: [scores], allowed, largest, exponential, exponentials, total }) {
  const quotient = `${formatNumber(exponential)} ÷ ${formatNumber(total)}`;
  const summary = exponentials
    ? _("exp of this score, as a share of the row's total")
    : scores.index[0] === null
      ? _("exp of this logit, as a share of the total over all tokens")
      : _("exp of this logit, as a share of the row's total");
  return {
    operation: _("Softmax"),
    summary: allowed ? summary : _("a masked score counts as −∞"),
    parts: allowed
      ? ["exp(", createTerm(scores), ` − ${_("largest")} ${formatFactor(largest)}) ÷ ${_("total")} = ${quotient}`]
      : [`exp(−∞) ÷ ${_("total")} = ${quotient}`],
    vectors: exponentials
      ? [
          { label: _("scores"), values: getVector(scores), input: scores },
          { label: _("exponentials"), values: exponentials },
        ]
      : [],
  };
}

/** @param {Extract<Explanation, {operation: "norm"}>} explanation @returns {Formula} */
function writeNorm({ inputs: [input, , bias], norm, mean, std, gain }) {
  const isRms = norm === "rms";
  const standardized = isRms
    ? [createTerm(input), ` ÷ ${_("RMS")} ${formatNumber(std)}`]
    : [
        "(",
        createTerm(input),
        ` − ${_("mean")} ${formatFactor(mean)}) ÷ ${_("standard deviation")} ${formatNumber(std)}`,
      ];
  return {
    operation: formatNormName(norm),
    summary: isRms ? _("divide by the row's root mean square (RMS)") : _("center the row on 0, and rescale it"),
    parts: [...standardized, ` × ${_("gain")} ${formatFactor(gain)}`, ...writeBias(bias)],
    vectors: [{ label: _("row"), values: getVector(input), input }],
  };
}

/** @param {string} activation */
function describeActivation(activation) {
  if (activation === "tanh") return _("it maps every number to one between −1 and 1");
  if (activation === "sigmoid") return _("it maps a logit to a probability, whatever the other logits are");
  return _("it keeps large positive numbers, and suppresses negative ones");
}

/** @param {Extract<Explanation, {operation: "intervention"}>} explanation */
function describeIntervention({ cause, source_position: position = 0 }) {
  if (cause === "cover") return _("this patch is covered");
  if (cause === "patch") return _("copied from position {position} of another text's run", { position });
  return cause === "neuron" ? _("this neuron is switched off") : _("this part is switched off (ablated)");
}

/** @param {Extract<Explanation, {operation: "lookup"}>} explanation @returns {Formula} */
function writeLookup({ inputs: [entry], token, offset, scale }) {
  const [row, column] = entry.top_index;
  const summary = entry.name.endsWith(".class_token")
    ? _("the same learned row starts every picture")
    : token
      ? _("the token's id selects a row of learned weights")
      : offset !== null
        ? _("the tokens' distance selects a row of learned weights")
        : entry.name.endsWith(".type")
          ? _("the token's segment selects a row of learned weights")
          : _("the token's position selects a row of learned weights");
  const address = _("weight at row {row}, column {column}", { row, column });
  return {
    operation: _("Lookup"),
    summary,
    parts: scale === 1 ? [address] : [`${address}: ${formatNumber(getVector(entry)[0])}`, ...writeScale(scale)],
  };
}

/** @param {Explanation} explanation @returns {Formula} */
export function writeFormula(explanation) {
  const formula = writeOperation(explanation);
  return { ...formula, parts: removeRedundantParentheses(formula.parts) };
}

/** The parts are the left side of an equation, whose right side is the value. @param {Explanation} explanation @returns {Formula} */
function writeOperation(explanation) {
  const { inputs } = explanation;
  const terms = inputs.map((input) => [createTerm(input)]);
  const [first = [], second = []] = terms;
  const writeActivation = (/** @type {string} */ name) => [`${formatActivationName(name)}(`, ...first, ")"];
  const createFormula = (
    /** @type {string} */ operation,
    /** @type {string} */ summary,
    /** @type {FormulaPart[]} */ ...parts
  ) => ({ operation, summary, parts });
  switch (explanation.operation) {
    case "linear":
    case "edited_linear":
    case "scaled_dot":
      return writeDotProduct(explanation);
    case "softmax":
      return writeSoftmax(explanation);
    case "norm":
      return writeNorm(explanation);
    case "head_sum": {
      const values = getVector(inputs[0]);
      const sum = writeSum(values, DISPLAYED_HEAD_COUNT, (head) => [
        createTerm(inputs[0], head),
        ` ${_("from head {head}", { head })}`,
      ]);
      const vectors = [{ label: _("heads"), values, input: inputs[0] }];
      return {
        ...createFormula(
          _("Sum over heads"),
          _("the same cell of every head's output"),
          ...sum,
          ...writeBias(inputs[1]),
        ),
        vectors,
      };
    }
    case "add":
      return createFormula(_("Addition"), _("the same cell of each input"), ...joinTerms(terms, " + "));
    case "gate":
      return createFormula(_("Gating"), _("the gate times the up projection"), ...joinTerms(terms, " × "));
    case "copy":
      return createFormula(_("Copy"), _("the input is passed on unchanged"), {
        text: _("the same cell of the input"),
        cell: getInputCell(inputs[0], 0),
      });
    case "scale":
      return createFormula(_("Scaling"), _("the input times a constant"), ...first, ...writeScale(explanation.scale));
    case "activation":
      return createFormula(
        _("Activation function"),
        describeActivation(explanation.activation),
        ...writeActivation(explanation.activation),
      );
    case "scaled_neuron": {
      const unscaled = explanation.activation ? writeActivation(explanation.activation) : joinTerms(terms, " × ");
      return createFormula(
        _("Intervention"),
        _("your change scales this neuron"),
        ...unscaled,
        ...writeScale(explanation.scale),
      );
    }
    case "steered": {
      const formula = writeOperation(explanation.unsteered);
      const steeringTerms = explanation.terms.map((term) => ` + ${_("steering")} ${formatFactor(term)}`);
      return { ...formula, parts: [...formula.parts, ...steeringTerms] };
    }
    case "rope": {
      const angle = formatNumber(explanation.angle);
      const summary = _("two numbers rotate by an angle for position {position}", { position: explanation.position });
      const sign = explanation.partner_sign < 0 ? "−" : "+";
      const rotation = [...first, ` × cos(${angle}) ${sign} `, ...second, ` × sin(${angle})`];
      const scale = writeScale(explanation.amplitude);
      return createFormula(_("RoPE"), summary, ...(scale.length ? ["(", ...rotation, ")", ...scale] : rotation));
    }
    case "lookup":
      return writeLookup(explanation);
    case "log_mel":
      return createFormula(
        _("Spectrogram"),
        _("the energy near {frequency} Hz at {seconds} s, on a logarithmic scale", {
          frequency: Math.round(explanation.frequency),
          seconds: formatNumber(explanation.seconds),
        }),
        `max((log₁₀ ${_("energy")} + 4) ÷ 4, ${_("largest")} − 2)`,
      );
    case "window":
      return createFormula(
        _("Copy"),
        _("from this row or a neighbour, or 0 past the ends"),
        inputs.length ? { text: _("a cell of the input"), cell: getInputCell(inputs[0], 0) } : "0",
      );
    case "pixel": {
      const { x, y, channel, byte, scale, mean, std } = explanation;
      const color = [_("red"), _("green"), _("blue")][channel];
      return createFormula(
        _("Pixel"),
        _("one colour of the pixel at x = {x}, y = {y}, rescaled", { x, y }),
        `(${color} ${byte} ÷ ${formatNumber(1 / scale)} − ${formatFactor(mean)}) ÷ ${formatNumber(std)}`,
      );
    }
    case "sinusoid": {
      const angle = `${_("position {position}", { position: explanation.position })} × ${formatNumber(explanation.frequency)}`;
      return createFormula(
        _("Sinusoid"),
        _("a fixed wave, read at the token's position"),
        `${explanation.function}(${angle})`,
      );
    }
    case "alibi":
      return createFormula(
        _("ALiBi"),
        _("a penalty for distance"),
        _("−(slope {slope} × distance {distance})", {
          slope: formatNumber(explanation.slope),
          distance: explanation.distance,
        }),
      );
    case "mask":
      return createFormula(_("Mask"), _("1 where a token may look, and 0 elsewhere"), _("mask"));
    case "intervention":
      return createFormula(_("Intervention"), describeIntervention(explanation), _("the value that your change sets"));
  }
}
