// Selects the segments of a stage that `selection.focus` names.

/** @import { FlowItem, Operator, Segment, Stage, Step } from "./stages/items.js" */
import { createSegment, isMatrixNode } from "./stages/items.js";

/** Return the segments of `stage` with nothing focused. @param {Stage} stage @returns {Segment[]} */
export function listOverviewSegments({ steps }) {
  return [...steps[0].inputs, ...steps.flatMap((step) => step.overview ?? step.segments)];
}

/**
 * `focus` is a step, a run of steps such as "scores..softmax", or a part. Return null if `stage` does not have it.
 * @param {Stage} stage @param {string} focus @returns {{steps: Step[], segments: Segment[]} | null}
 */
export function resolveFocus({ steps, parts }, focus) {
  if (Object.hasOwn(parts, focus))
    return {
      steps: steps.filter(({ name }) => name === parts[focus].step),
      segments: [createSegment(parts[focus].node)],
    };
  const [first, last = first] = focus.split("..").map((stepName) => steps.findIndex(({ name }) => name === stepName));
  if (first < 0 || last < first) return null;
  const [firstStep, ...laterSteps] = steps.slice(first, last + 1);
  return {
    steps: [firstStep, ...laterSteps],
    segments: [
      ...(firstStep.expanded ?? [...firstStep.inputs, ...firstStep.segments]),
      ...laterSteps.flatMap(({ segments }) => segments),
    ],
  };
}

/**
 * Return the step that computes or reads `node`. The stage's input belongs to the first step.
 * @param {Stage} stage @param {{kind: string, name: string, maskName?: string}} node
 */
export function findStep({ steps }, { kind, name, maskName }) {
  const isMatch = (/** @type {FlowItem} */ item) =>
    isMatrixNode(item) && item.kind === kind && item.name === name && (!maskName || item.maskName === maskName);
  return steps.find(({ segments }) => segments.some(({ lanes }) => lanes.flat().some(isMatch))) ?? steps[0];
}

/** Remove each optional matrix with the operator before it, whose label joins the next arrow's. @param {FlowItem[]} lane */
function compactLane(lane) {
  const isOptional = (/** @type {FlowItem | undefined} */ item) => isMatrixNode(item) && item.isOptional;
  return lane.flatMap((item, index) => {
    if (isOptional(item) || isOptional(lane[index + 1])) return [];
    if (!isOptional(lane[index - 1])) return [item];
    const [removed, arrow] = /** @type {Operator[]} */ ([lane[index - 2], item]);
    return [removed.label ? { ...arrow, label: `${removed.label} +\n${arrow.label?.replace("\n", " ")}` } : arrow];
  });
}

/** @param {Segment[]} segments @returns {Segment[]} */
export function compactSegments(segments) {
  return segments.map((segment) => ({ ...segment, lanes: segment.lanes.map(compactLane) }));
}
