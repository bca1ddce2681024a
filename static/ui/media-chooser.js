// A menu of a model's samples, and a button that opens a picture or sound file.

/** @import { ModelDetails } from "../api/types.js" */
/** @import { Child } from "../lib/dom.js" */
import { buildElement } from "../lib/dom.js";
import { _ } from "../lib/i18n.js";
import { formatMediaName, getMediaKind } from "../state/media.js";
import { buildNote } from "./controls.js";
import { buildMenu, buildMenuItem } from "./menu.js";

/** The file dialog's filter, by kind of media. With it, iOS converts a HEIC photo to JPEG. @type {Record<string, string>} */
const ACCEPTED_TYPES = { image: "image/jpeg,image/png,image/webp", audio: "audio/*,.m4a,.webm" };

/**
 * @param {ModelDetails} model @param {string | null | undefined} selected
 * @param {(name: string) => void} onSample @param {(file: File) => void} onFile @returns {Child[]}
 */
export function buildMediaChooser(model, selected, onSample, onFile) {
  const handleFileChange = (/** @type {any} */ { target }) => {
    if (target.files[0]) onFile(target.files[0]);
    target.value = ""; // Allows selecting the same file again.
  };
  const items = model.samples.map(({ name, title, credit, license }) =>
    buildMenuItem(_(title), `${_(credit)} · ${license}`, () => onSample(name), { "aria-pressed": name === selected }),
  );
  const name = selected ? formatMediaName(selected, model) : _("Choose…");
  const accept = ACCEPTED_TYPES[getMediaKind(model) ?? ""];
  return [
    buildMenu(
      buildElement("span", { class: "truncated" }, name),
      [...items, buildNote(_("A file of your own stays in the server's memory for a while, and is never saved."))],
      { "aria-label": `${_("Input")}: ${name}` },
    ),
    buildElement(
      "label",
      { class: "file-button" },
      _("A file…"),
      buildElement("input", { type: "file", accept, class: "visually-hidden", onchange: handleFileChange }),
    ),
  ];
}
