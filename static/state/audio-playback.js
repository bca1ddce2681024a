// Plays an experiment's sound, as the model reads it. At most one interval plays at a time.

/** @import { Scene } from "./scene.js" */
import { catchApiError, ApiError } from "../api/errors.js";
import { createSignalSource } from "../lib/async.js";
import { _ } from "../lib/i18n.js";
import { fetchMediaPreview } from "./media.js";

const renewSignal = createSignalSource();
/** @type {AudioContext | undefined} */
let audioContext;

export function stopPlayback() {
  renewSignal();
}

/**
 * Play the sound of `scene` from `startSeconds` to `stopSeconds`, by default all of it. A new input stops it.
 * @param {Scene} scene @param {number} [startSeconds] @param {number} [stopSeconds]
 */
export async function playAudio(scene, startSeconds = 0, stopSeconds) {
  const signal = renewSignal();
  const { experiment } = scene.state;
  scene.addListener("change", () => scene.state.experiment.media !== experiment.media && stopPlayback(), signal);
  audioContext ??= new AudioContext();
  audioContext.resume(); // Safari allows this only before the first `await` of a click's handler.
  try {
    const data = await (await fetchMediaPreview(experiment, signal)).arrayBuffer();
    const buffer = await audioContext.decodeAudioData(data).catch(() => {
      throw new ApiError({ code: "unreadable_file", detail: _("The browser could not read this file.") });
    });
    if (signal.aborted) return;
    const source = new AudioBufferSourceNode(audioContext, { buffer });
    source.connect(audioContext.destination);
    source.start(0, startSeconds, (stopSeconds ?? buffer.duration) - startSeconds);
    signal.addEventListener("abort", () => source.stop());
  } catch (error) {
    if (!signal.aborted) scene.setNotice(catchApiError(error)?.message ?? "");
  }
}
