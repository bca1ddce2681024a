// A stack that reads media has too many positions for one row each. The figure draws groups of them as its tokens.

/** @import { RunResponse, StackName, Token } from "../../api/types.js" */
/** @import { Snapshot } from "../../state/types.js" */
import { sumValues } from "../../lib/collections.js";
import { _ } from "../../lib/i18n.js";
import { getLayout } from "../../state/media.js";

/** @type {WeakMap<RunResponse, RunResponse>} */
const pooledRuns = new WeakMap();

/** Return the row that shows `position`. @param {RunResponse} run @param {StackName} stack @param {number} position */
export function findRow(run, stack, position) {
  return getLayout(run, stack)?.row_starts.findLastIndex((start) => start <= position) ?? position;
}

/** Return the first position of `row`. @param {RunResponse} run @param {StackName} stack @param {number} row */
export function getRowPosition(run, stack, row) {
  return getLayout(run, stack)?.row_starts[row] ?? row;
}

/** @template T, R @param {T[]} items @param {number[]} starts @param {(group: T[], row: number) => R} reduceGroup */
function poolItems(items, starts, reduceGroup) {
  return starts.map((start, row) => reduceGroup(items.slice(start, starts[row + 1]), row));
}

/** Return the attention weight of each row of `stack`. @param {RunResponse} run @param {StackName} stack @param {number[]} weights */
export function poolWeights(run, stack, weights) {
  const layout = getLayout(run, stack);
  return layout ? poolItems(weights, layout.row_starts, (group) => sumValues(group)) : weights;
}

/** Return `run` with one token per row, whose norms are the largest of its positions. @param {RunResponse} run */
function poolRun(run) {
  const [tokens, stacks] = [{ ...run.tokens }, { ...run.stacks }];
  for (const [stack, { row_starts: starts, start: firstCell, stop, rows }] of Object.entries(run.layouts)) {
    const poolNorms = (/** @type {number[]} */ norms) => poolItems(norms, starts, (group) => Math.max(...group));
    tokens[stack] = poolItems(tokens[stack], starts, (group, row) => {
      const createLabel = (/** @type {string} */ text) => ({ ...group[0], text, is_label: true });
      if (starts[row] >= stop) return { ...createLabel(_("silence")), special: true };
      if (rows > 1 && row >= firstCell) return createLabel(_("row {row}", { row: row - firstCell }));
      return group[0];
    });
    const { start, start_change: startChange, stations: sublayers } = stacks[stack];
    stacks[stack] = {
      ...stacks[stack],
      start: poolNorms(start),
      start_change: startChange && poolNorms(startChange),
      stations: sublayers.map((sublayer) => ({
        ...sublayer,
        write: poolNorms(sublayer.write),
        stream: poolNorms(sublayer.stream),
        write_change: sublayer.write_change && poolNorms(sublayer.write_change),
        stream_change: sublayer.stream_change && poolNorms(sublayer.stream_change),
      })),
    };
  }
  return { ...run, tokens, stacks };
}

/** Return `snapshot` with rows in place of positions. @template {Snapshot} S @param {S} snapshot @returns {S} */
export function poolSnapshot(snapshot) {
  const { run, stack, position, selection, outputStack, outputPosition } = snapshot;
  if (!Object.keys(run.layouts).length) return snapshot;
  if (!pooledRuns.has(run)) pooledRuns.set(run, poolRun(run));
  return {
    ...snapshot,
    run: pooledRuns.get(run),
    position: findRow(run, stack, position),
    outputPosition: findRow(run, outputStack, outputPosition),
    selection: { ...selection, position: selection.position && findRow(run, stack, selection.position) },
  };
}

/** Return the tooltip of a row's label, or undefined if `stack` reads tokens. @param {RunResponse} run @param {StackName} stack @param {number} row */
export function describeRow(run, stack, row) {
  const layout = getLayout(run, stack);
  if (!layout) return undefined;
  const first = layout.row_starts[row];
  const last = (layout.row_starts[row + 1] ?? layout.start + layout.rows * layout.columns) - 1;
  return first === last
    ? _("Position {position}", { position: first })
    : _("Positions {first} to {last}. The row shows the largest of their values.", { first, last });
}
