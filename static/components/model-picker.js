// The model picker menu.

/** @import { ModelSummary } from "../api/types.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { ModelStore } from "../state/model-store.js" */
/** @import { Scene } from "../state/scene.js" */
import { buildElement } from "../lib/dom.js";
import { isEmbedded } from "../lib/embedding.js";
import { _, formatList, locale, translateError } from "../lib/i18n.js";
import { formatCompact, formatMegabytes } from "../lib/number-format.js";
import { IS_STATIC_SITE } from "../lib/site.js";
import { parseHubId } from "../state/hub-store.js";
import { describeTrainedModel } from "../state/trained-models.js";
import { buildMenu, buildMenuItem } from "../ui/menu.js";
import { buildHubForm, buildRemovableItem } from "./hub-controls.js";

/** @param {string} id */
export function formatDownloadsDisabledHint(id) {
  if (IS_STATIC_SITE)
    return _("Large models do not run in a browser. Install Streamglass, and run: streamglass pull {id}", { id });
  if (isEmbedded) return _("An embedded page cannot download models.");
  return _(
    "Downloads are off on this server. Whoever runs it can start it with --downloads, or run: streamglass pull {id}",
    { id },
  );
}

const languageNames = new Intl.DisplayNames(locale, { type: "language" });

/** @param {string} code */
export function formatLanguageName(code) {
  return code === "mul" ? _("many languages") : languageNames.of(code);
}

/** A title that the user wrote is not a message id. @param {ModelSummary} model */
function formatModelTitle({ origin, title }) {
  return origin === "built-in" || origin === "catalogue" ? _(title) : title;
}

/** @param {unknown[]} details */
function joinDetails(...details) {
  return details.filter(Boolean).join(" · ");
}

/** Return the details beside the title, and the others, which the CSS hides for most models. @param {ModelSummary} model */
function formatModelDetails({ family, parameters, languages, licence: license, ready, download_bytes: bytes }) {
  /** @type {Record<string, string>} */
  const familyLabels = { decoder: _("decoder"), encoder: _("encoder"), "encoder-decoder": _("encoder-decoder") };
  const count = parameters && _("{count} parameters", { count: formatCompact(parameters) });
  const size = bytes && formatMegabytes(bytes);
  return {
    mainDetails: joinDetails(family && familyLabels[family], ready ? count : size && _("{size} to download", { size })),
    otherDetails: joinDetails(
      formatList(languages.map(formatLanguageName)),
      license,
      ready ? size && _("{size}, downloaded", { size }) : count,
    ),
  };
}

/** @param {ModelStore} models @param {Scene} scene @returns {Child} */
export function buildModelPicker(models, scene) {
  const currentId = scene.state.experiment.model;

  /** The page is busy from the request for the model's details, before its run starts. @param {string} id */
  function switchModel(id) {
    document.body.ariaBusy = "true";
    return models.switchModel(scene, id).finally(() => (document.body.ariaBusy = null));
  }

  /** @param {ModelSummary} model */
  function buildModelItem(model) {
    const { id, ready, problem: loadError } = model;
    const isFromHub = model.origin === "hub";
    const description = loadError
      ? translateError(loadError)
      : isFromHub
        ? _("From Hugging Face, revision {revision}.", parseHubId(id))
        : _(model.about);
    const trainedModel = models.trainedModels.find((candidate) => candidate.id === id);
    const isDisabled = Boolean(loadError) || (!ready && !models.server.downloads);
    const selectModel = () => (!ready ? models.downloadModel(scene, model) : id !== currentId && switchModel(id));
    const { mainDetails, otherDetails } = formatModelDetails(model);
    const item = buildMenuItem(
      [buildElement("span", {}, formatModelTitle(model)), " ", buildElement("small", {}, mainDetails)],
      [
        description,
        trainedModel && buildElement("small", {}, describeTrainedModel(trainedModel)),
        buildElement("small", { class: ready ? "other-details" : "other-details before-download" }, otherDetails),
      ],
      selectModel,
      {
        "aria-pressed": id === currentId,
        disabled: isDisabled,
        title: otherDetails,
      },
    );
    return isFromHub && models.canRemoveHubModels ? buildRemovableItem(models, scene, model, item) : item;
  }

  const downloadable = models.summaries.filter((model) => !model.ready && !model.problem);
  const unloadable = models.summaries.filter((model) => model.problem);
  const items = [
    ...models.summaries.filter((model) => model.ready && !model.problem).map(buildModelItem),
    downloadable.length > 0 &&
      buildElement("h3", {}, models.server.downloads ? _("One click downloads these") : _("Not on this server")),
    downloadable.length > 0 &&
      !models.server.downloads &&
      buildElement("p", { class: "note" }, formatDownloadsDisabledHint("NAME")),
    ...downloadable.map(buildModelItem),
    unloadable.length > 0 && buildElement("h3", {}, _("Could not be loaded")),
    ...unloadable.map(buildModelItem),
  ];
  const currentModel = models.findModel(currentId) ?? (!currentId.includes("/") && scene.snapshot?.model);
  const title = currentModel ? formatModelTitle(currentModel) : parseHubId(currentId).repository;
  const content = [
    buildElement("div", { class: "model-list" }, items),
    models.canAddHubModels
      ? buildHubForm(models, scene)
      : models.hub.errorMessage && buildElement("p", { class: "note error", role: "alert" }, models.hub.errorMessage),
  ];
  // A hub model's owner would leave no space for its name.
  const shortTitle = currentId.includes("/") ? title.split("/").at(-1) : title;
  return buildMenu(buildElement("span", { class: "truncated" }, shortTitle), content, {
    "aria-label": _("Model: {model}", { model: title }),
    onclick: () => models.refreshModels(),
  });
}
