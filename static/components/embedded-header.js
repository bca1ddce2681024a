// The header and the links of an embedded page.

import { EMBED_PARAMETER, embeddedViewId } from "../lib/embedding.js";
import { buildElement } from "../lib/dom.js";
import { _ } from "../lib/i18n.js";
import { shareTarget } from "../state/share-target.js";

function getFullPageUrl() {
  const url = new URL(shareTarget.getFragment(), location.href);
  url.searchParams.delete(EMBED_PARAMETER);
  return url.href;
}

/** The link's URL follows the scene, so it is updated just before each use. */
export function buildFullPageLink() {
  if ("noFullPage" in document.documentElement.dataset) return null;
  const updateUrl = (/** @type {any} */ event) => (event.currentTarget.href = getFullPageUrl());
  const handlers = { onfocus: updateUrl, onpointerdown: updateUrl, onclick: updateUrl };
  const props = { class: "full-page-link", href: getFullPageUrl(), target: "_blank", ...handlers };
  return buildElement("a", props, _("Open the full page"));
}

/** Other pages refuse to be framed, so they open in a new tab. A fragment adds nothing to the host page's history. */
function handleLinkClick(/** @type {MouseEvent} */ event) {
  const link = event.target instanceof Element && event.target.closest("a");
  if (!link || event.defaultPrevented || link.download || link.target) return;
  if (link.getAttribute("href")?.startsWith("#")) {
    event.preventDefault();
    location.replace(link.href);
  } else link.target = "_blank";
}

export function enterEmbeddedMode() {
  document.documentElement.dataset.embed = embeddedViewId ?? "";
  document.addEventListener("click", handleLinkClick);
}
