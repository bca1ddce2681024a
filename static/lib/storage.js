// localStorage and sessionStorage. If storage is blocked or full, a value lasts as long as the page.

import { parseJson } from "./collections.js";
import { SITE_PATH } from "./site.js";

/** Static sites share an origin, as on GitHub Pages, so each has its own keys. */
const KEY_PREFIX = `streamglass${SITE_PATH ?? ""}.`;

class FallbackStorage {
  /** The values that could not be persisted. @type {Map<string, string>} */
  #memoryStore = new Map();
  #storageName;

  /** @param {"localStorage" | "sessionStorage"} storageName */
  constructor(storageName) {
    this.#storageName = storageName;
  }

  /** Return the stored string, or an empty one. @param {string} key */
  readText(key) {
    try {
      return this.#memoryStore.get(key) ?? window[this.#storageName].getItem(KEY_PREFIX + key) ?? "";
    } catch {
      return "";
    }
  }

  /** Return whether `text` was persisted. @param {string} key @param {string} text */
  writeText(key, text) {
    try {
      window[this.#storageName].setItem(KEY_PREFIX + key, text);
      this.#memoryStore.delete(key);
    } catch {
      this.#memoryStore.set(key, text);
    }
    return this.isPersisted(key);
  }

  /** Return the stored JSON value, or null if it is absent or invalid. @param {string} key @returns {any} */
  readJson(key) {
    return parseJson(this.readText(key)) ?? null;
  }

  /** Return whether `value` was persisted. @param {string} key @param {unknown} value */
  writeJson(key, value) {
    return this.writeText(key, JSON.stringify(value));
  }

  /** @param {string} key */
  isPersisted(key) {
    return !this.#memoryStore.has(key);
  }
}

export const localStore = new FallbackStorage("localStorage");
export const sessionStore = new FallbackStorage("sessionStorage");
