// Reads the provenance that panel/view-layout.js stores in a view's header.

/** Return the model, text and interventions that the rendered `view` shows, or "" if it has none. @param {Element} view */
export function getProvenance(view) {
  return view.querySelector(":scope > header")?.getAttribute("data-provenance") ?? "";
}
