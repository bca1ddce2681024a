// The operator's controls in the model picker: adding a Hugging Face model by name, and removing one.

/** @import { ModelSummary } from "../api/types.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { ModelStore } from "../state/model-store.js" */
/** @import { Scene } from "../state/scene.js" */
import { buildElement } from "../lib/dom.js";
import { _ } from "../lib/i18n.js";
import { buildButton, buildIconButton, buildNote } from "../ui/controls.js";
import { SINGLE_CLICK_PROPS } from "../ui/double-click.js";
import { closeMenus } from "../ui/menu.js";

/** The field keeps its text after an error, so that a typo can be corrected. @param {ModelStore} models @param {Scene} scene */
export function buildHubForm(models, scene) {
  const { hub } = models;

  /** @param {any} event */
  async function handleSubmit(event) {
    event.preventDefault();
    const form = event.target;
    const name = form.elements.name.value.trim();
    const model = models.findModel(name) ?? (await hub.lookUpModel(name));
    if (!model) return;
    form.reset();
    closeMenus();
    if (models.findModel(model.id)?.ready) models.switchModel(scene, model.id);
    else models.downloadModel(scene, model);
  }

  const input = buildElement("input", {
    type: "text",
    name: "name",
    placeholder: "FacebookAI/roberta-base",
    required: true,
    autocapitalize: "off",
    spellcheck: "false",
  });
  return buildElement(
    "form",
    { class: "row hub-form", onsubmit: handleSubmit },
    buildElement("label", {}, buildElement("span", {}, _("Any Hugging Face model")), input),
    buildElement("button", {}, hub.isLookingUp ? _("Checking…") : _("Download")),
    buildElement("p", { class: "note error", role: "alert" }, hub.errorMessage),
  );
}

/**
 * Return the menu item `item` of a hub model, with the controls that remove the model.
 * @param {ModelStore} models @param {Scene} scene @param {ModelSummary} model @param {Child} item
 */
export function buildRemovableItem(models, scene, { id, title }, item) {
  const isPending = models.hub.pendingRemovalId === id;
  const togglePrompt = () => models.hub.updateState({ pendingRemovalId: isPending ? "" : id });

  /** @param {any} event */
  function confirmRemoval({ target }) {
    target.closest(".menu").querySelector("button").focus(); // The focused button is about to be removed.
    models.removeHubModel(scene, id);
  }

  return buildElement(
    "div",
    { class: "removable-item", key: id },
    item,
    buildIconButton("close", _("Remove {model}", { model: title }), togglePrompt, { "aria-expanded": isPending }),
    isPending &&
      buildElement(
        "div",
        { class: "row" },
        buildButton(_("Keep it"), togglePrompt),
        buildButton(_("Remove"), confirmRemoval, { ...SINGLE_CLICK_PROPS, class: "danger" }),
        buildNote(_("Links to it will stop working."), "error"),
      ),
  );
}
