// A view is a function from a snapshot to content. `mountView` keeps an element synchronized with a view.

/** @import { ExperimentEndpoint, ExperimentFields, ResponseBody } from "../api/types.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { Scene } from "../state/scene.js" */
/** @import { Snapshot } from "../state/types.js" */
/** @import { ViewContent } from "./view-layout.js" */
import { fetchCached } from "../api/cache.js";
import { catchApiError } from "../api/errors.js";
import { modelRevisions } from "../api/revisions.js";
import { createSignalSource } from "../lib/async.js";
import { buildElement, renderChildren } from "../lib/dom.js";
import { _ } from "../lib/i18n.js";
import { answerVisibility } from "../state/answer-visibility.js";
import { formatInput, listInterventions } from "../state/interventions.js";
import { buildButton } from "../ui/controls.js";
import { restoreView } from "./maximize.js";
import { holdBatch, queueUpdate } from "./render-batch.js";
import { buildViewLayout } from "./view-layout.js";

const MAX_PROVENANCE_CHARACTERS = 160;
/** A view is dimmed after it has been busy for this long. A delayed CSS transition would repaint it on every render. */
const SLOW_RENDER_MS = 350;

/**
 * `fetchForExperiment` sends a cached request with the body `{experiment, ...fields}`. The next render aborts `signal`
 * and these requests. With `isWarmUp`, the content is never displayed, and the view must send no request.
 * @typedef {Snapshot & {scene: Scene, signal: AbortSignal, rerenderView: () => void,
 *   fetchForExperiment: ExperimentFetcher, isWarmUp?: boolean}} ViewContext
 */

/**
 * @typedef {<E extends ExperimentEndpoint>(endpoint: E,
 *   fields?: ExperimentFields<E>) => Promise<ResponseBody<E>>} ExperimentFetcher
 */

/**
 * A view that returns null is hidden.
 * @typedef {(context: ViewContext) => ViewContent | null | Promise<ViewContent | null>} View
 */

/**
 * Render `view` in `element` until the returned function is called. `buildActions` adds header buttons, such as Close.
 * @param {HTMLElement} element @param {View} view @param {Scene} scene @param {() => Child[]} [buildActions]
 */
export function mountView(element, view, scene, buildActions = () => []) {
  const renewSignal = createSignalSource();
  const mountController = new AbortController();
  let slowTimer = 0;
  element.classList.add("view");

  /** @param {boolean} isBusy */
  function setBusy(isBusy) {
    element.setAttribute("aria-busy", String(isBusy));
    if (isBusy) slowTimer ||= setTimeout(() => element.toggleAttribute("data-slow", true), SLOW_RENDER_MS);
    else {
      clearTimeout(slowTimer);
      slowTimer = 0;
      element.removeAttribute("data-slow");
    }
  }

  function rerenderView() {
    if (scene.snapshot) holdBatch(renderSnapshot(scene.snapshot));
  }

  /** @param {Snapshot} snapshot */
  async function renderSnapshot(snapshot) {
    const signal = renewSignal();
    const { experiment } = snapshot;
    setBusy(true);
    /** @type {ViewContent | null} */
    let content;
    try {
      content = await view({
        ...snapshot,
        scene,
        signal,
        rerenderView,
        fetchForExperiment: (endpoint, fields) =>
          fetchCached(endpoint, { body: /** @type {any} */ ({ experiment, ...fields }), signal }),
      });
    } catch (error) {
      content = {
        title: "",
        caption: "",
        body: [
          buildElement("p", { class: "error-message", role: "alert" }, catchApiError(error)?.message),
          buildElement("div", { class: "row" }, buildButton(_("Try again"), rerenderView)),
        ],
      };
    }
    if (!signal.aborted) queueUpdate(element, () => applyContent(content, snapshot, signal));
  }

  /**
   * A newer render may have aborted `signal` while `content` was queued. `content` is still newer than the DOM.
   * @param {ViewContent | null} content @param {Snapshot} snapshot @param {AbortSignal} signal
   */
  function applyContent(content, snapshot, signal) {
    if (mountController.signal.aborted) return;
    if (!signal.aborted) setBusy(false);
    if (modelRevisions.isOutdated(snapshot.run)) return; // `content` may combine responses of two revisions.
    element.toggleAttribute("hidden", !content);
    if (!content && element.matches(".maximized")) restoreView();
    if (content) element.setAttribute("aria-label", content.title);
    renderChildren(
      element,
      content
        ? buildViewLayout(
            content,
            buildActions(),
            content.isStandalone ? [] : describeProvenance(snapshot, content.inputLabel),
          )
        : [],
    );
  }

  scene.addListener("snapshot", rerenderView, mountController.signal);
  modelRevisions.addEventListener("change", () => scene.refreshOutdatedRun(), { signal: mountController.signal });
  answerVisibility.addEventListener("change", rerenderView, { signal: mountController.signal });
  rerenderView();
  return () => {
    mountController.abort();
    renewSignal();
    setBusy(false);
    renderChildren(element);
  };
}

/**
 * Return the model, text and interventions of `snapshot`, for the footer of an export.
 * @param {Snapshot} snapshot @param {string} [inputLabel] Replaces the text.
 */
function describeProvenance({ model, experiment, run }, inputLabel = formatInput(experiment)) {
  const characters = [...inputLabel];
  const text =
    characters.slice(0, MAX_PROVENANCE_CHARACTERS).join("") +
    (characters.length > MAX_PROVENANCE_CHARACTERS ? "…" : "");
  return [_(model.title), text, ...listInterventions(experiment, run.family).map(({ label }) => label)];
}
