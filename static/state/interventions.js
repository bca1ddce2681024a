// The interventions of an experiment. Each intervention type is one entry in `INTERVENTION_TYPES`.

/** @import { Ablation, Experiment, Mask, ModelDetails, Patch } from "../api/types.js" */
import { isRecord } from "../lib/collections.js";
import { _, ngettext } from "../lib/i18n.js";
import { formatNumber } from "../lib/number-format.js";
import { excerptDifference } from "../lib/text-format.js";
import { isValidChat, listInputTexts } from "./chat.js";
import { formatMediaName } from "./media.js";
import { formatBlockLabel, formatHeadLabel, formatSublayerLabel, parseSublayerName } from "./sublayers.js";

/**
 * Describes one experiment field. Its value is a collection of items, each of which is displayed as a chip.
 * @typedef {object} InterventionType
 * @property {(value: any) => boolean} isValid Validates the shape of a value from a link.
 * @property {(item: any, family?: string, experiment?: Experiment) => string} formatLabel
 * @property {(item: any, model: ModelDetails) => boolean} appliesTo Whether the item can be transferred to `model`.
 * @property {(value: any) => any[]} [splitItems] Default: the whole value is one item.
 * @property {(items: any[]) => any} [joinItems]
 * @property {(count: number) => string} [formatGroupLabel] Labels one chip that replaces more than `MAX_CHIP_COUNT`
 *   items.
 */

/** Whether `model` has the block or sublayer `name`. @param {string} name @param {ModelDetails} model */
function hasPart(name, model) {
  return model.parts.some((part) => `${part.name}.`.startsWith(`${name}.`));
}

/**
 * Describe a field that is an array of records, each with the string property `key`.
 * @param {string} key @returns {Pick<InterventionType, "isValid" | "splitItems" | "joinItems">}
 */
function describeRecordList(key) {
  return {
    isValid: (value) => Array.isArray(value) && value.every((item) => typeof item?.[key] === "string"),
    splitItems: (items) => items,
    joinItems: (items) => items,
  };
}

/** @param {unknown} value */
function isTextList(value) {
  return Array.isArray(value) && value.every((text) => typeof text === "string");
}

/**
 * Whether `model` accepts `text` however it is tokenized: a token has at least one byte, and at most three are added.
 * @param {string} text @param {ModelDetails} model
 */
function canEncode(text, { closed_vocabulary: hasClosedVocabulary, words, max_tokens: maxTokenCount }) {
  if (!hasClosedVocabulary) return new TextEncoder().encode(text).length + 3 <= maxTokenCount;
  const textWords = text.trim().split(/\s+/);
  return textWords.length + 3 <= maxTokenCount && textWords.every((word) => words.includes(word));
}

/** Join the messages, the text and the target of an experiment or a patch source. @param {Patch["source"]} [input] */
export function formatInput(input) {
  return [...listInputTexts({ text: "", ...input }), input?.media && formatMediaName(input.media), input?.target]
    .filter(Boolean)
    .join(" → ");
}

