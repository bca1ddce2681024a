// A button that opens a small text file, which the API decodes, and a select that overrides the detected encoding.

/** @import { Child } from "../lib/dom.js" */
import { fetchJson } from "../api/client.js";
import { catchApiError } from "../api/errors.js";
import { createSignalSource } from "../lib/async.js";
import { buildElement } from "../lib/dom.js";
import { _ } from "../lib/i18n.js";
import { formatInteger } from "../lib/number-format.js";
import { buildSelect } from "./controls.js";

export const MAX_FILE_KILOBYTES = 128;
const COMMON_ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp1250", "cp1251", "mac_roman", "gb18030", "big5", "shift_jis"];

export class TextFilePicker {
  /** @type {File | undefined} */
  #file;
  #encoding = "";
  #errorMessage = "";
  #renewSignal = createSignalSource();

  /**
   * `onLoad` receives the file's text, or undefined if there is only an error to render.
   * @param {(text: string | undefined) => void} onLoad @returns {Child[]}
   */
  buildControls(onLoad) {
    const file = this.#file;
    const handleFileChange = (/** @type {any} */ { target }) => {
      if (target.files[0]) this.#loadFile(target.files[0], undefined, onLoad);
      target.value = ""; // Allows selecting the same file again.
    };
    const encodings = [...new Set([this.#encoding, ...COMMON_ENCODINGS])];
    const selectEncoding = (/** @type {number} */ index) =>
      file && this.#loadFile(file, encodings[index] || undefined, onLoad);
    const labels = encodings.map((encoding) => encoding || _("Choose…"));
    return [
      buildElement(
        "label",
        { class: "file-button" },
        _("A file…"),
        buildElement("input", { type: "file", class: "visually-hidden", onchange: handleFileChange }),
      ),
      file &&
        buildElement(
          "label",
          { class: "row", key: this.#encoding },
          _("Read as"),
          buildSelect(_("Read as"), labels, 0, selectEncoding),
        ),
      this.#errorMessage && buildElement("p", { class: "note error", role: "alert" }, this.#errorMessage),
    ];
  }

  /** Forget the file, because its text has been replaced. */
  clearFile() {
    this.#renewSignal();
    [this.#file, this.#errorMessage] = [undefined, ""];
  }

  /** @param {File} file @param {string | undefined} encoding @param {(text: string | undefined) => void} onLoad */
  async #loadFile(file, encoding, onLoad) {
    this.clearFile();
    const signal = this.#renewSignal();
    if (file.size > MAX_FILE_KILOBYTES * 1024) {
      this.#errorMessage = _("This file has {size} KB, and the limit is {limit} KB. Use a part of it.", {
        size: formatInteger(Math.ceil(file.size / 1024)),
        limit: MAX_FILE_KILOBYTES,
      });
      return onLoad(undefined);
    }
    [this.#file, this.#encoding] = [file, encoding ?? ""];
    try {
      const content = btoa(Array.from(await file.bytes(), (byte) => String.fromCharCode(byte)).join(""));
      const decoded = await fetchJson("POST /api/text-file", { body: { content, encoding }, signal });
      this.#encoding = decoded.encoding;
      onLoad(decoded.text);
    } catch (error) {
      if (signal.aborted) return;
      // Reading fails if the file has changed or moved since it was selected.
      this.#errorMessage = (error instanceof DOMException ? error : catchApiError(error))?.message ?? "";
      onLoad(undefined);
    }
  }
}
