// Encodes a lesson file for a link, as base64url of zlib data. zlib's checksum detects a truncated or altered link.

import { ApiError } from "../api/errors.js";
import { _ } from "../lib/i18n.js";
import { formatInteger } from "../lib/number-format.js";

const MAX_ENCODED_CHARACTERS = 8000;

/** @param {string} source */
export async function encodeLessonSource(source) {
  const stream = new Blob([source]).stream().pipeThrough(new CompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  const encoded = base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  if (encoded.length <= MAX_ENCODED_CHARACTERS) return encoded;
  const detail = _(
    "This lesson takes {count} characters in a link, and the limit is {limit}. Split it, or save the file and add it to the course with --lessons.",
    { count: formatInteger(encoded.length), limit: formatInteger(MAX_ENCODED_CHARACTERS) },
  );
  throw new ApiError({ code: "lesson_link_too_long", detail });
}

/** Return the content of the lesson file. @param {string} encoded */
export async function decodeLessonSource(encoded) {
  try {
    // Truncation fails the checksum, and bounds the decompressed size.
    const base64 = encoded.slice(0, MAX_ENCODED_CHARACTERS).replaceAll("-", "+").replaceAll("_", "/");
    const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
    return await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).blob();
  } catch {
    const detail = _("This link is cut short or damaged. Ask for it again, and copy all of it.");
    throw new ApiError({ code: "lesson_link_damaged", detail });
  }
}
