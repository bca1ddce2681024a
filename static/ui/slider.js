// A slider over a discrete list of values.

import { buildElement } from "../lib/dom.js";

/**
 * @template T
 * @param {string} name
 * @param {T[]} values
 * @param {T} value
 * @param {(value: T) => string} formatValue
 * @param {(value: T) => void} onChange
 */
export function buildSlider(name, values, value, formatValue, onChange) {
  const handleInput = (/** @type {any} */ event) => onChange(values[event.target.valueAsNumber]);
  const input = buildElement("input", {
    type: "range",
    min: 0,
    max: values.length - 1,
    value: String(values.indexOf(value)),
    "aria-label": name,
    "aria-valuetext": formatValue(value),
    oninput: handleInput,
  });
  return buildElement(
    "label",
    { class: "slider" },
    buildElement("span", {}, name),
    buildElement("b", {}, formatValue(value)),
    input,
  );
}

/** Return the sorted union of `values` and `extraValues`. @param {number[]} values @param {number[]} extraValues */
export function mergeSliderValues(values, ...extraValues) {
  return [...new Set([...values, ...extraValues])].sort((a, b) => a - b);
}
