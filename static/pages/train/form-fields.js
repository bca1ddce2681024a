// The fields of the training form that configure the model.

/** @import { TrainingConfig, TrainingInfo } from "../../api/types.js" */
/** @import { Child } from "../../lib/dom.js" */
/** @import { TrainingForm } from "./form-state.js" */
import { buildElement } from "../../lib/dom.js";
import { _, ngettext } from "../../lib/i18n.js";

const CONTEXT_LENGTHS = [64, 128, 256];
const TIME_LIMITS_SECONDS = [15, 30, 60, 120, 300, 600];
const POSITION_LABELS = {
  rope: _("By turning (RoPE)"),
  learned: _("A vector per place (learned)"),
  sinusoidal: _("By waves (sinusoidal)"),
  alibi: _("Nearer counts more (ALiBi)"),
  buckets: _("By distance (T5 buckets)"),
  none: _("Not told (no positions)"),
};

/** @param {number} seconds */
function formatTimeLimit(seconds) {
  return seconds < 60
    ? ngettext("{count} second", "{count} seconds", seconds)
    : ngettext("{count} minute", "{count} minutes", seconds / 60);
}

/** @param {TrainingConfig["size"]} size @param {TrainingInfo["sizes"]} sizes */
function formatSize(size, sizes) {
  const { blocks, width } = sizes[size] ?? { blocks: 0, width: 0 };
  const placeholders = { size: { small: _("Small"), medium: _("Medium"), large: _("Large") }[size], width };
  return ngettext("{size}: {count} block, {width} wide", "{size}: {count} blocks, {width} wide", blocks, placeholders);
}

/** @param {number} count */
function formatContextLength(count) {
  return _("{count} characters (context)", { count });
}

/** @param {TrainingConfig} recipe @param {TrainingInfo["sizes"]} sizes */
export function describeRecipe({ size, positions, context }, sizes) {
  return [formatSize(size, sizes), POSITION_LABELS[positions], formatContextLength(context)].join(" · ");
}

/** @param {TrainingForm} form @param {TrainingInfo["sizes"]} sizes @returns {Child[]} */
export function buildConfigFields(form, sizes) {
  const sizeNames = /** @type {TrainingConfig["size"][]} */ (Object.keys(sizes));
  const sizeOptions = sizeNames.map((size) => [size, formatSize(size, sizes)]);

  /**
   * `options` are [value, label] pairs.
   * @param {keyof TrainingConfig} name @param {string} title @param {(string | number)[][]} options
   */
  function buildSelectField(name, title, options) {
    const handleChange = (/** @type {any} */ event) =>
      form.updateConfig({ [name]: options[event.target.selectedIndex][0] });
    const optionElements = options.map(([value, text]) =>
      buildElement("option", { value: String(value) }, String(text)),
    );
    return [
      buildElement("label", { for: name }, title),
      buildElement(
        "select",
        { id: name, value: String(form.draft.config[name]), onchange: handleChange },
        optionElements,
      ),
    ];
  }

  return [
    buildElement(
      "div",
      { class: "fields" },
      buildSelectField("size", _("Size"), sizeOptions),
      buildSelectField("positions", _("Positions"), Object.entries(POSITION_LABELS)),
      buildSelectField(
        "context",
        _("Reads at once"),
        CONTEXT_LENGTHS.map((count) => [count, formatContextLength(count)]),
      ),
      buildSelectField(
        "seconds",
        _("Time limit"),
        TIME_LIMITS_SECONDS.map((seconds) => [seconds, formatTimeLimit(seconds)]),
      ),
    ),
  ];
}
