// Positions the handles by which a circuit's edges are picked.

/** A hidden handle has only its target. @typedef {{x: number, y: number, isVisible: boolean, targetSize: number}} Handle */
/** @typedef {{x: number, y: number}} Point */

const [MAX_TARGET_SIZE, HIDDEN_TARGET_SIZE] = [18, 6];
/** The curve parameters at which a handle may lie, in order of preference. */
const CURVE_PARAMETERS = [0.5, 0.36, 0.64, 0.22, 0.78];

/** @param {number[]} points The control points of a cubic Bézier curve. @param {number} t @returns {Point} */
function evaluateCurve(points, t) {
  const weights = [(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t ** 2 * (1 - t), t ** 3];
  const [x, y] = [0, 1].map((axis) =>
    weights.reduce((sum, weight, index) => sum + weight * points[2 * index + axis], 0),
  );
  return { x, y };
}

/** Return the Chebyshev distance to the nearest other point, up to `MAX_TARGET_SIZE`. @param {Point} point @param {Point[]} others */
function measureClearance(point, others) {
  const distances = others
    .filter((other) => other !== point)
    .map(({ x, y }) => Math.max(Math.abs(point.x - x), Math.abs(point.y - y)));
  return Math.min(MAX_TARGET_SIZE, ...distances);
}

/**
 * Return a handle on each of `curves`, which are in order of priority. One that would be nearer than `minDistance` to
 * an earlier visible handle is hidden. The targets of the visible handles are disjoint.
 * @param {number[][]} curves @param {number} minDistance @returns {Handle[]}
 */
export function placeHandles(curves, minDistance) {
  /** @type {Point[]} */
  const visiblePoints = [];
  const points = curves.map((curve) => {
    const candidates = CURVE_PARAMETERS.map((t) => evaluateCurve(curve, t));
    const clearances = candidates.map((candidate) => measureClearance(candidate, visiblePoints));
    const maxClearance = Math.max(...clearances);
    const point = candidates[clearances.indexOf(maxClearance)];
    if (maxClearance >= minDistance) visiblePoints.push(point);
    return point;
  });
  return points.map((point) => {
    const isVisible = visiblePoints.includes(point);
    return { ...point, isVisible, targetSize: isVisible ? measureClearance(point, visiblePoints) : HIDDEN_TARGET_SIZE };
  });
}
