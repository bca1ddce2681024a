// Forms and labeled text fields.

/** @import { Child } from "../lib/dom.js" */
import { buildElement } from "../lib/dom.js";
import { createDraftProps, discardDrafts } from "./drafts.js";

/**
 * With `rows`, the field is a <textarea>.
 * @param {string} title @param {string} name @param {string} value @param {number} [rows]
 */
export function buildTextField(title, name, value, rows) {
  const props = { ...createDraftProps(name, value), dir: "auto", spellcheck: "false" };
  return buildElement(
    "label",
    { class: `field ${name}` },
    title,
    rows ? buildElement("textarea", { ...props, rows }) : buildElement("input", { ...props, type: "text" }),
  );
}

/** @param {(values: Record<string, string>) => void} onSubmit @param {Child[]} children */
export function buildForm(onSubmit, children) {
  const handleSubmit = (/** @type {any} */ event) => {
    event.preventDefault();
    const values = Object.fromEntries([...new FormData(event.target)].map(([name, value]) => [name, String(value)]));
    discardDrafts(Object.keys(values));
    onSubmit(values);
  };
  return buildElement("form", { class: "row fields", onsubmit: handleSubmit }, children);
}
