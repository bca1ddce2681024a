// Adding and removing models of the Hugging Face hub, which only the operator may do.

import { fetchJson } from "../api/client.js";
import { catchApiError } from "../api/errors.js";
import { createSignalSource } from "../lib/async.js";

/** Split `owner/name@revision`. A commit is abbreviated as in Git. @param {string} id */
export function parseHubId(id) {
  const [repository, revision = ""] = id.split("@");
  return { repository, revision: /^[0-9a-f]{40}$/.test(revision) ? revision.slice(0, 7) : revision };
}

export class HubStore {
  isLookingUp = false;
  /** The error of the last lookup or removal. */
  errorMessage = "";
  /** The model whose removal awaits confirmation. */
  pendingRemovalId = "";
  #onChange;
  #renewSignal = createSignalSource();

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
  }

  /** Return the model of `name`, or null if it is rejected or a later lookup supersedes this one. @param {string} name */
  async lookUpModel(name) {
    const signal = this.#renewSignal();
    this.updateState({ isLookingUp: true });
    try {
      const model = await fetchJson("POST /api/hub/lookup", { body: { name }, signal });
      this.updateState({ isLookingUp: false });
      return model;
    } catch (error) {
      const errorMessage = catchApiError(error)?.message;
      if (!signal.aborted) this.updateState({ isLookingUp: false, errorMessage });
      return null;
    }
  }

  /** Return whether the model is gone. @param {string} id */
  async removeModel(id) {
    this.updateState({});
    const error = await fetchJson("DELETE /api/models/{id}", { params: { id } }).catch(catchApiError);
    const isRemoved = !error || error.code === "hub_model_not_added"; // Another tab may have removed it.
    if (!isRemoved) this.updateState({ errorMessage: error.message });
    return isRemoved;
  }

  /**
   * Apply `changes`, and by default clear the error and the pending removal.
   * @param {Partial<Pick<HubStore, "isLookingUp" | "errorMessage" | "pendingRemovalId">>} changes
   */
  updateState(changes) {
    Object.assign(this, { errorMessage: "", pendingRemovalId: "" }, changes);
    this.#onChange();
  }
}
