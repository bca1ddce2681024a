// The fields that select the training text: a sample, the user's own text, or a file and its encoding.

/** @import { FilePreview } from "../../api/types.js" */
/** @import { Child } from "../../lib/dom.js" */
/** @import { TrainingForm } from "./form-state.js" */
import { buildElement } from "../../lib/dom.js";
import { _, translateError } from "../../lib/i18n.js";
import { formatInteger } from "../../lib/number-format.js";
import { SAMPLE_LANGUAGES } from "../../state/training-job.js";
import { buildButton, buildChoiceGroup, buildNote } from "../../ui/controls.js";

/** @param {TrainingForm} form @returns {Child[]} */
export function buildCorpusFields(form) {
  const { source } = form.draft;
  const handleDrop = (/** @type {DragEvent} */ event) => {
    const [droppedFile] = event.dataTransfer?.files ?? [];
    if (!droppedFile) return;
    event.preventDefault();
    form.loadFile(droppedFile);
  };
  const handleDragOver = (/** @type {DragEvent} */ event) => {
    if (event.dataTransfer?.types.includes("Files")) event.preventDefault(); // A read-only field accepts no drop.
  };
  return [
    buildChoiceGroup(_("Sample texts"), SAMPLE_LANGUAGES, source, (language) => form.selectSource(language)),
    buildUserSourceButtons(form),
    buildElement("textarea", {
      id: "text",
      "aria-label": _("The text to learn from"),
      dir: "auto",
      spellcheck: "false",
      readonly: !form.isTextEditable,
      value: form.displayedText,
      placeholder: form.isLoading
        ? _("Reading the text…")
        : source !== "file" && _("Paste a text here, or drop a file."),
      oninput: (/** @type {any} */ event) => form.setCustomText(event.target.value),
      ondragover: handleDragOver,
      ondrop: handleDrop,
    }),
    ...(source === "file" ? buildFileDetails(form) : [buildNote(describeText(form))]),
  ];
}

/** @param {TrainingForm} form */
function buildUserSourceButtons(form) {
  const { source, upload } = form.draft;
  const handleFileChange = (/** @type {any} */ { target }) => {
    if (target.files[0]) form.loadFile(target.files[0]);
    target.value = ""; // Allows selecting the same file again.
  };
  return buildElement(
    "div",
    { class: "row user-sources" },
    buildButton(_("Your text"), () => form.selectSource("custom"), { "aria-pressed": source === "custom" }),
    buildElement(
      "label",
      { class: "file-button" },
      _("A file…"),
      buildElement("input", { type: "file", class: "visually-hidden", onchange: handleFileChange }),
    ),
    upload &&
      buildButton(buildElement("span", { dir: "auto" }, upload.name), () => form.selectSource("file"), {
        class: "file-name",
        title: upload.name,
        "aria-pressed": source === "file",
      }),
  );
}

/** @param {TrainingForm} form */
function describeText({ draft, isTextEditable, limits, maxMegabytes }) {
  if (draft.source === "custom")
    return _("From {least} characters to {megabytes} MB. Longer is better: a whole book is about right.", {
      least: limits.least_characters,
      megabytes: maxMegabytes,
    });
  return isTextEditable
    ? _("Little tales, put together from sentences that a language model wrote. Or paste your own text over them.")
    : _("Little tales, put together from sentences that a language model wrote. Press “Your text” to get yours back.");
}

/** @param {TrainingForm} form @returns {Child[]} */
function buildFileDetails(form) {
  if (!form.preview) return [];
  const { decoded, error } = form.preview;
  const characters = decoded?.non_ascii.filter((character) => /[^\p{Z}\p{C}]/u.test(character)) ?? [];
  return [
    buildEncodingField(form, form.preview),
    error && buildElement("p", { class: "note error", role: "alert" }, translateError(error)),
    decoded &&
      buildNote(
        _("{count} characters. If the letters look wrong, choose another way to read the file (encoding).", {
          count: formatInteger(decoded.characters),
        }),
      ),
    characters.length > 0 &&
      buildElement(
        "p",
        { class: "note special-characters" },
        _("Besides plain A to Z, it has:"),
        " ",
        buildElement("bdi", {}, characters.join(" ")),
      ),
  ];
}

/** @param {TrainingForm} form @param {FilePreview} preview @returns {Child} */
function buildEncodingField(form, { decoded, error, encodings }) {
  if (error?.code === "document_file" || !encodings.length) return null;
  const selected = form.draft.upload?.encoding ?? decoded?.encoding ?? "";
  const isListed = encodings.some(({ encoding }) => encoding === selected);
  const handleChange = (/** @type {any} */ event) => form.selectEncoding(event.target.value);
  return buildElement(
    "div",
    { class: "fields" },
    buildElement("label", { for: "encoding" }, _("Read as")),
    buildElement(
      "select",
      { id: "encoding", key: form.draft.upload?.name, value: selected, onchange: handleChange },
      !isListed && buildElement("option", { value: selected, selected: true }, selected || _("Choose…")),
      encodings.map(({ encoding, sample }) =>
        buildElement(
          "option",
          { value: encoding, key: encoding, selected: encoding === selected },
          `${encoding}: ${sample}`,
        ),
      ),
    ),
  );
}
