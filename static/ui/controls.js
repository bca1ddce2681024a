// Buttons, switches, choice groups, selects and notes.

/** @import { Child } from "../lib/dom.js" */
import { buildElement } from "../lib/dom.js";
import { REPEATABLE_PROPS } from "./double-click.js";

/** @param {Child | Child[]} text @param {(event: any) => void} onclick @param {Record<string, any>} props */
export function buildButton(text, onclick, props = {}) {
  return buildElement("button", { type: "button", onclick, ...props }, text);
}

/**
 * `icon` is a `data-icon` value from css/controls.css, and `name` is the accessible name.
 * @param {string} icon @param {string} name @param {(event: any) => void} onclick
 */
export function buildIconButton(icon, name, onclick, props = {}) {
  return buildButton(buildElement("i", { "data-icon": icon }), onclick, {
    class: "icon-button",
    "aria-label": name,
    title: name,
    ...props,
  });
}

/** @param {string} name @param {boolean} isChecked @param {(isChecked: boolean) => void} onChange */
export function buildSwitch(name, isChecked, onChange) {
  return buildButton([buildElement("i", { class: "switch-track" }), name], () => onChange(!isChecked), {
    ...REPEATABLE_PROPS,
    role: "switch",
    "aria-checked": isChecked,
  });
}

/**
 * Build a single-choice button group. `options` maps values to labels.
 * @param {string} name
 * @param {Record<string, string>} options
 * @param {string} selected
 * @param {(value: any) => void} onSelect
 * @param {"tabs" | "segmented-control"} className
 */
export function buildChoiceGroup(name, options, selected, onSelect, className = "segmented-control") {
  const buttons = Object.entries(options).map(([value, text]) =>
    buildButton(text, () => onSelect(value), { "aria-pressed": value === selected }),
  );
  return buildElement("div", { class: className, role: "group", "aria-label": name }, buttons);
}

/**
 * @param {string} name @param {string[]} options @param {number} selected
 * @param {(index: number, select: HTMLSelectElement) => void} onSelect
 */
export function buildSelect(name, options, selected, onSelect) {
  const handleChange = (/** @type {any} */ event) => onSelect(Number(event.target.value), event.target);
  const optionElements = options.map((text, index) => buildElement("option", { value: String(index) }, text));
  return buildElement(
    "select",
    { "aria-label": name, value: String(selected), onchange: handleChange },
    optionElements,
  );
}

/**
 * `variant` is a CSS class, such as "success", "error", "hint" or "summary".
 * @param {Child | Child[]} text @param {string} variant
 */
export function buildNote(text, variant = "") {
  return buildElement("p", { class: `note ${variant}` }, text);
}
