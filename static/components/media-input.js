// The input of a model that reads a picture or sound: a bundled sample, or a file that is opened, dropped or pasted.

/** @import { ModelDetails } from "../api/types.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { Scene } from "../state/scene.js" */
import { buildElement } from "../lib/dom.js";
import { getMediaKind, selectMedia, selectMediaFile } from "../state/media.js";
import { buildMediaChooser } from "../ui/media-chooser.js";
import { buildAudioControls } from "./audio-controls.js";

/** By kind of media, the controls after the chooser. @type {Record<string, (scene: Scene, model: ModelDetails) => Child[]>} */
const MEDIA_CONTROLS = { audio: buildAudioControls };

/** @param {Scene} scene @param {ModelDetails} model @returns {Child} */
export function buildMediaInput(scene, model) {
  const chooser = buildMediaChooser(
    model,
    scene.state.experiment.media,
    (name) => selectMedia(scene, name),
    (file) => selectMediaFile(scene, file),
  );
  const controls = MEDIA_CONTROLS[getMediaKind(model) ?? ""]?.(scene, model);
  return buildElement("div", { class: "media-input" }, chooser, controls);
}

/** Accept a file that is dropped or pasted anywhere on the page, while the model reads media. @param {Scene} scene */
export function installFileDrop(scene) {
  /** @param {Event} event @param {DataTransfer | null} transfer */
  function handleTransfer(event, transfer) {
    if (!getMediaKind(scene.snapshot?.model) || !transfer?.types.includes("Files")) return;
    event.preventDefault();
    if (event.type !== "dragover" && transfer.files[0]) selectMediaFile(scene, transfer.files[0]);
  }
  document.addEventListener("dragover", (event) => handleTransfer(event, event.dataTransfer));
  document.addEventListener("drop", (event) => handleTransfer(event, event.dataTransfer));
  document.addEventListener("paste", (event) => handleTransfer(event, event.clipboardData));
}
