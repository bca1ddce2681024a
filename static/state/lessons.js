// Loads lessons, whose format is described in docs/lesson-files.md.

import { fetchCached } from "../api/cache.js";
import { fetchJson } from "../api/client.js";
import { getPageUrl } from "../api/page-urls.js";
import { locale } from "../lib/i18n.js";

/** The slug of the draft lesson, which is stored in the browser. */
export const DRAFT_SLUG = "mine";
/** The slug of the lesson that the URL fragment contains. */
export const SHARED_SLUG = "shared";

/** `path` is appended to `lessons`. @param {string} path */
export function getLessonUrl(path) {
  return getPageUrl(`lessons${path}`);
}

/** @param {Blob | string} content @param {AbortSignal} [signal] */
export function parseLessonFile(content, signal) {
  return fetchJson("POST /api/lesson-file", { body: content, signal });
}

/**
 * Return a lesson of the course. A bundled one has its prose in the page's language, and its examples in `exampleLanguage`.
 * @param {string} slug @param {string} exampleLanguage
 */
export function loadCourseLesson(slug, exampleLanguage = locale) {
  const params = { slug, language: locale, ...(exampleLanguage !== locale && { example_language: exampleLanguage }) };
  return fetchCached("GET /api/lessons/{slug}", { params });
}

export function loadCourse() {
  return fetchCached("GET /api/lessons", { params: { language: locale } });
}

export function loadGlossary() {
  return fetchCached("GET /api/glossary", { params: { language: locale } });
}

export function loadRecording(language = locale) {
  return fetchCached("GET /api/recording", { params: { language } });
}
