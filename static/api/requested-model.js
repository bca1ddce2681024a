// Finds the model of a request that a transport receives.

const MODEL_PATH_PATTERN = /^api\/models\/([^/?]+)/;

/** Return the id of the model that a request names. @param {string} path @param {RequestInit["body"]} body */
export function findRequestedModelId(path, body) {
  try {
    const [, encodedId] = path.match(MODEL_PATH_PATTERN) ?? [];
    if (encodedId) return decodeURIComponent(encodedId);
    const fields = JSON.parse(String(body));
    return String(fields.experiment?.model ?? fields.model);
  } catch {
    return ""; // The body is not an object, or the path is malformed.
  }
}
