// Token generation. Each step appends one token id to the experiment's `continuation`.

/** @import { SamplingSettings, Token } from "../api/types.js" */
/** @import { Scene, UpdateOptions } from "./scene.js" */
/** @import { SceneSelection, Snapshot } from "./types.js" */
import { streamJob } from "../api/client.js";
import { catchApiError } from "../api/errors.js";
import { createSignalSource, sleep } from "../lib/async.js";

/** The minimum time between tokens during playback. */
const PLAYBACK_INTERVAL_MS = 450;

/**
 * Return the sampling fields of `selection` as API request fields. `sampling.greedy` disables them.
 * @param {SceneSelection} selection @returns {SamplingSettings}
 */
export function getSamplingSettings({ sampling }) {
  const { temperature, top_k: topK, top_p: topP, seed } = sampling?.greedy ? {} : (sampling ?? {});
  return { temperature, top_k: topK, top_p: topP, seed };
}

/**
 * Return why no further token can be generated, or null.
 * @param {Snapshot} snapshot @returns {"no-decoder" | "end-token" | "max-tokens" | null}
 */
export function getStopReason({ run, model, experiment, outputStack }) {
  if (outputStack !== "decoder") return "no-decoder";
  if (model.end_tokens.includes(experiment.continuation?.at(-1) ?? -1)) return "end-token";
  return run.tokens.decoder.length >= model.max_tokens ? "max-tokens" : null;
}

/**
 * Return the number of generated tokens at or before `position`. It is negative before the last input token.
 * @param {Snapshot} snapshot @param {number} position
 */
export function countGeneratedThrough({ run, experiment, outputStack }, position) {
  return outputStack === "decoder"
    ? position + 1 - run.tokens.decoder.length + (experiment.continuation?.length ?? 0)
    : -1;
}

/** @param {Scene} scene @param {number[]} ids @param {UpdateOptions} [options] */
export function setContinuation(scene, ids, options) {
  const selectionUpdate = scene.snapshot?.stack === "decoder" ? { position: undefined, key: undefined } : {};
  scene.updateState({ continuation: ids.length ? ids : undefined }, selectionUpdate, options);
}

/** Generates and removes tokens. Each step reads the current state, so interventions apply during playback. */
export class GenerationController {
  isPlaying = false;
  #renewSignal = createSignalSource();
  #stepQueue = Promise.resolve(false);

  /** `onChange` is called when `isPlaying` changes. @param {Scene} scene @param {() => void} onChange */
  constructor(scene, onChange) {
    this.scene = scene;
    this.onChange = onChange;
  }

  /** Steps are queued, so each call generates exactly one token. */
  generateNextToken() {
    if (this.isPlaying) this.pausePlayback();
    this.#stepQueue = this.#stepQueue.then(() => this.#generateToken());
    return this.#stepQueue;
  }

  removeLastToken() {
    this.pausePlayback();
    setContinuation(this.scene, this.scene.state.experiment.continuation?.slice(0, -1) ?? []);
  }

  async startPlayback() {
    const signal = this.#renewSignal();
    this.isPlaying = true;
    this.onChange();
    const pauseOnEdit = () => ["typing", "load"].includes(this.scene.gesture ?? "") && this.pausePlayback();
    this.scene.addListener("change", pauseOnEdit, signal);
    while (!signal.aborted) {
      const [canContinue] = await Promise.all([this.#generateToken(signal, "play"), sleep(PLAYBACK_INTERVAL_MS)]);
      if (!canContinue && !signal.aborted) this.pausePlayback();
    }
  }

  pausePlayback() {
    this.#renewSignal();
    this.isPlaying = false;
    this.onChange();
  }

  /**
   * Generate one token, and return whether playback can continue.
   * @param {AbortSignal} [signal] @param {string} [gesture]
   */
  async #generateToken(signal, gesture) {
    const { scene } = this;
    while (scene.isRunning) await scene.pendingRun;
    if (!scene.snapshot || scene.error || getStopReason(scene.snapshot)) return false;
    const { experiment, selection } = scene.state;
    try {
      const body = { experiment, max_tokens: 1, ...getSamplingSettings(selection) };
      const { tokens } = await streamJob("POST /api/generate", { body, signal });
      const isStale = JSON.stringify(experiment) !== JSON.stringify(scene.state.experiment);
      if (!isStale && !signal?.aborted)
        setContinuation(scene, [...(experiment.continuation ?? []), tokens[0].id], { gesture });
      return true;
    } catch (error) {
      scene.setNotice(catchApiError(error)?.message ?? "");
      return false;
    }
  }
}

/**
 * Return a function that truncates the continuation at `position` and appends `token`. Return undefined if `position`
 * precedes the last input token or follows an end token, or if the result would exceed `model.max_tokens`.
 * @param {Snapshot & {scene: Scene}} context @param {number} position @param {Token} token
 */
export function createContinueAction(context, position, token) {
  const { scene, experiment, model } = context;
  const retainedCount = countGeneratedThrough(context, position);
  const retainedIds = (experiment.continuation ?? []).slice(0, retainedCount);
  const hasEnded = retainedIds.some((id) => model.end_tokens.includes(id));
  if (retainedCount < 0 || hasEnded || position + 2 > model.max_tokens) return undefined;
  return () => setContinuation(scene, [...retainedIds, token.id]);
}
