// Status messages: connection state, download progress, errors with recovery actions, and hints.

/** @import { Child } from "../lib/dom.js" */
/** @import { ModelStore } from "../state/model-store.js" */
/** @import { Scene } from "../state/scene.js" */
import { connection } from "../api/connection.js";
import { isEmbedded } from "../lib/embedding.js";
import { _ } from "../lib/i18n.js";
import { formatMegabytes } from "../lib/number-format.js";
import { IS_STATIC_SITE } from "../lib/site.js";
import { parseHubId } from "../state/hub-store.js";
import { listInterventions, removeInterventions } from "../state/interventions.js";
import { buildButton, buildIconButton } from "../ui/controls.js";
import { buildConnectionMessage, buildMessage } from "./connection-message.js";
import { buildDownloadMessages } from "./download-messages.js";
import { buildAlternativeSuggestion } from "./input-hints.js";
import { formatDownloadsDisabledHint } from "./model-picker.js";
import { MAX_INLINE_WORD_COUNT } from "./text-input.js";

/** @param {Scene} scene @param {ModelStore} models */
function buildErrorMessage(scene, models) {
  const { error, state } = scene;
  if (!error) return null;
  const { experiment } = state;
  const model = models.findModel(experiment.model);
  const homeButton = buildButton(_("Go to the start page"), async () =>
    scene.replaceState(await models.fetchInitialState(), { gesture: "load" }),
  );
  if (error.code === "empty_text" && experiment.chat?.history?.length)
    return buildMessage("hint", _("Type your next message. The earlier turns are under Chat."));
  if (error.code === "empty_text") return buildMessage("hint", _("Type a few words, or pick one of the examples."));
  if (error.code === "unknown_word") {
    const shortMessage = _("This model does not know the word “{word}”. Those it knows are under Words.", error.params);
    return buildMessage(
      "hint",
      /** @type {string[]} */ (error.params.known).length > MAX_INLINE_WORD_COUNT ? shortMessage : error.message,
      buildAlternativeSuggestion(scene, models),
    );
  }
  if (error.code === "not_downloaded" && model) {
    if (models.downloads.entries.has(model.id)) return null;
    const missingMessage = _("{model} is not on this server yet.", { model: _(model.title) });
    if (!models.server.downloads)
      return buildMessage("error", `${missingMessage} ${formatDownloadsDisabledHint(model.id)}`, homeButton);
    const downloadLabel = _("Download it ({size})", { size: formatMegabytes(model.download_bytes ?? 0) });
    return buildMessage(
      "hint",
      missingMessage,
      buildButton(downloadLabel, () => models.downloadModel(scene, model), { class: "primary" }),
      homeButton,
    );
  }
  if (error.code === "hub_model_not_added") return buildMissingHubModelMessage(scene, models, homeButton);
  const resetInterventions = () => scene.replaceState({ ...state, experiment: removeInterventions(experiment) });
  const canReset = error.code !== "unknown_model" && listInterventions(experiment).length > 0;
  // Repeating a request cannot fix an exceeded limit or an invalid intervention.
  const canRetry = error.status !== 413 && !(error.status === 422 && canReset);
  return buildMessage(
    "error",
    error.message,
    canRetry && buildButton(_("Try again"), () => scene.retryRun()),
    canReset && buildButton(_("Undo all changes"), resetInterventions),
    (!scene.snapshot || error.code === "unknown_model") && homeButton,
  );
}

/**
 * Opening a link sends no request to the hub: only the operator's click does.
 * @param {Scene} scene @param {ModelStore} models @param {Child} homeButton
 */
function buildMissingHubModelMessage(scene, models, homeButton) {
  const id = scene.state.experiment.model;
  if (models.downloads.entries.has(id)) return null;
  const { repository, revision } = parseHubId(id);
  const model = revision ? `${repository}@${revision}` : repository;
  const otherRevisionButtons = models.summaries
    .filter(
      (other) => other.ready && other.id !== id && other.id.toLowerCase().startsWith(`${repository.toLowerCase()}@`),
    )
    .map((other) =>
      buildButton(_("Use revision {revision}", parseHubId(other.id)), () =>
        scene.updateState({ model: other.id }, {}, { gesture: "load" }),
      ),
    );
  const missingMessage = _("{model} is not on this server yet.", { model });
  if (models.canAddHubModels) {
    const downloadModel = () => models.downloadModel(scene, { id, title: repository });
    const downloadButton = buildButton(_("Download it from Hugging Face"), downloadModel, { class: "primary" });
    return buildMessage("hint", missingMessage, downloadButton, ...otherRevisionButtons, homeButton);
  }
  const reason =
    IS_STATIC_SITE || isEmbedded
      ? formatDownloadsDisabledHint(id)
      : _("Only whoever runs it can add it, with: streamglass pull {id}", { id });
  return buildMessage("error", `${missingMessage} ${reason}`, ...otherRevisionButtons, homeButton);
}

/** @param {Scene} scene @param {ModelStore} models @returns {Child[]} */
export function buildStatusMessages(scene, models) {
  const isLoadingModel = scene.isRunning && scene.snapshot?.model.id !== scene.state.experiment.model;
  const progressLabel = isLoadingModel ? _("Loading the model…") : _("Running…");
  return [
    buildConnectionMessage(),
    ...buildDownloadMessages(scene, models),
    buildErrorMessage(scene, models),
    scene.notice &&
      buildMessage(
        "hint",
        scene.notice,
        buildIconButton("close", _("Dismiss"), () => scene.setNotice("")),
      ),
    scene.isRunning &&
      connection.status === "online" &&
      !connection.loadProgress &&
      buildMessage("loading", progressLabel),
  ];
}
