// Records the microphone, and makes the recording a scene's input. It stays in memory.

/** @import { Scene } from "./scene.js" */
import { _ } from "../lib/i18n.js";
import { stopPlayback } from "./audio-playback.js";
import { selectMediaFile } from "./media.js";

/** A timer in a background tab fires up to a second late, and the server rejects a sound that is too long. */
const LIMIT_MARGIN_SECONDS = 2;

/** Aborting a scene's controller ends its recording. @type {WeakMap<Scene, AbortController>} */
const controllers = new WeakMap();

/** @param {Scene} scene */
export function isRecording(scene) {
  return controllers.has(scene);
}

/** @param {Scene} scene */
export function stopRecording(scene) {
  controllers.get(scene)?.abort();
}

/** Record until `signal` aborts or `seconds` have passed. @param {MediaStream} stream @param {AbortSignal} signal @param {number} seconds @returns {Promise<Blob>} */
function recordStream(stream, signal, seconds) {
  return new Promise((resolve, reject) => {
    const recorder = new MediaRecorder(stream);
    recorder.ondataavailable = ({ data }) => resolve(data); // With no time slice, this fires once, after `stop`.
    recorder.onerror = reject;
    recorder.start();
    AbortSignal.any([signal, AbortSignal.timeout(1000 * seconds)]).onabort = () => recorder.stop();
  });
}

/** A change of the model or its input, or the removal of `button`, discards the recording. @param {Scene} scene @param {number} maxSeconds The model's limit. @param {Element} button */
export async function startRecording(scene, maxSeconds, button) {
  const controller = new AbortController();
  const { signal } = controller;
  const { model, media } = scene.state.experiment;
  const isDiscarded = () =>
    scene.state.experiment.model !== model || scene.state.experiment.media !== media || !button.isConnected;
  const observer = new MutationObserver(() => isDiscarded() && controller.abort());
  const seconds = Math.max(1, maxSeconds - LIMIT_MARGIN_SECONDS);
  /** @type {MediaStream | undefined} */
  let stream;
  /** @type {Blob | undefined} */
  let recording;
  let notice = "";
  controllers.set(scene, controller);
  observer.observe(document.body, { childList: true, subtree: true });
  stopPlayback();
  scene.setNotice("");
  try {
    stream = await navigator.mediaDevices.getUserMedia({ audio: true });
    if (!signal.aborted) {
      scene.setNotice(_("Recording. Speak now, for up to {seconds} seconds.", { seconds }));
      recording = await recordStream(stream, signal, seconds);
    }
  } catch {
    notice = isSecureContext
      ? _("The microphone is missing or not allowed. Allow it in the browser, or open a file.")
      : _("A browser allows the microphone only over HTTPS or on localhost. Open a file instead.");
  }
  stream?.getTracks().forEach((track) => track.stop());
  observer.disconnect();
  controllers.delete(scene);
  scene.setNotice(notice);
  if (recording?.size && !isDiscarded()) await selectMediaFile(scene, recording);
}
