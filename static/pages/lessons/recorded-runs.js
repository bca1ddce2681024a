// Replays recorded responses of the catalog models that the bundled lessons use, while such a model is not downloaded.
// `make recordings` writes static/recordings/, by walking those lessons with the real models.

/** @import { Child } from "../../lib/dom.js" */
import { fetchCached } from "../../api/cache.js";
import { findRequestedModelId } from "../../api/requested-model.js";
import { fetchCompressedJson, setTransport } from "../../api/transport.js";
import { isRecord } from "../../lib/collections.js";
import { _ } from "../../lib/i18n.js";
import { buildNote } from "../../ui/controls.js";

const RECORDING_URLS = new Map([
  ["vit-base", new URL("../../recordings/vit-base.bin", import.meta.url)],
  ["whisper-tiny", new URL("../../recordings/whisper-tiny.bin", import.meta.url)],
]);

/**
 * A response is a list of JSON lines. A large value is stored once, in `values`, and `{$ref: index}` replaces it.
 * @typedef {{responses: Record<string, unknown[]>, values: unknown[]}} Recording
 */

/** The recordings in use, by model id. @type {Map<string, Promise<Recording>>} */
const recordings = new Map();

/** @param {string} id @param {URL} url */
function loadRecording(id, url) {
  const recording = recordings.get(id) ?? fetchCompressedJson(url);
  recordings.set(id, recording);
  recording.catch(() => recordings.delete(id));
  return recording;
}

/** The order of a body's fields is not part of the key. @param {string} path @param {RequestInit["body"]} body */
function createRecordingKey(path, body) {
  const sortFields = (/** @type {string} */ _name, /** @type {unknown} */ value) =>
    isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  return typeof body === "string" ? `${path} ${JSON.stringify(JSON.parse(body), sortFields)}` : path;
}

/** `revision` is that of the model's listing, which the page compares with each run's. @param {Recording} recording @param {string} key @param {string} revision */
function createResponse({ responses, values }, key, revision) {
  if (!Object.hasOwn(responses, key)) {
    const detail = _(
      "This is not among the recorded runs. To try it, open the scene in the explorer, and get the model.",
    );
    return new Response(JSON.stringify({ code: "not_recorded", detail, params: {} }), { status: 422 });
  }
  const expandValue = (/** @type {string} */ name, /** @type {any} */ value) =>
    name === "revision" ? revision : value?.$ref === undefined ? value : values[value.$ref];
  return new Response(responses[key].map((line) => `${JSON.stringify(line, expandValue)}\n`).join(""));
}

/** @param {string} id */
export function hasRecording(id) {
  return RECORDING_URLS.has(id);
}

export function installRecordedRuns() {
  const sendLiveRequest = setTransport(async (path, init) => {
    const id = findRequestedModelId(path, init.body);
    const url = RECORDING_URLS.get(id);
    const model = url && (await fetchCached("GET /api/models")).find((candidate) => candidate.id === id);
    if (!url || !model || model.ready) return sendLiveRequest(path, init);
    const recording = await loadRecording(id, url);
    init.signal?.throwIfAborted();
    return createResponse(recording, createRecordingKey(path, init.body), model.revision);
  });
}

/** Return the note for a step that shows the models `ids`, unless all of them run live. @param {string[]} ids @returns {Child} */
export function buildRecordingNote(ids) {
  return (
    ids.some((id) => recordings.has(id)) &&
    buildNote(_("These are recorded runs of the real model, which is not on this server."), "recording-note")
  );
}
