// Draws fitted flows, and makes their cells, titles and mask switches interactive.

/** @import { Drawing, Mark, MarkTarget } from "../../charts/marks.js" */
/** @import { ViewContext } from "../../panel/mount.js" */
/** @import { Elements } from "./cells.js" */
/** @import { FittedFlows } from "./layout.js" */
/** @import { MatrixValues } from "./matrices.js" */
/** @import { PlacedNode } from "./placement.js" */
/** @import { MatrixNode, Stage } from "./stages/items.js" */
import { catchApiError } from "../../api/errors.js";
import { applyMarkOptions, createBox } from "../../charts/marks.js";
import { _ } from "../../lib/i18n.js";
import { formatNumber } from "../../lib/number-format.js";
import { capitalizeText } from "../../lib/text-format.js";
import { createMaskUpdate, isBlockMasked } from "../../state/interventions.js";
import { describeWindowSwitch, findWindow, formatBlockLabel } from "../../state/sublayers.js";
import { formatCellAddress, getCell, locateElements } from "./cells.js";
import { drawHighlight, drawTitle, drawTokenLabels, drawValues } from "./draw-matrix.js";
import { drawOperator, drawWire } from "./draw-operator.js";
import { findStep } from "./focus.js";
import { FLOW_GAP, getContentWidth, MARGIN, measureTotalHeight, STAGE_LABEL_WIDTH } from "./layout.js";
import { findDisplayedCell } from "./matrices.js";
import { pickCell, setFocus } from "./navigation.js";
import { placeFlow } from "./placement.js";
import { drawStageLabel } from "./sublayer-tabs.js";

/**
 * `highlights` are the picked cell and then its inputs, or empty.
 * @typedef {{context: ViewContext, matrices: Map<MatrixNode, MatrixValues>, highlights: Elements[], focus?: string}} FlowState
 */

const DIMMED_OPACITY = 0.6;

/** @param {ViewContext} context @param {string} block @returns {MarkTarget} */
function createMaskTarget({ scene, experiment, run }, block) {
  const window = findWindow(run, block);
  return {
    id: "mask",
    checked: isBlockMasked(experiment, block),
    getTooltip: () =>
      _("Causal mask of {block}", { block: formatBlockLabel(block, run.family) }) +
      (window ? `\n${describeWindowSwitch(window)}` : ""),
    onActivate: () => {
      const requested = scene.state.experiment; // It differs from `experiment` while a run is pending.
      scene.updateState(createMaskUpdate(requested, [[block, isBlockMasked(requested, block) ? "none" : "causal"]]));
    },
  };
}

/** @param {FlowState} state @param {Stage} stage @param {MatrixNode} node @param {MatrixValues} matrix @returns {MarkTarget} */
function createCellTarget({ context }, stage, node, { values, strides, isExact }) {
  const title = capitalizeText([node.title, node.subscript].filter(Boolean).join(" "));
  const variant = node.style === "ranking" ? " top" : node.scaleGroup === "heads" ? ` ${node.head}` : "";
  const target = { id: node.name + variant, gridShape: node.shape };
  if (node.kind === "weight")
    return {
      ...target,
      getTooltip: (row, column) =>
        `${title} [${row}, ${column}]\n${_("A learned weight, which is the same for every text")}`,
    };
  return {
    ...target,
    getTooltip: (row, column) => {
      const address = formatCellAddress(
        context,
        node,
        getCell(node, row, column),
        node.rowTokens && node.style === "ranking" ? node.rowTokens[row] : undefined,
      );
      const value = isExact ? values[row][column] : undefined;
      return `${title}: ${address}${value === undefined ? "" : `: ${value === null ? _("masked") : formatNumber(value)}`}`;
    },
    onActivate: (row, column) => context.signal.aborted || pickCell(context, getCell(node, row, column), stage.name),
    findDisplayedCell:
      strides[0] * strides[1] === 1
        ? undefined
        : (row, column) =>
            findDisplayedCell(context, node, strides, row, column).catch((error) => {
              context.scene.setNotice(catchApiError(error)?.message ?? "");
              return null;
            }),
  };
}

