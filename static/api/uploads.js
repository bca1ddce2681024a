// The user's pictures and sounds. They stay in this page's memory, so that it can upload one again after an eviction.

const MAX_FILE_COUNT = 16;
const UPLOAD_ID_PATTERN = /^[0-9a-f]{64}$/;

/** By id, oldest first. @type {Map<string, Blob>} */
const files = new Map();

/** Whether the `media` value `name` is an upload's id, and not a sample's name. @param {unknown} name */
export function isUploadId(name) {
  return typeof name === "string" && UPLOAD_ID_PATTERN.test(name);
}

/** @param {string} id @param {Blob} file */
export function retainUpload(id, file) {
  files.delete(id);
  files.set(id, file);
  if (files.size > MAX_FILE_COUNT) files.delete([...files.keys()][0]);
}

/** @param {string} id */
export function findUpload(id) {
  return files.get(id);
}

/** The form has a fixed filename, because the server has no use for the user's. @param {Blob} file */
export function createUploadForm(file) {
  const form = new FormData();
  form.set("file", file, "upload");
  return form;
}
