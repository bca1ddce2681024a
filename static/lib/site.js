// Whether this page belongs to a static site, which `streamglass build` writes.

/** The URL path of the static site's root. It is undefined on a page from a server. */
export const SITE_PATH = document.documentElement.dataset.sitePath;
export const IS_STATIC_SITE = SITE_PATH !== undefined;