/** @param {FlowState} state @param {Stage} stage @param {PlacedNode} placed @param {number} fontSize @returns {Mark[]} */
function drawNode(state, stage, placed, fontSize) {
  const { context, matrices, highlights, focus } = state;
  const { node, rect } = placed;
  const matrix = /** @type {MatrixValues} */ (matrices.get(node));
  const ranges = highlights.map((elements) => locateElements(node, elements));
  const isDimmed = highlights.length > 0 && !ranges.some(Boolean);
  const isOwnStack = node.firstRow !== undefined || node.rowTokens === context.run.tokens[context.stack];
  const defaultRow = node.style === "ranking" ? 0 : isOwnStack ? context.position - (node.firstRow ?? 0) : -1;
  const title = drawTitle(placed, fontSize);
  const step = findStep(stage, node);
  const isFocused = focus === step.name;
  const cellTarget = createCellTarget(state, stage, node, matrix);
  /** @type {MarkTarget} */
  const titleTarget = {
    id: `${cellTarget.id} title`,
    getTooltip: () => (isFocused ? _("Show the whole computation") : _("Enlarge: {step}", { step: step.title })),
    onActivate: () => setFocus(context, isFocused ? undefined : step.name, stage.name),
  };
  // The token stepper outlines its token's row, until a cell is picked.
  const isFollowed = context.selection.ride && !highlights.length && node.style !== "ranking" && defaultRow >= 0;
  const valueMarks = drawValues(placed, matrix, fontSize);
  return [
    ...(isDimmed && !matrix.isExact ? applyMarkOptions(valueMarks, { opacity: DIMMED_OPACITY }) : valueMarks),
    ...title.marks,
    ...drawTokenLabels(placed, fontSize, ranges.find(Boolean)?.row ?? defaultRow),
    ...ranges.flatMap((range, index) => (range ? drawHighlight(placed, range, !index) : [])),
    ...(isFollowed ? drawHighlight(placed, { row: defaultRow, column: null }, false) : []),
    { type: "box", ...rect, target: cellTarget },
    { type: "box", ...title.rect, target: titleTarget },
  ];
}

/** @param {Mark} mark @param {number} factor @returns {Mark} */
function scaleMark(mark, factor) {
  if (mark.type === "line") return { ...mark, points: mark.points.map((value) => value * factor) };
  const position = { x: mark.x * factor, y: mark.y * factor };
  return mark.type === "text"
    ? { ...mark, ...position, size: mark.size && mark.size * factor }
    : { ...mark, ...position, width: mark.width * factor, height: mark.height * factor };
}

/**
 * Center the flows in their size. With `canShrink`, the drawing is only as high as the flows.
 * @param {FlowState} state @param {FittedFlows} fittedFlows @param {boolean} [canShrink] @returns {Drawing}
 */
export function drawFlows(state, { wrappedFlows, size, zoom }, canShrink) {
  const isLabeled = wrappedFlows.length > 1;
  const contentWidth = getContentWidth(size.width, wrappedFlows.length);
  const overflowWidth = Math.max(0, ...wrappedFlows.map(({ width }) => width - contentWidth));
  const totalHeight = measureTotalHeight(wrappedFlows);
  const drawingHeight = canShrink ? totalHeight : Math.max(size.height, totalHeight);
  const padding = (drawingHeight - totalHeight) / wrappedFlows.length / 2;
  let top = 0;
  const marks = wrappedFlows.flatMap((wrappedFlow) => {
    const {
      flow: { stage },
      metrics: { fontSize },
      width,
      height,
    } = wrappedFlow;
    const left = MARGIN + (isLabeled ? STAGE_LABEL_WIDTH : 0) + Math.max(0, contentWidth - width) / 2;
    const { nodes, operators, wires } = placeFlow(wrappedFlow, left, top + padding + 1);
    const labelMarks = isLabeled
      ? drawStageLabel(
          stage,
          { x: 0, y: top, width: STAGE_LABEL_WIDTH - 3, height: height + 2 * padding },
          stage.name === state.context.selection.station,
        )
      : [];
    if (top)
      labelMarks.push(
        createBox(STAGE_LABEL_WIDTH + 2, top - FLOW_GAP / 2, size.width - STAGE_LABEL_WIDTH - 2, 1, {
          fill: ["divider", 0.7],
        }),
      );
    top += height + 2 * padding + FLOW_GAP;
    return [
      ...labelMarks,
      ...wires.map(drawWire),
      ...operators.flatMap((placed) =>
        drawOperator(placed, fontSize, (block) => createMaskTarget(state.context, block)),
      ),
      ...nodes.flatMap((placed) => drawNode(state, stage, placed, fontSize)),
    ];
  });
  return {
    width: (size.width + overflowWidth) * zoom,
    height: drawingHeight * zoom,
    marks: zoom === 1 ? marks : marks.map((mark) => scaleMark(mark, zoom)),
  };
}
