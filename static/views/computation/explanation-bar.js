// The bar that explains the picked cell, and leads to its inputs.

/** @import { Child } from "../../lib/dom.js" */
/** @import { ViewContext } from "../../panel/mount.js" */
/** @import { Scene } from "../../state/scene.js" */
/** @import { Cell } from "./cells.js" */
/** @import { Explanation, TermVector } from "./formulas.js" */
/** @import { MatrixNode } from "./stages/items.js" */
import { createDivergingScale, mapValueToColor } from "../../charts/scales.js";
import { formatCssColor } from "../../charts/theme.js";
import { clampNumber, createRange, findTopIndices } from "../../lib/collections.js";
import { buildElement } from "../../lib/dom.js";
import { _, ngettext } from "../../lib/i18n.js";
import { formatNumber, formatPercent } from "../../lib/number-format.js";
import { capitalizeText } from "../../lib/text-format.js";
import { buildButton, buildIconButton, buildNote } from "../../ui/controls.js";
import { REPEATABLE_PROPS } from "../../ui/double-click.js";
import { buildGlossaryLink } from "../../ui/glossary-link.js";
import { buildDataTable } from "../../ui/table.js";
import { buildCellStepper, revealPickedCell } from "./cell-stepper.js";
import { findTensorNode, formatCellAddress } from "./cells.js";
import { getInputCell, writeFormula } from "./formulas.js";
import { createBackAction, pickInput, updateComputation } from "./navigation.js";

const MAX_STRIPE_COUNT = 96;
/** The glossary entry of each operation that has one. @type {Partial<Record<Explanation["operation"], string>>} */
const GLOSSARY_IDS = {
  linear: "dot",
  edited_linear: "dot",
  scaled_dot: "dot",
  softmax: "softmax",
  norm: "norm",
  rope: "rope",
  head_sum: "head",
  activation: "neuron",
  lookup: "table",
  add: "belt",
};

/** The scenes whose table of terms is open. It can have thousands of rows, so it is built on request. @type {WeakSet<Scene>} */
const scenesWithTermTable = new WeakSet();

/**
 * Ignore a press on a bar that is about to be replaced, which would repeat the last step and lose the walk.
 * @param {ViewContext} context @param {Cell} cell
 */
function followInput(context, cell) {
  if (!context.signal.aborted) pickInput(context, cell);
}

/** The figure's titles of some matrices rely on their neighbors. @param {Cell} cell @param {MatrixNode} [node] */
function formatTensorTitle({ name, index }, node) {
  if (name.endsWith(".heads")) return _("head {head} output", { head: index[0] });
  if (name.endsWith(".q_unnormalized")) return _("queries before the norm");
  if (name.endsWith(".k_unnormalized")) return _("keys before the norm");
  if (name.endsWith(".q_unrotated")) return _("queries before RoPE");
  return name.endsWith(".k_unrotated") ? _("keys before RoPE") : (node?.title ?? name);
}

/** Return the offsets to display: in each pooled block, that of the largest magnitude. @param {number[]} values */
function listStripeOffsets(values) {
  const stride = Math.ceil(values.length / MAX_STRIPE_COUNT);
  return createRange(Math.ceil(values.length / stride)).map(
    (block) => block * stride + findTopIndices(values.slice(block * stride, (block + 1) * stride).map(Math.abs), 1)[0],
  );
}

/** Build aligned color strips. All show the offsets that matter most in the last. @param {ViewContext} context @param {TermVector[]} vectors */
function buildStrips(context, vectors) {
  const offsets = vectors.length ? listStripeOffsets(vectors[vectors.length - 1].values) : [];
  const strips = vectors.flatMap(({ label, values, input }) => {
    const stripes = offsets.map((offset) => values[offset]);
    const scale = createDivergingScale([stripes]);
    const stops = stripes.map(
      (value, index) =>
        `${formatCssColor(mapValueToColor(scale, value))} 0 ${((100 * (index + 1)) / stripes.length).toFixed(2)}%`,
    );
    const onclick =
      input?.kind === "tensor" &&
      ((/** @type {any} */ event) => {
        const stripe = clampNumber(
          Math.floor((event.offsetX / event.target.clientWidth) * offsets.length),
          0,
          offsets.length - 1,
        );
        followInput(context, getInputCell(input, offsets[stripe]));
      });
    return [
      buildElement("span", { "data-label": label }),
      buildElement("i", {
        class: onclick && "pickable",
        style: `background-image: linear-gradient(to right, ${stops.join(",")})`,
        onclick: onclick || null,
      }),
    ];
  });
  // The table of terms has the same numbers for screen readers.
  return strips.length > 0 && buildElement("div", { class: "term-strips", "aria-hidden": true }, strips);
}

