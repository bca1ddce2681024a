// The server's models: listing, downloading, and switching a scene to another model.

/** @import { ModelDetails, ModelSummary, ServerInfo, TrainedModel } from "../api/types.js" */
/** @import { DownloadTarget } from "./download-store.js" */
/** @import { Scene } from "./scene.js" */
import { clearCache, fetchCached } from "../api/cache.js";
import { fetchJson } from "../api/client.js";
import { catchApiError } from "../api/errors.js";
import { isUploadId } from "../api/uploads.js";
import { createSignalSource } from "../lib/async.js";
import { canModifyServer } from "../lib/embedding.js";
import { _ } from "../lib/i18n.js";
import { toggleChat } from "./chat.js";
import { DownloadStore } from "./download-store.js";
import { createInitialState, findOpenExample } from "./examples.js";
import { HubStore, parseHubId } from "./hub-store.js";
import { getMediaKind } from "./media.js";
import { transferInterventions } from "./interventions.js";
import { trainedModelChannel } from "./trained-models.js";

/** Dispatches "change" when `summaries`, `trainedModels`, `downloads` or `hub` changes. */
export class ModelStore extends EventTarget {
  downloads = new DownloadStore(
    () => this.#handleDownloadChange(),
    async () => {
      await this.refreshModels();
      clearCache();
    },
  );
  hub = new HubStore(() => this.dispatchEvent(new Event("change")));
  /** The details of the session's trained models. `refreshModels` fetches them. @type {TrainedModel[]} */
  trainedModels = [];
  /** The user's latest choice of a model, while it is being downloaded. @type {{scene: Scene, id: string} | undefined} */
  #pendingSelection;
  #renewSwitchSignal = createSignalSource();

  /** @param {ServerInfo} server @param {ModelSummary[]} summaries */
  constructor(server, summaries) {
    super();
    this.server = { ...server, downloads: server.downloads && canModifyServer };
    this.canRemoveHubModels = server.operator && canModifyServer;
    this.canAddHubModels = this.canRemoveHubModels && server.downloads;
    this.summaries = summaries;
  }

  static async fetchModels() {
    const [server, summaries] = await Promise.all([fetchJson("GET /api/server"), fetchJson("GET /api/models")]);
    const store = new ModelStore(server, summaries);
    trainedModelChannel.addEventListener("message", () => store.refreshModels());
    if (store.server.downloads) store.#rejoinDownloads();
    return store;
  }

  /** Fetch the models again, since another page may have trained, renamed, deleted or downloaded one. */
  async refreshModels() {
    try {
      const summaries = await fetchJson("GET /api/models");
      const hasTrainedModels = summaries.some(({ origin }) => origin === "trained");
      this.trainedModels = hasTrainedModels ? (await fetchJson("GET /api/train")).models : [];
      this.summaries = summaries;
      this.dispatchEvent(new Event("change"));
    } catch (error) {
      catchApiError(error); // The previous list remains usable.
    }
  }

  /** @param {string} id */
  findModel(id) {
    return this.summaries.find((model) => model.id === id);
  }

  /** Return the initial scene state of the model `id`. @param {string} id */
  async fetchInitialState(id = this.server.default_model) {
    const model = await fetchCached("GET /api/models/{id}", { params: { id } }).catch(
      (error) => catchApiError(error) && null,
    );
    return createInitialState(model ?? { ...this.findModel(id), id });
  }

  /**
   * Download `model`, then switch `scene` to it unless the user has chosen another model meanwhile.
   * @param {Scene} scene @param {DownloadTarget} model
   */
  downloadModel(scene, model) {
    this.#pendingSelection = { scene, id: model.id };
    this.downloads.followDownload(model);
  }

  /** If `scene` shows the model `id`, it switches to the default model. @param {Scene} scene @param {string} id */
  async removeHubModel(scene, id) {
    if (!(await this.hub.removeModel(id))) return;
    if (scene.state.experiment.model === id) await this.switchModel(scene, this.server.default_model);
    await this.refreshModels();
    clearCache();
  }

  /** @param {Scene} scene @param {string} id */
  openDownloadedModel(scene, id) {
    this.#pendingSelection = undefined;
    this.downloads.removeDownload(id);
    if (scene.state.experiment.model === id) scene.retryRun();
    else this.switchModel(scene, id);
  }

  /**
   * Switch to the model `id`, keeping user-entered text and the interventions that apply to it.
   * @param {Scene} scene @param {string} id
   */
  async switchModel(scene, id) {
    const signal = this.#renewSwitchSignal();
    this.#pendingSelection = undefined;
    /** @type {ModelDetails} */
    let model;
    try {
      model = await fetchCached("GET /api/models/{id}", { params: { id }, signal });
    } catch (error) {
      if (!signal.aborted) scene.setNotice(catchApiError(error)?.message ?? "");
      return;
    }
    const { experiment, selection } = scene.state;
    const previousModel = scene.snapshot?.model ?? { id: experiment.model };
    const hasText = experiment.text?.trim() || experiment.chat?.history?.length;
    const hasCustomText = hasText && !findOpenExample(previousModel, scene.state);
    const { chat, suspendedChat } = toggleChat(scene.state, model.has_chat_template);
    const initialState = createInitialState(model);
    const target = model.family === "encoder-decoder" ? experiment.target : undefined;
    const { tool, sampling, overSet, prompts, other, fact } = selection;
    const toolSettings = { tool, sampling, overSet, prompts };
    // To a model with another separator, or with none, the old one would be literal text.
    const oldSeparator = scene.snapshot?.model.pair_separator;
    const text = oldSeparator
      ? experiment.text?.replaceAll(oldSeparator, model.pair_separator ?? " ")
      : experiment.text;
    const input =
      hasCustomText && !model.closed_vocabulary && !getMediaKind(model)
        ? { experiment: { model: id, text, target, chat }, selection: { other, fact, suspendedChat } }
        : initialState;
    if (isUploadId(experiment.media) && getMediaKind(model) === getMediaKind(previousModel))
      Object.assign(initialState.experiment, { media: experiment.media, target: undefined });
    const { transferred, droppedLabels } = transferInterventions(experiment, model);
    scene.replaceState(
      { experiment: { ...input.experiment, ...transferred }, selection: { ...toolSettings, ...input.selection } },
      { gesture: "load" },
    );
    if (droppedLabels.length)
      scene.setNotice(
        _("Dropped, because they do not apply to {model}: {changes}.", {
          model: _(model.title),
          changes: droppedLabels,
        }),
      );
  }

  async #rejoinDownloads() {
    const ids = await fetchJson("GET /api/downloads").catch((error) => catchApiError(error) && null);
    for (const id of ids?.toReversed() ?? [])
      this.downloads.followDownload(this.findModel(id) ?? { id, title: parseHubId(id).repository });
  }

  #handleDownloadChange() {
    const selection = this.#pendingSelection;
    if (selection && this.downloads.entries.get(selection.id)?.status === "finished")
      this.openDownloadedModel(selection.scene, selection.id);
    else this.dispatchEvent(new Event("change"));
  }
}
