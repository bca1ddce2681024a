// The Neurons tool: the selection of one neuron or head, and its two tabs.

/** @import { View, ViewContext } from "../../panel/mount.js" */
import { clampNumber, resolveKey } from "../../lib/collections.js";
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { capitalizeText } from "../../lib/text-format.js";
import { describeTextOnlyTool, getMediaKind } from "../../state/media.js";
import { validateIndex } from "../../state/scene.js";
import { findSublayer, formatSublayerLabel, listSublayers, parseSublayerName } from "../../state/sublayers.js";
import { buildChoiceGroup, buildSelect } from "../../ui/controls.js";
import { buildTokenSelect } from "../shared/token-select.js";
import { renderTopNeurons } from "./top-neurons.js";
import { renderTopPassages } from "./top-passages.js";

const TAB_LABELS = { token: _("At this token"), passages: _("What it responds to") };

/** @param {ViewContext} context */
function listFfnNames({ run, stack }) {
  return run.stacks[stack].stations.filter(({ kind }) => kind === "ffn").map(({ name }) => name);
}

/** @param {ViewContext} context */
function getSelectedFfn(context) {
  const { station, ffn } = context.selection;
  const ffns = listFfnNames(context);
  const selectedBlockFfn = station ? ffns[parseSublayerName(station).block] : undefined;
  return (
    ffns.find((name) => name === station) ??
    ffns.find((name) => name === ffn) ??
    selectedBlockFfn ??
    ffns[ffns.length - 1]
  );
}

/**
 * Return the head of the open attention sublayer, or with no open sublayer that of `selection.searchedHead`.
 * @param {ViewContext} context
 */
function findSelectedHead({ run, model, selection }) {
  const { station, head } = findSublayer(run, selection.station) ? selection : (selection.searchedHead ?? {});
  const sublayer = findSublayer(run, station);
  if (!sublayer || sublayer.kind === "ffn") return undefined;
  return { station: sublayer.name, head: validateIndex(head, model.config.heads) ?? 0 };
}

/** An open sublayer follows the selection, but none is opened. @param {ViewContext} context @param {string} name @param {number} [head] */
function selectUnit({ scene, selection, stack: previousStack }, name, head) {
  const { stack, kind } = parseSublayerName(name);
  const isFfn = kind === "ffn";
  scene.updateSelection({
    ...(stack !== previousStack && { stack, position: undefined }),
    ...(isFfn ? { ffn: name, searchedHead: undefined } : { searchedHead: { station: name, head: head ?? 0 } }),
    ...(selection.station && { station: name, head: isFfn ? undefined : (head ?? 0), key: undefined, cell: undefined }),
    neuron: undefined,
  });
}

/** @param {string} label @param {number} index @param {number} count @param {(index: number) => void} onChange */
function buildIndexInput(label, index, count, onChange) {
  const handleChange = (/** @type {any} */ { target }) => {
    const value = Number.isNaN(target.valueAsNumber)
      ? index
      : clampNumber(Math.round(target.valueAsNumber), 0, count - 1);
    target.value = String(value);
    onChange(value);
  };
  const input = buildElement("input", {
    type: "number",
    "aria-label": label,
    min: 0,
    max: count - 1,
    value: String(index),
    onchange: handleChange,
  });
  return buildElement("label", { class: "index-input" }, label, input);
}

/** @param {ViewContext} context @param {string} label @param {string[]} names @param {string} selectedName */
function buildSublayerSelect(context, label, names, selectedName) {
  const labels = names.map((name) => capitalizeText(formatSublayerLabel(name, context.run.family)));
  return buildSelect(label, labels, names.indexOf(selectedName), (index) => selectUnit(context, names[index]));
}

/** @type {View} */
export async function renderNeurons(context) {
  const { run, model, scene, selection, position, fetchForExperiment } = context;
  const tab = resolveKey(TAB_LABELS, selection.tab, "token");
  const frame = {
    title: _("Neurons"),
    key: tab,
    tabs: buildChoiceGroup(_("Show"), TAB_LABELS, tab, (value) => scene.updateSelection({ tab: value }), "tabs"),
  };
  if (tab === "passages" && getMediaKind(model)) return { ...frame, caption: describeTextOnlyTool(), body: [] };
  const sublayerNames = listSublayers(run).map(({ name }) => name);
  const headUnit = tab === "passages" && findSelectedHead(context);
  if (headUnit) {
    const { station, head } = headUnit;
    const controls = [
      buildSublayerSelect(context, _("Sublayer"), sublayerNames, station),
      buildIndexInput(_("Head"), head, model.config.heads, (index) => selectUnit(context, station, index)),
    ];
    return { ...frame, controls, ...renderTopPassages(context, headUnit) };
  }

  const station = getSelectedFfn(context);
  const requestedNeuron = validateIndex(selection.neuron, model.config.ffn_width);
  const { neurons } = await fetchForExperiment("POST /api/neurons", { station, position, neuron: requestedNeuron });
  const selectedNeuron = neurons.find(({ neuron }) => neuron === requestedNeuron) ?? neurons[0];
  const neuronInput = buildIndexInput(_("Neuron"), selectedNeuron.neuron, model.config.ffn_width, (neuron) =>
    scene.updateSelection({ neuron }),
  );
  if (tab === "passages") {
    const controls = [buildSublayerSelect(context, _("Sublayer"), sublayerNames, station), neuronInput];
    return { ...frame, controls, ...renderTopPassages(context, { station, neuron: selectedNeuron.neuron }) };
  }
  const ffnSelect = buildSublayerSelect(context, _("FFN"), listFfnNames(context), station);
  return {
    ...frame,
    controls: [ffnSelect, neuronInput, buildTokenSelect(context)],
    ...(await renderTopNeurons(context, station, neurons, selectedNeuron)),
  };
}
