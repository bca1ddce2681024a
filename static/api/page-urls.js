// The URLs of pages and lesson files. On a static site each names a file, because an LMS serves no directory index.

import { locale } from "../lib/i18n.js";
import { IS_STATIC_SITE } from "../lib/site.js";
import { ROOT_URL } from "./transport.js";

/** `path` is relative to `ROOT_URL` as on a server, with any query and fragment: `lessons/belt#2`. */
export function getPageUrl(path = "") {
  const url = new URL(path, ROOT_URL);
  if (IS_STATIC_SITE)
    url.pathname = url.pathname.endsWith(".md")
      ? url.pathname.replace(/[^/]+$/, (filename) => `${filename.slice(0, -".md".length)}/${locale}/${filename}`)
      : url.pathname.replace(/\/?$/, "/index.html");
  return url.href;
}
