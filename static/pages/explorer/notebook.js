// What the explorer adds in a notebook: its theme, a way back to the cell's run, and snapshots for the saved notebook.

import { createLazyImport } from "../../api/lazy-import.js";
import { buildElement, createDiv, getElement, renderChildren } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { encodeUnfilteredFragment } from "../../state/link.js";
import { applyTheme } from "../../state/preferences.js";
import { buildButton } from "../../ui/controls.js";
import { scene } from "./main.js";
import { host } from "./notebook-transport.js";

/** The page must be idle for this long before a snapshot, so that drawing one does not delay the next click. */
const SNAPSHOT_DELAY_MS = 1000;
const SNAPSHOT_PIXEL_RATIO = 1.25;

const loadExport = createLazyImport(() => import("../../export/view-picture.js"));
const page = getElement("explorer");
const statusElement = createDiv("notebook-status");
getElement("page-actions").before(statusElement);
let [snapshotTimer, theme] = [0, ""];

function renderStatus() {
  const { initialState } = host;
  const isModified = JSON.stringify(scene.state.experiment) !== JSON.stringify(initialState.experiment);
  const restoreRun = () => scene.replaceState(initialState, { gesture: "load" });
  renderChildren(
    statusElement,
    buildElement("b", {}, scene.state.experiment.model),
    "hooks" in scene.state.experiment && buildElement("span", {}, _("The baseline has no hooks and no other changes.")),
    isModified && buildButton(_("Back to the cell's run"), restoreRun, { class: "link" }),
  );
}

function followNotebookTheme() {
  if (theme !== host.getTheme()) applyTheme((theme = host.getTheme()));
}

function isIdle() {
  return page.ariaBusy === "false" && !page.querySelector("[aria-busy=true]");
}

/** Send the export of each visible view. A hidden notebook has no layout, and so keeps its last snapshot. */
async function saveSnapshot() {
  const { drawViewSlide, renderPng } = await loadExport();
  const views = [...page.querySelectorAll(".view")].filter((view) => view.getClientRects().length);
  if (!isIdle() || scene.error || !views.length || page.querySelector(".view .error-message")) return;
  const slides = views.map(drawViewSlide);
  const files = await Promise.all(
    slides.map(async ({ drawing }) => (await renderPng(drawing, SNAPSHOT_PIXEL_RATIO)).arrayBuffer()),
  );
  host.saveSnapshot(
    slides.map(({ heading, drawing }) => ({
      description: `${heading.title} (${heading.provenance})`,
      width: Math.round(drawing.width),
    })),
    files,
  );
}

function handleBusyChange() {
  if (scene.error || page.querySelector(".view:not([hidden])")) host.showFrame();
  clearTimeout(snapshotTimer);
  if (isIdle()) snapshotTimer = setTimeout(saveSnapshot, SNAPSHOT_DELAY_MS);
}

scene.addListener("change", () => {
  host.link.fragment = encodeUnfilteredFragment(scene.state);
  renderStatus();
});
new MutationObserver(handleBusyChange).observe(page, { subtree: true, attributeFilter: ["aria-busy"] });
host.onThemeChange = followNotebookTheme;
followNotebookTheme();
document.querySelector(".brand")?.removeAttribute("href"); // There is no other page.
renderStatus();
handleBusyChange();
