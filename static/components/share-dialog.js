// The Share dialog: the page's link, QR code and iframe, at a URL that other devices can reach.

/** @import { ResponseBody } from "../api/types.js" */
/** @import { Child } from "../lib/dom.js" */
import { fetchJson } from "../api/client.js";
import { catchApiError } from "../api/errors.js";
import { ROOT_URL } from "../api/transport.js";
import { buildElement, getElement } from "../lib/dom.js";
import { EMBED_PARAMETER } from "../lib/embedding.js";
import { _ } from "../lib/i18n.js";
import { appendEncodedLesson } from "../state/lesson-link.js";
import { SHARED_SLUG, getLessonUrl } from "../state/lessons.js";
import { shareTarget } from "../state/share-target.js";
import { encodeLessonSource } from "../state/shared-lesson.js";
import { buildButton, buildChoiceGroup, buildNote, buildSelect } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";

/** Phones cannot scan a projected QR code with more modules per side than this. */
const MAX_SCANNABLE_MODULES = 85;
const PAGE_FRAME_HEIGHT = 680;
const VIEW_FRAME_HEIGHT = 520;

/** @typedef {ResponseBody<"POST /api/share">} ShareResponse */

/**
 * Build a button that copies the text of the field `fieldId`, and its status.
 * It uses `execCommand`, because `navigator.clipboard` is unavailable over plain HTTP.
 * @param {string} name @param {string} fieldId @param {string} text
 */
function buildCopyControls(name, fieldId, text) {
  const copyText = () => {
    /** @type {HTMLInputElement} */ (getElement(fieldId)).select();
    getElement("copy-status").textContent = document.execCommand("copy")
      ? _("Copied.")
      : _("The link is selected. Copy it from there.");
  };
  return [
    buildButton(name, copyText, { class: "primary" }),
    buildElement("span", { id: "copy-status", role: "status", foreign: true, key: text }),
  ];
}

/** @returns {Child[]} */
function buildHostingInstructions() {
  return [
    buildNote(_("Only this computer can open this link."), "hint"),
    buildElement(
      "p",
      {},
      _("To let a class in, connect to the same network as their devices, and start Streamglass like this:"),
    ),
    buildElement("code", {}, "streamglass serve --host 0.0.0.0"),
    buildElement("p", {}, _("Then share from the operator's address, which that command prints.")),
    buildElement("p", {}, _("In a container or behind a proxy, also give the address that they should use:")),
    buildElement("code", {}, "--public-url https://glass.example.org"),
  ];
}

/** @param {ShareResponse} response @returns {Child[]} */
function buildQrCode({ roots, qr, qr_modules: moduleCount }) {
  if (!roots.length) return buildHostingInstructions();
  if (!qr) return [buildNote(_("This link is too long for a QR code. Copy it instead, or shorten the text."), "hint")];
  return [
    buildElement("img", { class: "qr-code", src: qr, alt: _("QR code of the link") }),
    moduleCount > MAX_SCANNABLE_MODULES &&
      buildNote(_("This code is dense, so phones must come close. A shorter text gives a simpler one."), "hint"),
  ];
}

/** @param {ShareResponse} response @returns {Child[]} */
function buildLinkContent(response) {
  const { link } = response;
  const props = { id: "share-link", type: "text", readonly: true, value: link, "aria-label": _("Link") };
  return [
    buildElement("div", { class: "share-content" }, buildQrCode(response)),
    buildElement(
      "div",
      { class: "row" },
      buildElement("input", props),
      buildCopyControls(_("Copy the link"), props.id, link),
    ),
  ];
}

