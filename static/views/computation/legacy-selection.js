// Maps the `tab` and `key` of version 1 links and lesson files to `focus` and `cell`.

/** @import { Snapshot } from "../../state/types.js" */
import { parseSublayerName } from "../../state/sublayers.js";

/** `projection` needs no entry, because the focus "qkv" shows all three projections. @type {Record<string, string>} */
const FOCUS_BY_TAB = {
  vectors: "add",
  qkv: "qkv",
  scores: "scores",
  mask: "masked",
  weights: "weights",
  adds: "mix..head",
  lines: "lines",
  allLines: "lines",
  heads: "patterns",
  strongest: "neurons",
  neurons: "neurons",
  code: "code",
};

/** Return the requested focus and cell. The present fields have priority. @param {Snapshot} snapshot */
export function readFocusAndCell({ selection, position, model }) {
  const { station: stageName = "", head, key, tab = "" } = selection;
  const { kind } = parseSublayerName(stageName);
  let focus = Object.hasOwn(FOCUS_BY_TAB, tab) ? FOCUS_BY_TAB[tab] : undefined;
  if (tab === "vectors" && kind === "embed") focus = undefined;
  else if (tab === "vectors") focus = `${kind === "ffn" ? "add" : "sum"}..${model.config.pre_norm ? "add" : "norm"}`;
  const part = tab === "scores" || tab === "mask" ? "scores" : "pattern";
  const cell =
    key === undefined || head === undefined
      ? undefined
      : { name: `${stageName}.${part}`, index: [head, position, key] };
  return { focus: typeof selection.focus === "string" ? selection.focus : focus, cell: selection.cell ?? cell };
}

/** Return the update that removes the version 1 fields. A `tab` of a tool is kept. @param {Snapshot} snapshot */
export function createLegacyRemoval({ selection: { tab = "" } }) {
  return { key: undefined, projection: undefined, ...(Object.hasOwn(FOCUS_BY_TAB, tab) && { tab: undefined }) };
}
