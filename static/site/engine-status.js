// The progress bar of the engine's start, and its errors.

/** @import { EngineStatus } from "./engine.js" */
import { buildElement, createDiv, renderChildren } from "../lib/dom.js";
import { _ } from "../lib/i18n.js";
import { buildButton } from "../ui/controls.js";

const container = Object.assign(createDiv("engine-status"), { role: "status" });

/** Also set `<html data-engine>` to the phase. @param {EngineStatus} status */
export function renderEngineStatus(status) {
  document.documentElement.dataset.engine = status.phase;
  if (status.phase === "ready") return container.remove();
  if (!container.isConnected) document.body.append(container);
  if ("retry" in status) {
    const message =
      status.phase === "crashed"
        ? _("The engine stopped. The browser may be out of date or short of memory.")
        : _("The engine could not be downloaded. Check the connection.");
    const paragraph = buildElement("p", { class: "error-message", title: status.detail }, message);
    return renderChildren(container, paragraph, buildButton(_("Try again"), status.retry));
  }
  const label =
    status.phase === "downloading-model" ? _("Loading the model…") : _("Starting the engine in your browser…");
  // Python's start reports no progress, so its bar is a new, indeterminate element.
  const amount = "done" in status ? { max: status.total, value: status.done } : {};
  const bar = buildElement("progress", { ...amount, key: status.phase, "aria-label": label });
  renderChildren(container, buildElement("p", {}, label), bar);
}