/** @type {Record<string, InterventionType>} */
const INTERVENTION_TYPES = {
  masks: {
    isValid: isRecord,
    splitItems: Object.entries,
    joinItems: Object.fromEntries,
    formatLabel: ([name, mask], family) =>
      mask === "none"
        ? _("{block} mask off", { block: formatBlockLabel(name, family) })
        : _("{block} mask on", { block: formatBlockLabel(name, family) }),
    formatGroupLabel: (count) => _("{count} masks switched", { count }),
    appliesTo: ([name], model) => hasPart(name, model),
  },
  ablations: {
    ...describeRecordList("station"),
    formatLabel: ({ station: sublayer, head, mode }, family) => {
      const part = head == null ? formatSublayerLabel(sublayer, family) : formatHeadLabel(sublayer, head, family);
      return mode === "mean" ? _("{part} averaged", { part }) : _("{part} off", { part });
    },
    appliesTo: ({ station: sublayer, head }, model) => hasPart(sublayer, model) && (head ?? 0) < model.config.heads,
  },
  neurons: {
    ...describeRecordList("station"),
    formatLabel: ({ station: sublayer, neuron, scale }, family) => {
      const placeholders = { neuron, scale, station: formatSublayerLabel(sublayer, family) };
      return scale
        ? _("{station} neuron {neuron} × {scale}", placeholders)
        : _("{station} neuron {neuron} off", placeholders);
    },
    appliesTo: ({ station: sublayer, neuron }, model) => hasPart(sublayer, model) && neuron < model.config.ffn_width,
  },
  patches: {
    ...describeRecordList("name"),
    formatLabel: ({ source, name, head, position }, family, experiment) => {
      const label = head == null ? formatSublayerLabel(name, family) : formatHeadLabel(name, head, family);
      const part = name.endsWith(".stream") ? _("residual stream after {station}", { station: label }) : label;
      const excerpt = excerptDifference(formatInput({ chat: experiment?.chat, ...source }), formatInput(experiment));
      return position == null
        ? _("{part} patched from “{source}”", { part, source: excerpt })
        : _("{part} patched at token {position} from “{source}”", { part, position, source: excerpt });
    },
    appliesTo: () => false, // Another model tokenizes both texts differently.
  },
  edits: {
    ...describeRecordList("subject"),
    formatLabel: ({ subject, answer }) => _("edit: {subject} → {answer}", { subject, answer }),
    appliesTo: () => false, // Another model may not have the subject or the answer in its vocabulary.
  },
  steering: {
    ...describeRecordList("name"),
    isValid: (value) =>
      Array.isArray(value) &&
      value.every((item) => typeof item?.name === "string" && isTextList(item.positive) && isTextList(item.negative)),
    formatLabel: ({ name, scale = 1 }, family) =>
      _("steered × {scale} after {station}", {
        scale: formatNumber(scale),
        station: formatSublayerLabel(name, family),
      }),
    appliesTo: ({ name, positive, negative }, model) =>
      hasPart(name.replace(/\.stream$/, ""), model) &&
      [...positive, ...negative].every((text) => canEncode(text, model)),
  },
  covered: {
    isValid: (value) => Array.isArray(value) && value.every(Number.isInteger),
    splitItems: (positions) => (positions.length ? [positions] : []),
    formatLabel: ({ length }) => ngettext("{count} patch covered", "{count} patches covered", length),
    appliesTo: () => false, // Another model opens its own example, and may have another grid.
  },
  // The tensors that a Python function modifies. Only the notebook widget's kernel accepts this field.
  hooks: {
    isValid: isTextList,
    splitItems: (names) => names,
    joinItems: (names) => names,
    formatLabel: (name) => _("hook on {name}", { name }),
    formatGroupLabel: (count) => _("{count} hooks", { count }),
    appliesTo: () => false,
  },
  positions: {
    isValid: (value) => typeof value === "boolean",
    splitItems: (value) => (value ? [] : [value]),
    formatLabel: () => _("positions off"),
    appliesTo: (item, model) => model.config.positions !== "none",
  },
  scaling: {
    isValid: (value) => typeof value === "boolean",
    splitItems: (value) => (value ? [] : [value]),
    formatLabel: () => _("score scaling off"),
    appliesTo: (item, model) => model.config.scale_scores,
  },
};

const MAX_CHIP_COUNT = 4;

/** The experiment fields that specify the input. All other fields are interventions. */
const INPUT_FIELDS = ["model", "text", "media", "language", "target", "chat", "continuation"];

/** @param {Record<string, any>} experiment */
function listInterventionFields(experiment) {
  return Object.keys(experiment)
    .filter((name) => !INPUT_FIELDS.includes(name))
    .map((name) => {
      /** @type {InterventionType} */
      const type = Object.hasOwn(INTERVENTION_TYPES, name)
        ? INTERVENTION_TYPES[name]
        : { isValid: () => true, formatLabel: () => name, appliesTo: () => true };
      const items = type.splitItems?.(experiment[name]) ?? [experiment[name]];
      const encodeItems = (/** @type {any[]} */ remainingItems) =>
        remainingItems.length ? (type.joinItems?.(remainingItems) ?? remainingItems[0]) : undefined;
      return { name, type, items, encodeItems };
    });
}

