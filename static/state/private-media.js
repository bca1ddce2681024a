// Keeps the user's picture or sound out of links: its id, which is a fingerprint, and any text that was made from it.

/** @import { SceneState } from "./types.js" */
import { isUploadId } from "../api/uploads.js";

/** The `media` of a link whose author used a file of their own. */
export const OMITTED_MEDIA = "own-file";

/** Whether `state` refers to an uploaded file. @param {SceneState} state */
export function hasUploads({ experiment, selection }) {
  const sources = [experiment, selection.other, ...(experiment.patches ?? []).map(({ source }) => source)];
  return sources.some((source) => isUploadId(source?.media));
}

/** Return `state` with nothing that derives from an uploaded file. @param {SceneState} state @returns {SceneState} */
export function omitUploads({ experiment, selection }) {
  if (!hasUploads({ experiment, selection })) return { experiment, selection };
  const patches = experiment.patches?.filter(({ source }) => !isUploadId(source?.media));
  const publicState = {
    experiment: { ...experiment, patches: patches?.length ? patches : undefined },
    selection: { ...selection, other: isUploadId(selection.other?.media) ? undefined : selection.other },
  };
  if (isUploadId(experiment.media)) {
    Object.assign(publicState.experiment, { media: OMITTED_MEDIA, target: undefined, continuation: undefined });
    Object.assign(publicState.selection, { token: undefined, versus: undefined, row: undefined, rewrite: undefined });
  }
  return publicState;
}
