// Whether the page is embedded in another one: with `?embed`, or with `?embed=VIEW` for one view of the explorer.

export const EMBED_PARAMETER = "embed";

/** The id of the only view, "" for the whole page, or null. A page with no URL of its own sets `<html data-embed>`. */
export const embeddedViewId =
  document.documentElement.dataset.embed ?? new URLSearchParams(location.search).get(EMBED_PARAMETER);

export const isEmbedded = embeddedViewId !== null;

/** A framing page can disguise this one's buttons (clickjacking), so they must not train, download or delete. */
export const canModifyServer = !isEmbedded && window.self === window.top;
