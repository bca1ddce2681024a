// The session's trained models, with open, download, rename and delete actions.

/** @import { TrainedModel, TrainingInfo } from "../../api/types.js" */
/** @import { Child } from "../../lib/dom.js" */
import { fetchJson, getEndpointUrl } from "../../api/client.js";
import { catchApiError } from "../../api/errors.js";
import { ROOT_URL } from "../../api/transport.js";
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { encodeFragment } from "../../state/link.js";
import { describeTrainedModel } from "../../state/trained-models.js";
import { buildButton, buildNote } from "../../ui/controls.js";
import { SINGLE_CLICK_PROPS } from "../../ui/double-click.js";
import { buildForm } from "../../ui/forms.js";
import { buildMenu } from "../../ui/menu.js";
import { describeRecipe } from "./form-fields.js";

const MAX_TITLE_LENGTH = 80;

/**
 * The links open new tabs, so that the trained and untrained models can be compared.
 * @param {TrainedModel} trainedModel @returns {Child[]}
 */
export function buildExplorerLinks({ id, untrained, notes }) {
  /** @param {string} model @param {string} name @param {string} className */
  function buildLink(model, name, className) {
    const state = { experiment: { model, text: notes.outcome?.phrase ?? "" }, selection: {} };
    return buildElement(
      "a",
      { class: `button ${className}`, href: new URL(encodeFragment(state), ROOT_URL).href, target: "_blank" },
      name,
    );
  }
  return [buildLink(id, _("Explore it"), "primary"), buildLink(untrained, _("Explore it untrained"), "")];
}

/** @param {TrainedModel} trainedModel */
export function buildDownloadLink({ id }) {
  return buildElement(
    "a",
    { class: "button", href: getEndpointUrl("GET /api/models/{id}/archive", { id }), download: true },
    _("Download"),
  );
}

/** The menu of trained models. Each action moves the focus to the control that follows from it. */
export class TrainedModelMenu {
  /** The action that awaits confirmation. @type {{id: string, name: "rename" | "delete", error?: string} | undefined} */
  #pendingAction;
  #isSubmitting = false;
  #renderPage;
  #refreshModels;

  /** @param {() => void} renderPage @param {() => Promise<void>} refreshModels Fetches the models, and renders. */
  constructor(renderPage, refreshModels) {
    this.#renderPage = renderPage;
    this.#refreshModels = refreshModels;
  }

  /** @param {TrainingInfo} trainingInfo @returns {Child} */
  buildMenu({ models, sizes }) {
    const items = models.map((model, index) => {
      const { title = model.id, recipe } = model.notes;
      const action = this.#pendingAction?.id === model.id ? this.#pendingAction : undefined;
      const neighbor = models[index + 1] ?? models[index - 1];
      return buildElement(
        "div",
        { class: "trained-model", key: model.id },
        buildElement("strong", { dir: "auto" }, title),
        buildNote(describeTrainedModel(model)),
        recipe && buildNote(describeRecipe(recipe, sizes)),
        !action && this.#buildActions(model),
        action?.name === "rename" && this.#buildRenameForm(model.id, title),
        action?.name === "delete" && this.#buildDeletionPrompt(model.id, neighbor?.id),
        action?.error && buildElement("p", { class: "note error", role: "alert" }, action.error),
      );
    });
    const title = _("Your models ({count})", { count: models.length });
    return models.length > 0 && buildMenu(title, items);
  }

  /** @param {TrainedModel} model */
  #buildActions(model) {
    const { id } = model;
    return buildElement(
      "div",
      { class: "row" },
      buildExplorerLinks(model),
      buildDownloadLink(model),
      buildButton(_("Rename…"), () => this.#openAction(id, "rename"), { id: `rename-${id}` }),
      buildButton(_("Delete…"), () => this.#openAction(id, "delete"), { ...SINGLE_CLICK_PROPS, id: `delete-${id}` }),
    );
  }

  /** @param {string} id @param {string} title */
  #buildRenameForm(id, title) {
    const handleSubmit = (/** @type {Record<string, string>} */ values) =>
      this.#submitAction(
        () => fetchJson("POST /api/models/{id}/rename", { params: { id }, body: { title: values.title } }),
        `rename-${id}`,
      );
    return buildForm(handleSubmit, [
      buildElement("input", {
        id: "action-start",
        name: "title",
        value: title,
        dir: "auto",
        required: true,
        pattern: ".*\\S.*",
        maxlength: MAX_TITLE_LENGTH,
        "aria-label": _("New name"),
      }),
      buildElement("button", { class: "primary" }, _("Save")),
      buildButton(_("Cancel"), () => this.#closeAction(`rename-${id}`)),
    ]);
  }

  /** @param {string} id @param {string | undefined} neighborId */
  #buildDeletionPrompt(id, neighborId) {
    const deleteModel = () =>
      fetchJson("DELETE /api/models/{id}", { params: { id } }).catch((error) => {
        if (error.code !== "unknown_model") throw error; // Otherwise another tab has deleted it.
      });
    const nextFocusId = neighborId ? `delete-${neighborId}` : "text";
    return buildElement(
      "div",
      { class: "row" },
      buildButton(_("Keep it"), () => this.#closeAction(`delete-${id}`), { id: "action-start" }),
      buildButton(_("Delete for good"), () => this.#submitAction(deleteModel, nextFocusId), {
        ...SINGLE_CLICK_PROPS,
        class: "danger",
      }),
      buildNote(_("Links to it will stop working."), "error"),
    );
  }

  /** @param {string} id @param {"rename" | "delete"} name */
  #openAction(id, name) {
    this.#pendingAction = { id, name };
    this.#renderPage();
    const control = document.getElementById("action-start");
    control?.focus();
    if (control instanceof HTMLInputElement) control.select();
  }

  /** @param {string} focusId */
  #closeAction(focusId) {
    this.#pendingAction = undefined;
    this.#renderPage();
    // The form is disabled during a training, and then its controls follow it.
    const target = document.querySelector(`#${focusId}:enabled`) ?? document.querySelector("#training-controls button");
    /** @type {HTMLElement | null} */ (target)?.focus();
  }

  /** @param {() => Promise<unknown>} sendRequest @param {string} focusId */
  async #submitAction(sendRequest, focusId) {
    if (this.#isSubmitting) return;
    this.#isSubmitting = true;
    try {
      await sendRequest();
      await this.#refreshModels();
      this.#closeAction(focusId);
    } catch (error) {
      if (this.#pendingAction) this.#pendingAction.error = catchApiError(error)?.message;
      this.#renderPage();
    } finally {
      this.#isSubmitting = false;
    }
  }
}
