// The explorer page: one scene, its views and its controls.

/** @import { View } from "../../panel/mount.js" */
/** @import { Snapshot } from "../../state/types.js" */
import { connection } from "../../api/connection.js";
import { buildConnectionMessage } from "../../components/connection-message.js";
import { buildGenerationControls } from "../../components/generation-controls.js";
import { buildInputHint } from "../../components/input-hints.js";
import { buildInterventionChips, buildInterventionMenu } from "../../components/intervention-controls.js";
import { installFileDrop } from "../../components/media-input.js";
import { buildStatusMessages } from "../../components/status-messages.js";
import { getElement, renderChildren } from "../../lib/dom.js";
import { embeddedViewId, isEmbedded } from "../../lib/embedding.js";
import { _ } from "../../lib/i18n.js";
import { mountView } from "../../panel/mount.js";
import { holdBatch, queueUpdate } from "../../panel/render-batch.js";
import { GenerationController } from "../../state/generation.js";
import { countRows } from "../../state/media.js";
import { ModelStore } from "../../state/model-store.js";
import { formatAttributionTitle } from "../../state/output-head.js";
import { Scene } from "../../state/scene.js";
import { shareTarget } from "../../state/share-target.js";
import { buildButton, buildIconButton } from "../../ui/controls.js";
import { findOpenTool, renderView } from "../../views/registry.js";
import { buildAddStepMenu } from "./add-step-menu.js";
import { readStateFromUrl, restoreSession, syncSceneWithUrl } from "./address-bar.js";
import { installClassroomItems } from "./classroom-menu.js";
import { buildExampleGuide } from "./example-guide.js";
import { installTokenStepper } from "./follow-button.js";
import { buildInputBar } from "./input-bar.js";
import { SINGLE_VIEW_ID, createSingleView } from "./single-view.js";
import { buildToolsMenu } from "./tools-menu.js";

restoreSession();
const page = getElement("explorer");
const startupController = new AbortController();
connection.addEventListener("change", () => renderChildren(getElement("status"), buildConnectionMessage()), {
  signal: startupController.signal,
});
const models = await ModelStore.fetchModels();
const { state, errorMessage } = await readStateFromUrl(() => models.fetchInitialState());
startupController.abort();

export const scene = new Scene(state, { showsStream: true });
const generator = new GenerationController(scene, renderPage);
const stepper = installTokenStepper(generator, renderPage);
if (!isEmbedded) installClassroomItems(scene, stepper.startRoute);
installFileDrop(scene);
syncSceneWithUrl(scene, () => models.fetchInitialState());

/** Whether the inspector or a tool is open below the residual stream. @param {Snapshot} snapshot */
function isPanelOpen(snapshot) {
  return Boolean(snapshot.selection.station || findOpenTool(snapshot));
}

function renderPage() {
  const { snapshot } = scene;
  page.classList.toggle("panel-open", Boolean(snapshot && !embeddedViewId && isPanelOpen(snapshot)));
  page.classList.toggle("stale", Boolean(scene.error));
  page.style.setProperty("--token-count", String(snapshot ? countRows(snapshot.run) : 0));
  page.style.setProperty(
    "--block-count",
    String(Object.values(snapshot?.run.stacks ?? {}).flatMap(({ masks }) => masks).length),
  );
  page.ariaBusy = String(scene.isRunning);
  renderChildren(
    getElement("page-actions"),
    snapshot && buildInterventionMenu(scene, snapshot),
    snapshot && !embeddedViewId && buildToolsMenu(scene, snapshot),
    snapshot && !isEmbedded && buildAddStepMenu(scene, renderPage),
  );
  renderChildren(getElement("input-bar"), buildInputBar(scene, models));
  renderChildren(getElement("generation-controls"), buildGenerationControls(generator, { hasCacheButton: true }));
  renderChildren(getElement("chips"), buildInterventionChips(scene));
  renderChildren(getElement("status"), buildStatusMessages(scene, models));
  renderChildren(
    getElement("guide"),
    stepper.buildBar() ?? buildInputHint(scene, models) ?? (!embeddedViewId && buildExampleGuide(scene)),
  );
}

/**
 * Mount `view` in the element `id`. With `onClose`, the view has a Close button.
 * @param {string} id @param {View} view @param {() => void} [onClose]
 */
