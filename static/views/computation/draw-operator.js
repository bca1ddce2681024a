// Draws the operators and wires of a flow.

/** @import { Mark, MarkTarget } from "../../charts/marks.js" */
/** @import { PlacedOperator } from "./placement.js" */
import { createBox, createLine, createText, drawSwitch } from "../../charts/marks.js";

const WIRE_THICKNESS = 1.3;
const CORNER_RADIUS = 5;

/** Draw a polyline with beveled corners. @param {{points: number[], color?: string}} wire @returns {Mark} */
export function drawWire({ points, color }) {
  const beveled = points.slice(0, 2);
  for (let index = 2; index < points.length - 2; index += 2) {
    const [x, y] = points.slice(index);
    const [before, after] = [index - 2, index + 2].map((neighbor) => {
      const [dx, dy] = [points[neighbor] - x, points[neighbor + 1] - y];
      const fraction = Math.min(0.5, CORNER_RADIUS / (Math.hypot(dx, dy) || 1));
      return [dx * fraction, dy * fraction];
    });
    // Three points of a quadratic curve approximate the rounded corner.
    beveled.push(
      x + before[0],
      y + before[1],
      x + (before[0] + after[0]) / 4,
      y + (before[1] + after[1]) / 4,
      x + after[0],
      y + after[1],
    );
  }
  return createLine([...beveled, ...points.slice(-2)], color ? [color, 0.55] : "subtle", { thickness: WIRE_THICKNESS });
}

/** @param {PlacedOperator} placed @returns {Mark[]} */
function drawArrow({ left, right, y }) {
  const style = { thickness: WIRE_THICKNESS };
  return [
    createLine([left, y, right, y], "subtle", style),
    createLine([right - 4, y - 3, right, y, right - 4, y + 3], "subtle", style),
  ];
}

/** Draw the symbol with lines, so that it is centered in every font. @param {PlacedOperator} placed @param {number} radius @param {string} color @returns {Mark[]} */
function drawSymbol({ operator: { symbol }, x, y }, radius, color) {
  const diagonal = radius * 0.8;
  const strokes = {
    "+": [
      [-radius, 0, radius, 0],
      [0, -radius, 0, radius],
    ],
    "×": [
      [-diagonal, -diagonal, diagonal, diagonal],
      [-diagonal, diagonal, diagonal, -diagonal],
    ],
    "=": [
      [-radius, -2, radius, -2],
      [-radius, 2, radius, 2],
    ],
  };
  if (symbol === "⊙") return [createBox(x - 2, y - 2, 4, 4, { fill: color, radius: 2 })];
  return (symbol === "→" ? [] : strokes[symbol]).map(([x0, y0, x1, y1]) =>
    createLine([x + x0, y + y0, x + x1, y + y1], color, { thickness: 1.5 }),
  );
}

/**
 * @param {PlacedOperator} placed @param {number} fontSize @param {(block: string) => MarkTarget} createMaskTarget
 * @returns {Mark[]}
 */
export function drawOperator(placed, fontSize, createMaskTarget) {
  const { operator, isJunction, x, y } = placed;
  const { symbol, label, maskBlock, maskLabel = "", color } = operator;
  const labelStyle = { size: fontSize - 1, fill: "muted", align: /** @type {const} */ ("center") };
  const labelOffset = fontSize / 2 + (symbol === "→" ? 2 : 7);
  const radius = fontSize * 0.78;
  const marks = symbol === "→" || isJunction ? drawArrow(placed) : [];
  if (isJunction)
    marks.push(
      createBox(x - radius, y - radius, 2 * radius, 2 * radius, {
        fill: color ?? "surface",
        stroke: color ?? "subtle",
        thickness: WIRE_THICKNESS,
        radius,
      }),
    );
  marks.push(...drawSymbol(placed, fontSize * 0.36, color ? "surface" : "muted"));
  // The first line of a label is above the arrow and the second below it. A switch takes the first line's position.
  (label ? label.split("\n") : []).forEach((line, index) =>
    marks.push(createText(x, y + (index || maskBlock ? labelOffset : -labelOffset), line, labelStyle)),
  );
  if (maskBlock)
    marks.push(
      createText(x, y - 20 - fontSize / 2, maskLabel, labelStyle),
      ...drawSwitch(x, y - 11, 24, createMaskTarget(maskBlock)),
    );
  return marks;
}