/** Return the HTML that embeds `link`, or only its view `viewId`. @param {string} link @param {string} viewId */
function formatIframe(link, viewId) {
  const url = Object.assign(new URL(link), { search: viewId ? `${EMBED_PARAMETER}=${viewId}` : EMBED_PARAMETER });
  const { body } = document.implementation.createHTMLDocument(); // An inert document does not load the frame.
  const iframe = body.appendChild(document.createElement("iframe"));
  const attributes = {
    src: url.href,
    title: viewId ? `${shareTarget.getViewTitles()[viewId]} · Streamglass` : shareTarget.getTitle(),
    width: "100%",
    height: viewId ? VIEW_FRAME_HEIGHT : PAGE_FRAME_HEIGHT,
    style: "border: 0",
    loading: "lazy",
  };
  for (const [name, value] of Object.entries(attributes)) iframe.setAttribute(name, String(value));
  return body.getHTML();
}

/** @param {ShareResponse} response @param {string} viewId @param {(viewId: string) => void} onSelect @returns {Child[]} */
function buildEmbedContent({ link, roots }, viewId, onSelect) {
  const titles = { "": _("The whole scene"), ...shareTarget.getViewTitles() };
  const viewIds = Object.keys(titles);
  const html = formatIframe(link, viewId);
  const props = { id: "embed-code", readonly: true, rows: 6, value: html, "aria-label": "HTML" };
  return [
    buildElement(
      "p",
      {},
      _("Paste this into the HTML of your course page. If that page uses HTTPS, Streamglass must too."),
    ),
    !roots.length && buildNote(_("Only this computer can open this link."), "hint"),
    buildElement("textarea", props),
    buildElement(
      "div",
      { class: "row" },
      viewIds.length > 1 &&
        buildSelect(_("What to embed"), Object.values(titles), viewIds.indexOf(viewId), (index) =>
          onSelect(viewIds[index]),
        ),
      buildCopyControls(_("Copy the HTML"), props.id, html),
    ),
  ];
}

/** Return the link relative to `ROOT_URL`. Only this browser has the draft lesson, so its link contains the file. */
async function getSharePath() {
  const [fragment, draftSource] = [shareTarget.getFragment(), shareTarget.getDraftSource()];
  const url = draftSource
    ? getLessonUrl(`/${SHARED_SLUG}`) + appendEncodedLesson(fragment, await encodeLessonSource(draftSource))
    : location.href.split("#")[0] + fragment;
  return url.slice(ROOT_URL.href.length);
}

export async function openShareDialog() {
  const setContent = openDialog(_("Share"));
  const isEmbeddable = Boolean(document.querySelector("#explorer, #lesson") || shareTarget.getDraftSource());
  const options = { tab: "link", viewId: "", rootIndex: 0 };

  /** @param {ShareResponse} response @param {Partial<typeof options>} changes */
  function renderContent(response, changes = {}) {
    const { tab, viewId, rootIndex } = Object.assign(options, changes);
    const tabs = { link: _("Link"), embed: _("Embed") };
    const hosts = Object.fromEntries(response.roots.map((rootUrl, index) => [index, new URL(rootUrl).host]));
    setContent(
      isEmbeddable && buildChoiceGroup(_("Share"), tabs, tab, (name) => renderContent(response, { tab: name }), "tabs"),
      shareTarget.hasUploads() &&
        buildNote(_("A link cannot carry your picture or sound. Whoever opens it gets a sample instead."), "hint"),
      ...(tab === "link"
        ? buildLinkContent(response)
        : buildEmbedContent(response, viewId, (id) => renderContent(response, { viewId: id }))),
      response.roots.length > 1 &&
        buildElement(
          "div",
          { class: "row" },
          buildNote(_("If it does not open, try another address:")),
          buildChoiceGroup(_("Address"), hosts, String(rootIndex), (index) => showLink(Number(index))),
        ),
    );
  }

  /** @param {number} rootIndex */
  async function showLink(rootIndex) {
    try {
      const body = { root: ROOT_URL.href, path: await getSharePath(), choice: rootIndex };
      renderContent(await fetchJson("POST /api/share", { body }), { rootIndex });
    } catch (error) {
      setContent(buildNote(catchApiError(error)?.message, "error"));
    }
  }
  await showLink(0);
}
