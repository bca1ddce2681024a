// A status message for each download: its progress, its error, or the offer to open its model.

/** @import { Download } from "../state/download-store.js" */
/** @import { ModelStore } from "../state/model-store.js" */
/** @import { Scene } from "../state/scene.js" */
import { _ } from "../lib/i18n.js";
import { formatMegabytes } from "../lib/number-format.js";
import { buildButton, buildIconButton } from "../ui/controls.js";
import { SINGLE_CLICK_PROPS } from "../ui/double-click.js";
import { buildMessage, buildProgressMessage } from "./connection-message.js";

/** @param {Scene} scene @param {ModelStore} models */
export function buildDownloadMessages(scene, models) {
  return [...models.downloads.entries.values()].map((download) => buildDownloadMessage(scene, models, download));
}

/** @param {Scene} scene @param {ModelStore} models @param {Download} download */
function buildDownloadMessage(scene, models, { model, done, total, status, errorMessage = "" }) {
  const dismiss = () => models.downloads.removeDownload(model.id);
  if (status === "finished")
    return buildMessage(
      "hint",
      _("{model} is downloaded.", { model: _(model.title) }),
      buildButton(_("Use it"), () => models.openDownloadedModel(scene, model.id), { class: "primary" }),
      buildIconButton("close", _("Dismiss"), dismiss),
    );
  if (status === "failed")
    return buildMessage(
      "error",
      errorMessage,
      buildButton(_("Try again"), () => models.downloadModel(scene, model)),
      buildButton(_("Cancel"), dismiss),
    );
  const text = total
    ? _("Downloading {model} ({size})", { model: _(model.title), size: formatMegabytes(total) })
    : _("Checking…");
  const handleCancel = () => models.downloads.cancelDownload(model.id);
  return buildProgressMessage(text, { done, total }, buildButton(_("Cancel"), handleCancel, SINGLE_CLICK_PROPS));
}