/** @param {ViewContext} context @param {TermVector[]} vectors @returns {Child[]} */
function buildTermTable({ scene, rerenderView }, vectors) {
  if (!vectors.length) return [null, null];
  const isOpen = scenesWithTermTable.has(scene);
  const toggleTable = () => {
    if (!scenesWithTermTable.delete(scene)) scenesWithTermTable.add(scene);
    rerenderView();
  };
  const termCount = vectors[0].values.length;
  const buildTable = () =>
    buildDataTable(_("Terms"), {
      columns: [_("index"), ...vectors.map(({ label }) => label)],
      rows: createRange(termCount).map((offset) => [offset, ...vectors.map(({ values }) => values[offset])]),
    });
  return [
    buildButton(ngettext("{count} term", "All {count} terms", termCount), toggleTable, {
      class: "link",
      "aria-expanded": isOpen,
    }),
    isOpen &&
      buildElement("div", { class: "data-table", tabindex: 0, role: "group", "aria-label": _("Terms") }, buildTable()),
  ];
}

/** Build the bar with no picked cell. @param {Child[]} caption */
export function buildEmptyBar(caption) {
  return buildElement("div", { class: "explanation empty" }, buildElement("p", { class: "caption" }, caption));
}

/**
 * `nodes` must include the tensors of `cell` and of its inputs.
 * @param {ViewContext} context @param {MatrixNode[]} nodes @param {Cell} cell @param {Explanation} explanation
 */
export function buildExplanationBar(context, nodes, cell, explanation) {
  const { operation, summary, parts, vectors = [] } = writeFormula(explanation);
  const describeCell = (/** @type {Cell} */ target) => {
    const node = findTensorNode(nodes, target.name);
    const address = node ? formatCellAddress(context, node, target, explanation.token) : "";
    return { title: formatTensorTitle(target, node), address };
  };
  /** @param {string} text @param {Cell} target @param {string} className */
  const buildInputButton = (text, target, className) => {
    const { title, address } = describeCell(target);
    const pickTarget = () => {
      // The next formula may lack this button, so the focus moves to the first input button, which persists.
      const firstButton = document.activeElement?.closest(".explanation")?.querySelector(".row button");
      if (firstButton instanceof HTMLElement) firstButton.focus({ preventScroll: true });
      followInput(context, target);
    };
    return buildButton(text, pickTarget, {
      ...REPEATABLE_PROPS,
      class: className,
      title: `${capitalizeText(title)}: ${address}`,
    });
  };
  // The largest input is first. Buttons are patched by index, so the focused one stays the largest during a walk.
  const topInput = explanation.inputs.find((input, index) => index === explanation.top_input);
  const sortedInputs = explanation.inputs.toSorted((a, b) => Number(b === topInput) - Number(a === topInput));
  const inputButtons = sortedInputs.flatMap((input) => {
    const target = { name: input.name, index: input.top_index };
    if (input.kind !== "tensor" || input.role === "mask") return [];
    return buildInputButton(
      `← ${input.role === "partner" ? _("its partner") : describeCell(target).title}`,
      target,
      input === topInput ? "input largest" : "input",
    );
  });
  const { title, address } = describeCell(cell);
  const { value } = explanation;
  const glossaryId = GLOSSARY_IDS[explanation.operation];
  const goBack = createBackAction(context);
  const [tableButton, table] = buildTermTable(context, vectors);
  const node = findTensorNode(nodes, cell.name);
  revealPickedCell(context, cell, node);
  return buildElement(
    "div",
    { class: "explanation", role: "group", "aria-label": _("What made the picked cell") },
    buildElement(
      "div",
      { class: "explanation-heading", "aria-live": "polite" },
      buildElement("h3", {}, `${capitalizeText(title)}: ${address}`),
      buildElement(
        "p",
        {},
        buildElement("b", {}, glossaryId ? buildGlossaryLink(glossaryId, operation) : operation),
        `: ${summary}`,
      ),
    ),
    buildStrips(context, vectors),
    buildElement(
      "div",
      { class: "explanation-body" },
      buildElement(
        "p",
        { class: "formula" },
        parts.map((part) => (typeof part === "string" ? part : buildInputButton(part.text, part.cell, "formula-term"))),
        " ",
        buildElement(
          "b",
          { class: "result", "data-value": String(value) },
          `= ${formatNumber(value)}${explanation.operation === "softmax" ? ` (${formatPercent(value)})` : ""}`,
        ),
      ),
      buildElement(
        "div",
        { class: "row" },
        inputButtons,
        goBack && buildButton(_("Step back"), goBack, REPEATABLE_PROPS),
        tableButton,
        !topInput && buildNote(_("No other cell feeds this one, so the trace ends here.")),
      ),
      node && buildCellStepper(context, node, cell),
    ),
    buildIconButton("close", _("Clear the picked cell"), () => updateComputation(context, { cell: undefined })),
    table,
  );
}
