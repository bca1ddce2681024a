// A modal dialog with a title and a Close button.

/** @import { Child } from "../lib/dom.js" */
import { buildElement, renderChildren } from "../lib/dom.js";
import { _ } from "../lib/i18n.js";
import { buildIconButton } from "./controls.js";

/** @type {HTMLDialogElement | undefined} */
let currentDialog;

/**
 * `closedby="any"` would also close `dialog` on the second click of the double click that opened it.
 * @param {HTMLDialogElement} dialog
 */
function closeOnBackdropClick(dialog) {
  let isBackdropPressed = false;
  dialog.onmousedown = ({ target, detail, clientX, clientY }) => {
    const { left, right, top, bottom } = dialog.getBoundingClientRect();
    const isOutside = clientX < left || clientX > right || clientY < top || clientY > bottom;
    isBackdropPressed = target === dialog && isOutside && detail < 2;
  };
  dialog.addEventListener("click", () => isBackdropPressed && dialog.close());
}

/** Open a dialog in place of any open one, and return a function that replaces its content. @param {string} title */
export function openDialog(title) {
  currentDialog?.close();
  currentDialog?.remove();
  const dialog = Object.assign(document.createElement("dialog"), { className: "dialog", ariaLabel: title });
  currentDialog = dialog;
  closeOnBackdropClick(dialog);
  const header = buildElement(
    "header",
    {},
    buildElement("h2", {}, title),
    buildIconButton("close", _("Close"), () => dialog.close()),
  );
  const setContent = (/** @type {Child[]} */ ...children) => renderChildren(dialog, header, children);
  setContent(buildElement("p", { "aria-busy": true }, _("One moment…")));
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
  return setContent;
}

export function closeDialog() {
  currentDialog?.close();
}
