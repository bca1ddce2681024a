// Gives coordinates to the items of a wrapped flow, and routes the wires between them.

/** @import { Rect } from "../../charts/marks.js" */
/** @import { Line, WrappedFlow } from "./layout.js" */
/** @import { MeasuredNode, MeasuredOperator, MeasuredSegment } from "./measure.js" */
import { LINE_GAP, MARGIN, WIRE_GAP } from "./layout.js";
import { BRANCH_WIDTH, LANE_GAP, STACK_OFFSET } from "./measure.js";

/** @typedef {MeasuredNode & {rect: Rect}} PlacedNode */
/** The symbol is centered at (`x`, `y`), and an arrow runs from `left` to `right`. @typedef {MeasuredOperator & {x: number, y: number, left: number, right: number}} PlacedOperator */
/** A wire is a polyline. @typedef {{nodes: PlacedNode[], operators: PlacedOperator[], wires: {points: number[], color?: string}[]}} Placement */

const CLEARANCE = 3;

/** Return the x coordinate at which a wire leaves `placed`. @param {PlacedNode} placed */
function getExitX({ rect, node }) {
  return rect.x + rect.width + (node.isStacked ? STACK_OFFSET : 0) + CLEARANCE;
}

/**
 * Add `segment` to `placement`. Its input arrives at (`entryX`, `axisY`). Return the x coordinate of its output.
 * @param {Placement} placement @param {MeasuredSegment} segment @param {number} left @param {number} axisY
 * @param {number | null} entryX Null if nothing precedes it.
 */
function placeSegment(
  { nodes, operators, wires },
  { lanes, columnWidths, joinCount, width, ascent },
  left,
  axisY,
  entryX,
) {
  const isBranched = lanes.length > 1;
  const [forkX, joinX] = [left + BRANCH_WIDTH - 3, left + width - 2];
  let [top, exitX] = [axisY - ascent, left];
  lanes.forEach((lane, laneIndex) => {
    const y = top + lane.ascent;
    top = y + lane.descent + LANE_GAP;
    let x = left + (isBranched ? BRANCH_WIDTH : 0);
    exitX = isBranched ? x : (entryX ?? x);
    const firstItem = lane.items.find(Boolean);
    /** @type {PlacedOperator | undefined} */
    let previousOperator;
    lane.items.forEach((item, column) => {
      const columnWidth = columnWidths[column];
      if (item && "node" in item) {
        const { gutter, matrixWidth, matrixHeight } = item;
        const rect = {
          x: x + gutter + (columnWidth - gutter - matrixWidth) / 2,
          y: y - matrixHeight / 2,
          width: matrixWidth,
          height: matrixHeight,
        };
        if (previousOperator) previousOperator.right = rect.x - gutter - CLEARANCE;
        nodes.push({ ...item, rect });
        exitX = getExitX({ ...item, rect });
      } else if (item) {
        if (isBranched && item === firstItem) {
          exitX = x;
          if (entryX !== null) wires.push({ points: [entryX, axisY, forkX, axisY, forkX, y, x + 1, y] });
        }
        operators.push(
          (previousOperator = { ...item, x: x + columnWidth / 2, y, left: exitX, right: x + columnWidth }),
        );
      }
      x += columnWidth;
    });
    if (isBranched && laneIndex < joinCount) wires.push({ points: [exitX, y, joinX, y, joinX, axisY] });
  });
  return isBranched ? joinX : exitX;
}

/**
 * Route a wire from each operand below the line, and up to its operator.
 * @param {Placement} placement Of one line. @param {number} bottom
 */
function routeOperandWires({ nodes, operators, wires }, bottom) {
  let y = bottom - WIRE_GAP / 2;
  for (const { operator, x, y: operatorY } of operators) {
    const source = operator.operand && nodes.find(({ node }) => node.name === operator.operand?.name);
    if (!source) continue;
    y += WIRE_GAP;
    const [startX, startY] = [getExitX(source), source.rect.y + source.rect.height / 2];
    wires.push({
      points: [startX, startY, startX + 3, startY, startX + 3, y, x, y, x, operatorY],
      color: operator.color,
    });
  }
}

/** @param {WrappedFlow} wrappedFlow @param {number} left @param {number} top @returns {Placement} */
export function placeFlow({ lines, width }, left, top) {
  /** @type {Placement} */
  const placement = { nodes: [], operators: [], wires: [] };
  lines.forEach((/** @type {Line} */ line, lineIndex) => {
    /** @type {Placement} */
    const linePlacement = { nodes: [], operators: [], wires: placement.wires };
    const axisY = top + line.ascent;
    /** @type {number | null} */
    let exitX = lineIndex ? left : null;
    let x = left;
    for (const segment of line.segments) {
      exitX = placeSegment(linePlacement, segment, x, axisY, exitX);
      x += segment.width;
    }
    routeOperandWires(linePlacement, axisY + line.descent);
    placement.nodes.push(...linePlacement.nodes);
    placement.operators.push(...linePlacement.operators);
    top = axisY + line.descent + line.wireCount * WIRE_GAP + LINE_GAP;
    const nextLine = lines[lineIndex + 1];
    if (!nextLine) return;
    const [rightX, leftX, returnY, nextY] = [
      Math.min(x, left + width) + MARGIN - 2,
      left - MARGIN + 2,
      top - LINE_GAP / 2,
      top + nextLine.ascent,
    ];
    placement.wires.push({
      points: [exitX ?? x, axisY, rightX, axisY, rightX, returnY, leftX, returnY, leftX, nextY, left, nextY],
    });
  });
  return placement;
}
