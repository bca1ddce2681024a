// Encodes a scene state as a URL fragment: `#v1=` and percent-encoded JSON.

/** @import { SceneState } from "./types.js" */
import { isRecord } from "../lib/collections.js";
import { _ } from "../lib/i18n.js";
import { isValidExperiment } from "./interventions.js";
import { hasUploads, omitUploads } from "./private-media.js";

const LINK_VERSION = 1;

/**
 * A random key for the JSON of each state with an upload. Its link has the key, so Back and Forward restore it.
 * @type {Map<string, string>}
 */
const privateKeys = new Map();

/** Return the fragment of a link, which has nothing of the user's picture or sound. @param {SceneState} state */
export function encodeFragment(state) {
  if (!hasUploads(state)) return encodeUnfilteredFragment(state);
  const json = JSON.stringify(state);
  const key = privateKeys.get(json) ?? crypto.getRandomValues(new Uint32Array(1))[0].toString(36);
  privateKeys.set(json, key);
  return encodeUnfilteredFragment({ ...omitUploads(state), key });
}

/** Like `encodeFragment`, for a fragment that stays in the page's memory. @param {SceneState & {key?: string}} state */
export function encodeUnfilteredFragment(state) {
  const encoded = encodeURIComponent(JSON.stringify(state));
  return `#v${LINK_VERSION}=${encoded.replaceAll("%3A", ":").replaceAll("%2C", ",")}`;
}

/** @param {string} fragment @returns {{state: SceneState} | {errorMessage: string}} */
export function decodeFragment(fragment) {
  const [, version, payload] = fragment.match(/^#v(\d+)=(.*)$/) ?? [];
  if (Number(version) > LINK_VERSION) {
    return { errorMessage: _("This link was made by a newer Streamglass than the one on this server.") };
  }
  const { experiment, selection = {}, key } = parsePayload(payload) ?? {};
  const [privateJson] = privateKeys.entries().find((entry) => entry[1] === key) ?? [];
  if (privateJson) return { state: JSON.parse(privateJson) };
  if (isValidExperiment(experiment) && isRecord(selection)) return { state: { experiment, selection } };
  return { errorMessage: _("This link is cut short or damaged. Ask for it again, and copy all of it.") };
}

/** @param {string} payload */
function parsePayload(payload) {
  try {
    return JSON.parse(decodeURIComponent(payload));
  } catch {
    return null;
  }
}
