// Formats the current values of a view's controls, which an export shows in place of the controls.

import { _ } from "../lib/i18n.js";

export const CONTROL_SELECTOR = "input, select, textarea, .segmented-control, .tabs, button[role=switch]";

/** @param {Element} control */
function getControlName(control) {
  const name = control.ariaLabel ?? (control.closest("label")?.firstChild ?? control).textContent ?? "";
  return name.trim();
}

/** @param {Element} control */
function getControlValue(control) {
  if (control instanceof HTMLSelectElement)
    return control.nextElementSibling?.matches(".token-input") ? "" : control.selectedOptions[0]?.text;
  if (control instanceof HTMLInputElement || control instanceof HTMLTextAreaElement)
    return control.ariaValueText ?? control.value.trim().replace(/\s*\n\s*/g, " / ");
  if (control.role === "switch") return control.ariaChecked === "true" ? _("on") : _("off");
  return control.querySelector("[aria-pressed=true]")?.textContent;
}

/** Return "name: value" for each visible control of `view` that has a value. @param {Element} view */
export function listSettings(view) {
  return [...view.querySelectorAll(CONTROL_SELECTOR)]
    .filter((control) => control.checkVisibility() && !control.closest("sg-figure"))
    .map((control) => ({ name: getControlName(control), value: getControlValue(control) }))
    .filter(({ name, value }) => name && value)
    .map(({ name, value }) => _("{name}: {value}", { name, value }));
}
