// User preferences. They are stored in cookies, so that the server can render the language and theme directly.

import { ROOT_URL } from "../api/transport.js";
import { getElement } from "../lib/dom.js";

const COOKIE_MAX_AGE_SECONDS = 365 * 24 * 3600;
const rootElement = document.documentElement;
const darkStylesheet = /** @type {HTMLLinkElement} */ (getElement("dark-theme"));
/** Maps each theme to the media query of the dark style sheet. @type {Record<string, string>} */
const DARK_MEDIA_QUERIES = JSON.parse(darkStylesheet.dataset.media ?? "{}");

/** The fallback store for browsers that block cookies. @type {Map<string, string>} */
const memoryStore = new Map();

/** @typedef {"language" | "theme" | "projector" | "keys" | "tour"} PreferenceName */

/** @param {PreferenceName} name */
export function getPreference(name) {
  return memoryStore.get(name) ?? document.cookie.match(`(?:^|; )streamglass_${name}=([^;]*)`)?.[1] ?? "";
}

/**
 * Store `value`, and dispatch "preferencechange" on the document.
 * @param {PreferenceName} name @param {string} value
 */
export function setPreference(name, value) {
  memoryStore.set(name, value);
  document.cookie = `streamglass_${name}=${value}; path=${ROOT_URL.pathname}; max-age=${COOKIE_MAX_AGE_SECONDS}; samesite=lax`;
  document.dispatchEvent(new Event("preferencechange"));
}

export function isProjectorMode() {
  return rootElement.hasAttribute("data-projector");
}

/** @param {boolean} isEnabled */
export function setProjectorMode(isEnabled) {
  rootElement.toggleAttribute("data-projector", isEnabled);
  setPreference("projector", isEnabled ? "on" : "off");
  dispatchThemeChange();
}

/** @param {string} theme */
export function setTheme(theme) {
  setPreference("theme", theme);
  applyTheme(theme);
}

/** Reloading preserves the scene, because the URL fragment stores it. @param {string} code */
export function setLanguage(code) {
  setPreference("language", code);
  location.reload();
}

/** @param {string} theme */
export function applyTheme(theme) {
  darkStylesheet.media = DARK_MEDIA_QUERIES[theme] ?? DARK_MEDIA_QUERIES.auto;
  dispatchThemeChange();
}

function dispatchThemeChange() {
  document.dispatchEvent(new Event("themechange"));
}

matchMedia(DARK_MEDIA_QUERIES.auto).addEventListener("change", dispatchThemeChange);
darkStylesheet.addEventListener("load", dispatchThemeChange);
// A canvas ignores print styles, so it is repainted in the light theme for printing.
window.addEventListener("beforeprint", () => applyTheme("light"));
window.addEventListener("afterprint", () => applyTheme(getPreference("theme")));
