// The message box, and the message for the connection status.

/** @import { Child } from "../lib/dom.js" */
import { connection } from "../api/connection.js";
import { buildElement } from "../lib/dom.js";
import { _ } from "../lib/i18n.js";

/** @param {"hint" | "error" | "loading"} variant @param {string} text @param {Child[]} actions */
export function buildMessage(variant, text, ...actions) {
  return buildElement("div", { class: `message ${variant}`, key: variant }, buildElement("p", {}, text), actions);
}

export function buildConnectionMessage() {
  if (connection.status === "offline")
    return buildMessage("error", _("The server went away. The page will carry on as soon as it is back."));
  if (connection.loadProgress) {
    const [{ done, total }, text] = [connection.loadProgress, _("Loading the model…")];
    return buildProgressMessage(text, { done, total });
  }
  return connection.status === "busy" && buildMessage("hint", _("The server is busy. Trying again…"));
}

/** @param {string} text @param {{done: number, total: number}} progress @param {Child[]} actions */
export function buildProgressMessage(text, { done, total }, ...actions) {
  const bar = buildElement("progress", { max: total || 1, value: done, "aria-label": text });
  return buildMessage("hint", text, bar, ...actions);
}