/**
 * Whether `value` has the structure that the page requires of an experiment. The server validates the rest.
 * @param {unknown} value
 */
export function isValidExperiment(value) {
  return (
    isRecord(value) &&
    [value.model, value.text ?? value.media, value.media ?? "", value.target ?? ""].every(
      (text) => typeof text === "string",
    ) &&
    isValidChat(value.chat ?? {}) &&
    Array.isArray(value.continuation ?? []) &&
    Object.entries(INTERVENTION_TYPES).every(([name, type]) => !(name in value) || type.isValid(value[name]))
  );
}

/**
 * Return each active intervention's label, and the experiment fields that remove it.
 * @param {Experiment} experiment @param {string} [family]
 */
export function listInterventions(experiment, family) {
  return listInterventionFields(experiment).flatMap(({ name, type, items, encodeItems }) => {
    if (type.formatGroupLabel && items.length > MAX_CHIP_COUNT)
      return [{ label: type.formatGroupLabel(items.length), removal: { [name]: undefined } }];
    return items.map((item) => ({
      label: type.formatLabel(item, family, experiment),
      removal: { [name]: encodeItems(items.filter((other) => other !== item)) },
    }));
  });
}

/** Return `experiment` without its interventions. @param {Record<string, any>} experiment */
export function removeInterventions(experiment) {
  return /** @type {Experiment} */ (
    Object.fromEntries(Object.entries(experiment).filter(([name]) => INPUT_FIELDS.includes(name)))
  );
}

/**
 * Return the interventions of `experiment` that apply to `model`, and the labels of the others.
 * @param {Experiment} experiment @param {ModelDetails} model
 */
export function transferInterventions(experiment, model) {
  const fields = listInterventionFields(experiment);
  return {
    transferred: Object.fromEntries(
      fields.map((field) => [
        field.name,
        field.encodeItems(field.items.filter((item) => field.type.appliesTo(item, model))),
      ]),
    ),
    droppedLabels: fields.flatMap(({ type, items }) =>
      items.filter((item) => !type.appliesTo(item, model)).map((item) => type.formatLabel(item, undefined, experiment)),
    ),
  };
}

/**
 * Without `head`, find the ablation of the whole sublayer.
 * @param {Experiment} experiment @param {string} sublayer @param {number} [head]
 */
export function findAblation(experiment, sublayer, head) {
  return experiment.ablations?.find((item) => item.station === sublayer && (item.head ?? undefined) === head);
}

/**
 * Return the experiment fields that ablate a head or sublayer. A null `mode` removes the ablation.
 * @param {Experiment} experiment
 * @param {string} sublayer
 * @param {number | undefined} head
 * @param {Ablation["mode"] | null} mode
 */
export function createAblationUpdate(experiment, sublayer, head, mode) {
  const existing = findAblation(experiment, sublayer, head);
  /** @type {Ablation[]} */
  const ablations = (experiment.ablations ?? []).filter((item) => item !== existing);
  if (mode) ablations.push({ station: sublayer, head, mode });
  return { ablations: ablations.length ? ablations : undefined };
}

/** @param {string} block @returns {Mask} */
function getDefaultMask(block) {
  return parseSublayerName(block).stack === "decoder" ? "causal" : "none";
}

/** @param {Experiment} experiment @param {string} block */
export function isBlockMasked(experiment, block) {
  return (experiment.masks?.[block] ?? getDefaultMask(block)) === "causal";
}

/**
 * Return the experiment fields that set `masks`. Default masks are omitted.
 * @param {Experiment} experiment @param {[string, Mask][]} masks
 */
export function createMaskUpdate(experiment, masks) {
  const merged = Object.entries({ ...experiment.masks, ...Object.fromEntries(masks) });
  const changed = merged.filter(([block, mask]) => mask !== getDefaultMask(block));
  return { masks: changed.length ? Object.fromEntries(changed) : undefined };
}
