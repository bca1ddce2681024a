// Decodes the quantized attention patterns of the API.

/** @import { Thumbnails } from "../api/types.js" */
/** @import { Figure } from "./marks.js" */
import { createRange } from "../lib/collections.js";
import { _ } from "../lib/i18n.js";
import { ATTENTION_SCALE } from "./scales.js";

const MASKED_BYTE = 255;

/** @returns {Figure["legend"]} */
export function createThumbnailLegend() {
  return [
    { label: _("attention weight"), scale: ATTENTION_SCALE },
    { label: _("masked"), color: "masked" },
  ];
}

/** Return weights of shape [heads, rows, columns], with null for masked cells. @param {Thumbnails} thumbnails */
export function decodeThumbnails({ heads, rows, columns, data }) {
  const bytes = atob(data);
  const decodeWeight = (/** @type {number} */ index) =>
    bytes.charCodeAt(index) === MASKED_BYTE ? null : bytes.charCodeAt(index) / (MASKED_BYTE - 1);
  const decodeMap = (/** @type {number} */ head) =>
    createRange(rows).map((row) =>
      createRange(columns).map((column) => decodeWeight((head * rows + row) * columns + column)),
    );
  return createRange(heads).map(decodeMap);
}
