// The text inputs of a scene, and the buttons that append words from a small model's vocabulary.

/** @import { ModelDetails } from "../api/types.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { Scene } from "../state/scene.js" */
import { buildElement } from "../lib/dom.js";
import { _ } from "../lib/i18n.js";
import { getMediaKind } from "../state/media.js";
import { predictsSpan } from "../state/output-head.js";
import { buildButton } from "../ui/controls.js";
import { REPEATABLE_PROPS } from "../ui/double-click.js";
import { buildMenu } from "../ui/menu.js";
import { buildChatControls } from "./chat-controls.js";
import { buildMediaInput } from "./media-input.js";
import { formatLanguageName } from "./model-picker.js";

/** @typedef {"text" | "target"} InputField */

/** A larger vocabulary is shown in a menu, so that it does not displace the views. */
export const MAX_INLINE_WORD_COUNT = 16;

/** The last focused input of each scene, to which the word buttons append. @type {WeakMap<Scene, InputField>} */
const focusedFields = new WeakMap();

/** @param {Scene} scene @param {InputField} field @param {string} value */
function setInputText(scene, field, value) {
  const text = field === "target" ? value || undefined : value;
  scene.updateState({ [field]: text, continuation: undefined }, {}, { gesture: "typing" });
}

/** @param {string} name @param {boolean} hasVisibleLabel @param {Record<string, any>} props Those of the textarea. */
function buildTextarea(name, hasVisibleLabel, props) {
  const defaults = { "aria-label": name, rows: 1, dir: "auto", spellcheck: "false", autocapitalize: "off" };
  const textarea = buildElement("textarea", { ...defaults, ...props });
  return buildElement("label", { class: "text-input" }, hasVisibleLabel && buildElement("span", {}, name), textarea);
}

/**
 * @param {Scene} scene
 * @param {InputField} field
 * @param {string} name
 * @param {string} placeholder
 * @param {boolean} hasVisibleLabel
 */
function buildTextInput(scene, field, name, placeholder, hasVisibleLabel) {
  return buildTextarea(name, hasVisibleLabel, {
    id: field,
    placeholder,
    value: scene.state.experiment[field] ?? "",
    oninput: (/** @type {any} */ event) => setInputText(scene, field, event.target.value),
    onfocus: () => focusedFields.set(scene, field),
  });
}

/** Edit the experiment's text as a question and a passage, with `separator` between them. @param {Scene} scene @param {string} separator */
function buildPairInputs(scene, separator) {
  const splitText = () => {
    const [question, ...rest] = (scene.state.experiment.text ?? "").split(separator);
    return [question, rest.join(separator)];
  };
  const updatePart = (/** @type {number} */ index, /** @type {string} */ value) => {
    const [question, passage] = splitText().with(index, value);
    setInputText(scene, "text", passage ? `${question}${separator}${passage}` : question);
  };
  return [_("Question"), _("Passage")].map((name, index) =>
    buildTextarea(name, true, {
      id: ["text", "passage"][index],
      placeholder: _("Type a few words"),
      value: splitText()[index],
      oninput: (/** @type {any} */ event) => updatePart(index, event.target.value),
    }),
  );
}

/** @param {Scene} scene @param {string | null} [family] @returns {Child[]} */
export function buildTextInputs(scene, family) {
  const model = scene.snapshot?.model;
  const isCurrent = model?.id === scene.state.experiment.model;
  if (isCurrent && getMediaKind(model)) return [buildMediaInput(scene, model)];
  if (!isCurrent && scene.state.experiment.media) return []; // The model's description has not arrived.
  if (isCurrent && predictsSpan(model) && model.pair_separator) return buildPairInputs(scene, model.pair_separator);
  const hasTarget = family === "encoder-decoder";
  const placeholder = scene.state.experiment.chat ? _("Type a message") : _("Type a few words");
  return [
    buildTextInput(scene, "text", hasTarget ? _("Source") : _("Text"), placeholder, hasTarget),
    hasTarget && buildTextInput(scene, "target", _("Target"), _("optional"), true),
    ...buildChatControls(scene),
  ];
}

/** @param {Scene} scene @param {ModelDetails} model @returns {Child} */
export function buildWordButtons(scene, model) {
  const words = [...new Set([model.mask_token ?? [], model.words ?? []].flat())];
  if (!words.length) return null;
  const getActiveField = () => (model.family === "encoder-decoder" && focusedFields.get(scene)) || "text";
  const getCurrentText = () => scene.state.experiment[getActiveField()] ?? "";
  const appendWord = (/** @type {string} */ word) => {
    // No space separates Chinese characters, or follows a Catalan elision such as l' or d'.
    const separator =
      !getCurrentText().trim() ||
      getCurrentText().endsWith("'") ||
      (/\p{Script=Han}$/u.test(getCurrentText()) && /^\p{Script=Han}/u.test(word))
        ? ""
        : " ";
    setInputText(scene, getActiveField(), `${getCurrentText().trimEnd()}${separator}${word}`);
  };
  if (!model.words?.length) return buildButton(_("Add {mask}", { mask: words[0] }), () => appendWord(words[0]));
  const deleteButton = buildButton(
    _("Delete the last word"),
    () => setInputText(scene, getActiveField(), getCurrentText().replace(/\s*(\p{Script=Han}|\S+)\s*$/u, "")),
    { ...REPEATABLE_PROPS, class: "link" },
  );
  const buildButtons = (/** @type {string[]} */ groupWords) =>
    groupWords.map((word) => buildButton(word, () => appendWord(word), REPEATABLE_PROPS));
  const buildRow = (/** @type {string} */ label, /** @type {(Child | Child[])[]} */ ...children) =>
    buildElement("div", { class: "row word-buttons", role: "group", "aria-label": label }, ...children);
  const name = _("Words it knows");
  if (words.length <= MAX_INLINE_WORD_COUNT)
    return buildRow(name, buildElement("span", { class: "note" }, name), buildButtons(words), deleteButton);
  const languages = Object.entries(model.words_by_language).map(([code, groupWords], index) => {
    const language = formatLanguageName(code) ?? code;
    return buildElement(
      "details",
      { open: index === 0 },
      buildElement("summary", {}, language),
      buildRow(language, buildButtons(groupWords)),
    );
  });
  const ungrouped = languages.length ? [model.mask_token ?? []].flat() : words;
  return buildMenu(_("Words"), [
    buildElement("h3", {}, name),
    buildElement("p", { class: "note" }, _(model.about)),
    buildRow(name, buildButtons(ungrouped), deleteButton),
    ...languages,
  ]);
}
