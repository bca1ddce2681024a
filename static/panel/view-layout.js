// The header, tabs, caption and body that every view shares.

/** @import { Child } from "../lib/dom.js" */
import { createLazyImport } from "../api/lazy-import.js";
import { buildElement } from "../lib/dom.js";
import { _ } from "../lib/i18n.js";
import { buildIconButton } from "../ui/controls.js";
import { toggleMaximized } from "./maximize.js";

const loadExportDialog = createLazyImport(() => import("../export/dialog.js"));

/**
 * `caption` explains the view in plain words. A changed `key` recreates the body, which resets its scroll position. The
 * view registry sets `isStandalone`. `inputLabel` names the input in an export, if that is not the scene's text.
 * @typedef {{title: string, caption: string | Child[], controls?: Child[], tabs?: Child, body: Child[], key?: string,
 *   isStandalone?: boolean, inputLabel?: string}} ViewContent
 */

/**
 * Build a view's header and body. `provenance` is printed under an export or a worksheet's picture.
 * @param {ViewContent} content @param {Child[]} actions @param {string[]} provenance
 */
export function buildViewLayout({ title, caption, controls = [], tabs, body, key }, actions, provenance = []) {
  /** @param {string} icon @param {string} name @param {(view: Element) => void} onActivate */
  const buildActionButton = (icon, name, onActivate) =>
    buildIconButton(icon, name, (event) => onActivate(event.target.closest(".view")));
  const buttons = [
    buildActionButton("download", _("Export"), async (view) => (await loadExportDialog()).openExportDialog(view)),
    buildActionButton("maximize", _("Enlarge or shrink"), toggleMaximized),
  ];
  return [
    buildElement(
      "header",
      { "data-provenance": provenance.join(" · ") },
      buildElement("h2", {}, title),
      buildElement("div", { class: "controls" }, controls),
      buildElement("div", { class: "view-actions" }, buttons, actions),
    ),
    tabs,
    buildElement("div", { class: "view-body", key }, buildElement("p", { class: "caption" }, caption), body),
  ];
}
