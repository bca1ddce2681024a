// Synchronizes a scene with the URL fragment and the browser history, and restores it when the tab returns.

/** @import { Scene } from "../../state/scene.js" */
/** @import { SceneState } from "../../state/types.js" */
import { isEmbedded } from "../../lib/embedding.js";
import { sessionStore } from "../../lib/storage.js";
import { answerVisibility } from "../../state/answer-visibility.js";
import { decodeFragment, encodeFragment } from "../../state/link.js";
import { hasUploads } from "../../state/private-media.js";
import { REPLACE_GESTURE } from "../../state/scene.js";
import { shareTarget } from "../../state/share-target.js";

const SESSION_KEY = `explorer.${location.pathname}`;
/** After this idle time, an update with the same gesture starts a new history entry. */
const GESTURE_TIMEOUT_MS = 3000;
/** Browsers rate-limit `history.replaceState`. */
const REPLACE_THROTTLE_MS = 200;

/**
 * Restore the fragment that this tab last showed, after a reload or a navigation to the explorer with no fragment.
 * A reload needs it because the throttle may have delayed the last update of the URL.
 */
export function restoreSession() {
  const [navigationEntry] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  const isReturning = navigationEntry?.type === "reload" || (navigationEntry?.type === "navigate" && !location.hash);
  const session = isReturning && !isEmbedded && sessionStore.readJson(SESSION_KEY);
  if (!session) return;
  if (session.fragment) history.replaceState(null, "", session.fragment);
  if (session.isAnswerHidden) answerVisibility.setHidden(true);
}

/**
 * Return the state in the URL fragment. If it is absent or invalid, return the initial state and any error message.
 * @param {() => Promise<SceneState>} fetchInitialState
 */
export async function readStateFromUrl(fetchInitialState) {
  const link = location.hash ? decodeFragment(location.hash) : { errorMessage: "" };
  return "state" in link ? { ...link, errorMessage: "" } : { ...link, state: await fetchInitialState() };
}

/** @param {Scene} scene @param {() => Promise<SceneState>} fetchInitialState */
export function syncSceneWithUrl(scene, fetchInitialState) {
  let [currentFragment, gesture, lastUpdateTime, timer] = [encodeFragment(scene.state), "", 0, 0];
  const flushPendingReplace = () => {
    clearTimeout(timer);
    if (timer) history.replaceState(null, "", currentFragment);
    timer = 0;
  };

  scene.addListener("change", () => {
    const fragment = encodeFragment(scene.state);
    if (fragment === currentFragment) return;
    const isSameGesture =
      scene.gesture === gesture && gesture !== "load" && Date.now() - lastUpdateTime < GESTURE_TIMEOUT_MS;
    // A frame shares its history and its sessionStorage with the other frames of the page that embeds it.
    if (isSameGesture || isEmbedded || scene.gesture === REPLACE_GESTURE)
      timer ||= setTimeout(flushPendingReplace, REPLACE_THROTTLE_MS);
    else {
      flushPendingReplace();
      history.pushState(null, "", fragment);
    }
    [currentFragment, gesture, lastUpdateTime] = [fragment, scene.gesture ?? "", Date.now()];
  });

  // Add the commit to a hub model's id, so that the link opens the same weights.
  scene.addListener("status", () => {
    const { snapshot, state, isRunning, error } = scene;
    if (snapshot && !isRunning && !error && snapshot.run.model !== state.experiment.model)
      scene.updateState({ model: snapshot.run.model }, {}, { gesture: REPLACE_GESTURE });
  });

  shareTarget.hasUploads = () => hasUploads(scene.state);
  const hasLink = () => "state" in decodeFragment(location.hash);
  shareTarget.getFragment = () => {
    flushPendingReplace();
    // The initial scene has no fragment, and depends on the page's language.
    return hasLink() ? location.hash : currentFragment;
  };

  window.addEventListener("pagehide", () => {
    if (isEmbedded) return;
    const fragment = hasLink() ? currentFragment : "";
    sessionStore.writeJson(SESSION_KEY, { fragment, isAnswerHidden: answerVisibility.isHidden });
  });

  window.addEventListener("popstate", async () => {
    clearTimeout(timer);
    const { state, errorMessage } = await readStateFromUrl(fetchInitialState);
    [currentFragment, gesture, timer] = [encodeFragment(state), "", 0];
    scene.replaceState(state, { gesture: "load" });
    scene.setNotice(errorMessage);
  });
}
