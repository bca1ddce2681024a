// Retains the unsubmitted values of form fields across renders, reloads and visits to other pages.

import { sessionStore } from "../lib/storage.js";

/** @param {string} name */
function createDraftKey(name) {
  return `field.${location.pathname}.${name}`;
}

/**
 * Return the props of the field `name`, which must be unique among forms. Its draft replaces `submittedValue` until
 * that changes or the draft is discarded.
 * @param {string} name @param {string} submittedValue
 */
export function createDraftProps(name, submittedValue) {
  const draft = sessionStore.readJson(createDraftKey(name));
  return {
    name,
    value: draft?.submittedValue === submittedValue ? draft.value : submittedValue,
    oninput: (/** @type {any} */ { target }) =>
      sessionStore.writeJson(createDraftKey(name), { submittedValue, value: target.value }),
  };
}

/** @param {string[]} names */
export function discardDrafts(names) {
  for (const name of names) sessionStore.writeJson(createDraftKey(name), null);
}
