// Changes the picked cell and the focus, and records the walk from a cell to its inputs.

/** @import { ViewContext } from "../../panel/mount.js" */
/** @import { Scene } from "../../state/scene.js" */
/** @import { SceneSelection } from "../../state/types.js" */
/** @import { Cell } from "./cells.js" */
import { parseSublayerName } from "../../state/sublayers.js";
import { findStep } from "./focus.js";
import { createLegacyRemoval, readFocusAndCell } from "./legacy-selection.js";
import { describeStage, findOwnerStage } from "./stages/describe.js";

/** Each item has the selection before one step of a walk, and the cell that the step reached. @type {WeakMap<Scene, {selection: SceneSelection, cell: Cell}[]>} */
const walks = new WeakMap();

/** Apply `update`, and rewrite any version 1 fields as `focus` and `cell`. @param {ViewContext} context @param {SceneSelection} update */
export function updateComputation(context, update) {
  context.scene.updateSelection({ ...createLegacyRemoval(context), ...readFocusAndCell(context), ...update });
}

/** @param {ViewContext} context @param {string | undefined} focus @param {string} [stageName] */
export function setFocus(context, focus, stageName = context.selection.station) {
  updateComputation(context, { focus, station: stageName });
}

/** Display every step of the stage `stageName`. @param {ViewContext} context @param {string} stageName */
export function selectStage(context, stageName) {
  updateComputation(context, { station: stageName, focus: undefined, cell: undefined });
}

/** The pixels have no row for the class token. @param {ViewContext} context @param {Cell} cell */
function getCellPosition({ run }, { name, index }) {
  return index[index.length - 2] + (name === "encoder.embed.pixels" ? run.layouts.encoder.start : 0);
}

/**
 * Return the selection of `cell` in the stage `stageName`. The selected token and head follow the cell.
 * @param {ViewContext} context @param {Cell} cell @param {string} stageName @returns {SceneSelection}
 */
function createCellSelection(context, cell, stageName) {
  const { stack } = parseSublayerName(stageName);
  const isEncoderRow = stack === "decoder" && /^encoder\.|\.cross_attn\.[kv]$/.test(cell.name);
  return {
    cell,
    stack,
    station: stageName,
    ...(!isEncoderRow && { position: getCellPosition(context, cell) }),
    ...(cell.index.length === 3 && { head: cell.index[0] }),
  };
}

/** Pick a cell of the displayed stage `stageName`, which starts a new walk. @param {ViewContext} context @param {Cell} cell @param {string} stageName */
export function pickCell(context, cell, stageName) {
  walks.delete(context.scene);
  updateComputation(context, createCellSelection(context, cell, stageName));
}

/** Return the steps of the walk that ends at the picked cell. @param {ViewContext} context */
function getWalk({ scene, selection }) {
  const walk = walks.get(scene) ?? [];
  return JSON.stringify(walk.at(-1)?.cell) === JSON.stringify(selection.cell) ? walk : [];
}

/**
 * Pick `cell`, an input of the picked cell, in the stage that computes it. An enlarged view moves to the cell's step.
 * @param {ViewContext} context @param {Cell} cell
 */
export function pickInput(context, cell) {
  const { focus, cell: previousCell } = readFocusAndCell(context);
  const { stack, position, station: previousStageName, head } = context.scene.state.selection;
  const selection = { stack, position, station: previousStageName, head, focus, cell: previousCell };
  walks.set(context.scene, [...getWalk(context), { selection, cell }]);
  const stageName = findOwnerStage(context, cell.name);
  const step = findStep(describeStage(context, stageName), { kind: "tensor", name: cell.name });
  updateComputation(context, { ...createCellSelection(context, cell, stageName), focus: focus && step.name });
}

/** Return a function that undoes the last `pickInput`, or null at the start of a walk. @param {ViewContext} context */
export function createBackAction(context) {
  const walk = getWalk(context);
  if (!walk.length) return null;
  return () => {
    walks.set(context.scene, walk.slice(0, -1));
    updateComputation(context, walk[walk.length - 1].selection);
  };
}
