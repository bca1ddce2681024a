// The Classroom and display menus in the header of every page, and their single-key shortcuts.

/** @import { Child } from "../lib/dom.js" */
import "../api/global-api.js";
import { createLazyImport } from "../api/lazy-import.js";
import { resolveKey } from "../lib/collections.js";
import { buildElement, getElement, renderChildren } from "../lib/dom.js";
import { isEmbedded } from "../lib/embedding.js";
import { _, locale } from "../lib/i18n.js";
import { toggleMaximized } from "../panel/maximize.js";
import { answerVisibility } from "../state/answer-visibility.js";
import { lmsSession } from "../state/lms-session.js";
import {
  getPreference,
  isProjectorMode,
  setLanguage,
  setPreference,
  setProjectorMode,
  setTheme,
} from "../state/preferences.js";
import { buildChoiceGroup, buildNote, buildSwitch } from "../ui/controls.js";
import { suppressDoubleClicks } from "../ui/double-click.js";
import { isShortcutEvent } from "../ui/keyboard.js";
import { buildMenu, buildMenuItem } from "../ui/menu.js";
import { buildFullPageLink, enterEmbeddedMode } from "./embedded-header.js";
import { installLmsWarning } from "./lms-warning.js";

const loadShareDialog = createLazyImport(() => import("./share-dialog.js"));
const container = getElement("header-menus");
/** Maps each language code to its native name. @type {Record<string, string>} */
const LANGUAGE_NAMES = JSON.parse(container.dataset.languages ?? "{}");
const hasOutput = Boolean(document.querySelector("#explorer, #lesson"));

/** @type {Child[]} */
const pageItems = [];

/** Append page-specific `items` to the Classroom menu. @param {Child[]} items */
export function addClassroomItems(...items) {
  pageItems.push(...items);
  renderMenus();
}

function areShortcutsEnabled() {
  return !isEmbedded && getPreference("keys") !== "off";
}

function buildClassroomMenu() {
  return buildMenu(_("Classroom"), [
    buildMenuItem(_("Share"), _("A link, a QR code or an iframe for what is on screen"), async () => {
      const { openShareDialog } = await loadShareDialog();
      await openShareDialog();
    }),
    ...pageItems,
    buildSwitch(_("Projector mode"), isProjectorMode(), setProjectorMode),
    buildNote(_("Large type, strong contrast and thick lines. Key: P")),
    hasOutput &&
      buildSwitch(_("Hide the answer"), answerVisibility.isHidden, (isHidden) => answerVisibility.setHidden(isHidden)),
    hasOutput && buildNote(_("Let the class guess before the model does. Key: H")),
    buildSwitch(_("One-key shortcuts"), areShortcutsEnabled(), (isEnabled) =>
      setPreference("keys", isEnabled ? "on" : "off"),
    ),
    buildNote(_("P, H, and F to fill the screen with the view that you point at.")),
  ]);
}

function buildDisplayMenu() {
  const themes = { auto: _("Automatic"), light: _("Light"), dark: _("Dark") };
  const languages = Object.entries(LANGUAGE_NAMES).map(([code, name]) =>
    buildMenuItem(name, "", () => setLanguage(code), { lang: code, "aria-pressed": code === locale }),
  );
  const code = locale.toUpperCase();
  const name = _("Language ({code}) and theme", { code });
  const items = [
    buildElement("h3", {}, _("Language")),
    ...languages,
    buildElement("h3", {}, _("Theme")),
    buildChoiceGroup(_("Theme"), themes, resolveKey(themes, getPreference("theme"), "auto"), setTheme),
  ];
  return buildMenu([buildElement("i", { "data-icon": "contrast" }), code], items, { "aria-label": name, title: name });
}

function renderMenus() {
  renderChildren(container, isEmbedded ? buildFullPageLink() : [buildClassroomMenu(), buildDisplayMenu()]);
}

/** Return the hovered view, or else the focused view, or else the first visible view. */
function findActiveView() {
  const views = [":hover", ":focus-within", ":not([hidden])"].map((pseudoClass) =>
    document.querySelector(`.view${pseudoClass}:has(.view-actions)`),
  );
  return views.find(Boolean) ?? null;
}

/** @type {Record<string, () => void>} */
const SHORTCUTS = {
  p: () => setProjectorMode(!isProjectorMode()),
  h: () => answerVisibility.setHidden(hasOutput && !answerVisibility.isHidden),
  f: () => toggleMaximized(findActiveView()),
};

document.addEventListener("keydown", (event) => {
  const textInputSelector = "textarea, select, input:not([type=radio], [type=range], [type=checkbox])";
  if (areShortcutsEnabled() && !event.repeat && isShortcutEvent(event, textInputSelector))
    SHORTCUTS[event.key?.toLowerCase()]?.();
});
document.addEventListener("preferencechange", renderMenus);
answerVisibility.addEventListener("change", renderMenus);
if (isEmbedded) enterEmbeddedMode();
if (lmsSession) installLmsWarning(lmsSession);
suppressDoubleClicks(); // Every page loads this module.
renderMenus();
