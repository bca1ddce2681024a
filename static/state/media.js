// The picture or sound of an experiment, and the geometry of the positions that a model makes of it.

/** @import { Experiment, ModelDetails, PositionLayout, RunResponse, StackName } from "../api/types.js" */
/** @import { Scene } from "./scene.js" */
import { fetchCached } from "../api/cache.js";
import { fetchJson } from "../api/client.js";
import { ApiError, catchApiError } from "../api/errors.js";
import { createUploadForm, isUploadId, retainUpload } from "../api/uploads.js";
import { _ } from "../lib/i18n.js";

/** The frames of a spectrogram that a speech model reads as one position. */
export const FRAMES_PER_POSITION = 2;

/** @type {WeakMap<object, Blob>} */
const previewBlobs = new WeakMap();
/** The file of each scene's latest pending upload. @type {WeakMap<Scene, Blob>} */
const pendingFiles = new WeakMap();

/** Return "image" or "audio", or undefined for a model that reads text. @param {Partial<ModelDetails>} [model] */
export function getMediaKind(model) {
  return model?.config?.media?.kind;
}

export function describeTextOnlyTool() {
  return _("This tool needs a model that reads text, and this one reads a picture or sound.");
}

/** Return undefined unless the model reads sound. The server sends every field. @param {ModelDetails} model */
export function getAudioSettings({ config: { media } }) {
  return media?.kind === "audio" ? /** @type {Required<Extract<typeof media, {kind?: "audio"}>>} */ (media) : undefined;
}

/** Return undefined if `stack` reads tokens. @param {RunResponse} run @param {StackName} stack @returns {PositionLayout | undefined} */
export function getLayout(run, stack) {
  return run.layouts[stack];
}

/** Return the number of rows of the residual stream figure. @param {RunResponse} run */
export function countRows({ tokens, layouts }) {
  return Object.keys(tokens).flatMap((stack) => /** @type {unknown[]} */ (layouts[stack]?.row_starts ?? tokens[stack]))
    .length;
}

/** Return a sample's title, or a fixed label for an upload. @param {string} name @param {Partial<ModelDetails>} [model] */
export function formatMediaName(name, model) {
  if (isUploadId(name)) return _("Your file");
  const sample = model?.samples?.find((candidate) => candidate.name === name);
  return sample ? _(sample.title) : name;
}

/** Return the picture or sound as the model reads it. @param {Pick<Experiment, "model" | "media">} experiment @param {AbortSignal} [signal] */
export async function fetchMediaPreview({ model, media }, signal) {
  const preview = await fetchCached("POST /api/preview", { body: { model, media: media ?? "" }, signal });
  if (!previewBlobs.has(preview)) {
    const bytes = Uint8Array.from(atob(preview.data), (character) => character.charCodeAt(0));
    previewBlobs.set(preview, new Blob([bytes], { type: preview.content_type }));
  }
  return /** @type {Blob} */ (previewBlobs.get(preview));
}

/**
 * Upload `file` and return its id. A file over `maxBytes` is rejected without a request.
 * @param {Blob} file @param {number | null} [maxBytes]
 */
async function uploadMedia(file, maxBytes) {
  if (maxBytes && file.size > maxBytes) {
    const params = { limit: Math.floor(maxBytes / 1e6) };
    const detail = `The file exceeds the limit of ${params.limit} MB. Use a smaller one.`;
    throw new ApiError({ code: "media_too_large", detail, params });
  }
  // A copy stays readable if the file changes or moves. The client would take a read error for a network failure.
  const content = await file.arrayBuffer().catch(() => {
    throw new ApiError({ code: "unreadable_file", detail: _("The browser could not read this file.") });
  });
  const copy = new Blob([content]);
  const { id } = await fetchJson("POST /api/media", { body: createUploadForm(copy) });
  retainUpload(id, copy);
  return id;
}

/** Replace the input of `scene`, and remove the decoder's text, which belongs to the old one. @param {Scene} scene @param {string} media */
export function selectMedia(scene, media) {
  pendingFiles.delete(scene);
  scene.updateState({ media, target: undefined, continuation: undefined }, {}, { gesture: "load" });
}

/**
 * Upload `file`, and make it the input of `scene`. If it is rejected, the scene keeps its input and gets a notice.
 * @param {Scene} scene @param {Blob} file @param {(id: string) => void} onUpload Replaces that action.
 */
export async function selectMediaFile(scene, file, onUpload = (id) => selectMedia(scene, id)) {
  const { model } = scene.state.experiment;
  const isCurrent = () => pendingFiles.get(scene) === file && scene.state.experiment.model === model;
  pendingFiles.set(scene, file);
  scene.setNotice(_("Reading the file…"));
  try {
    const media = await uploadMedia(file, scene.snapshot?.model.max_media_bytes);
    await fetchMediaPreview({ model, media }); // This decodes the file, which the upload does not.
    if (isCurrent()) onUpload(media);
  } catch (error) {
    if (isCurrent()) scene.setNotice(catchApiError(error)?.message ?? "");
  }
}
