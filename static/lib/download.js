// Object URLs and file downloads.

const URL_LIFETIME_MS = 60_000;

/** Create an object URL that is revoked after `URL_LIFETIME_MS`. @param {Blob} blob */
export function createTemporaryUrl(blob) {
  const url = URL.createObjectURL(blob);
  setTimeout(() => URL.revokeObjectURL(url), URL_LIFETIME_MS);
  return url;
}

/** @param {string} fileName @param {Blob} blob */
export function downloadFile(fileName, blob) {
  Object.assign(document.createElement("a"), { href: createTemporaryUrl(blob), download: fileName }).click();
}

/** Keep the letters and digits of `text`, joined by hyphens. @param {string} text */
export function sanitizeFileName(text) {
  return text.replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "");
}