function mountPanel(id, view, onClose) {
  const element = getElement(id);
  const scrollToPanel = () =>
    (element.querySelector("#inspector > header") ?? element).scrollIntoView({ block: "nearest" });
  /** @type {View} */
  const renderAndScrollPanel = async (context) => {
    const content = await view(context);
    // In the single-column layout, a view opened by a click may be off screen. Examples do not scroll, so that their
    // caption stays visible.
    const isUserInitiated = navigator.userActivation?.isActive && !["load", "suggestion"].includes(scene.gesture ?? "");
    if (content && onClose && element.hidden && isUserInitiated)
      queueUpdate(scrollToPanel, () => requestAnimationFrame(scrollToPanel));
    return content;
  };
  mountView(element, renderAndScrollPanel, scene, () => [onClose && buildIconButton("close", _("Close"), onClose)]);
}

/** The residual stream view, with the "Every head" and "Follow a token" buttons. @type {View} */
async function renderStreamPanel(context) {
  const content = await renderView("belts", context);
  const headsButton =
    !isPanelOpen(context) &&
    buildButton(_("Every head"), () => scene.updateSelection({ tool: "heads" }), {
      title: _("All the attention maps at a glance"),
    });
  return (
    content && {
      ...content,
      controls: [...(content.controls ?? []), headsButton, !isPanelOpen(context) && stepper.buildStartButton()],
    }
  );
}

/** The output view, with a button that opens logit attribution. @type {View} */
async function renderOutputPanel(context) {
  const content = await renderView("output", context);
  const attributionButton = buildButton(_("Why?"), () => scene.updateSelection({ tool: "why" }), {
    title: formatAttributionTitle(context.model),
  });
  const hasPrediction = context.model.output_head && Boolean(content?.body.length);
  return content && { ...content, controls: [...(content.controls ?? []), hasPrediction && attributionButton] };
}

/** The inspector, with a button that opens the neurons tool for an FFN, or tokenization for an embedding. @type {View} */
async function renderInspectorPanel(context) {
  const content = await renderView("inspector", context);
  const neuronsButton =
    context.selection.station?.endsWith(".ffn") &&
    buildButton(_("Neurons"), () => scene.updateSelection({ tool: "neurons" }));
  const mergesButton =
    context.selection.station?.endsWith(".embed") &&
    !context.experiment.media &&
    buildButton(_("Tokenization"), () => scene.updateSelection({ tool: "merges" }));
  return content && { ...content, controls: [neuronsButton, mergesButton, ...(content.controls ?? [])] };
}

/** The open tool. @type {View} */
async function renderToolPanel(context) {
  const tool = findOpenTool(context);
  const content = (await tool?.renderContent(context)) ?? null;
  return content && { ...content, key: tool?.id };
}

if (embeddedViewId) mountPanel(SINGLE_VIEW_ID, createSingleView(embeddedViewId));
else {
  mountPanel("residual-stream", renderStreamPanel);
  mountPanel("output", renderOutputPanel);
  mountPanel("inspector", renderInspectorPanel, () => scene.clearSelection());
  mountPanel("tool", renderToolPanel, () => scene.updateSelection({ tool: undefined }));
}

shareTarget.getViewTitles = () => {
  const toolId = (scene.snapshot && findOpenTool(scene.snapshot)?.id) ?? "";
  const elementIds = { belts: "residual-stream", output: "output", inspector: "inspector", [toolId]: "tool" };
  const panels = Object.entries(elementIds).map(([viewId, elementId]) => ({ viewId, element: getElement(elementId) }));
  return Object.fromEntries(
    panels.flatMap(({ viewId, element }) => (element.hidden ? [] : [[viewId, element.ariaLabel ?? ""]])),
  );
};

document.addEventListener("keydown", (event) => {
  if (
    event.key === "Escape" &&
    !embeddedViewId &&
    !event.defaultPrevented &&
    !document.querySelector(":popover-open, dialog[open]")
  )
    scene.clearSelection();
});

scene.addListener("status", () => {
  page.ariaBusy = "true";
  // A typed character does not wait for its run, which is debounced.
  if (scene.isRunning && scene.gesture !== "typing") holdBatch(scene.pendingRun);
  queueUpdate(page, renderPage);
});
models.addEventListener("change", renderPage);
connection.addEventListener("change", renderPage);
scene.setNotice(errorMessage);
