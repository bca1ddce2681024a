// The view registry. The explorer, the Tools menu and lessons find views only through this module.

/** @import { Endpoint, ModelDetails } from "../api/types.js" */
/** @import { View, ViewContext } from "../panel/mount.js" */
/** @import { Snapshot } from "../state/types.js" */
import { createLazyImport } from "../api/lazy-import.js";
import { _ } from "../lib/i18n.js";
import { applyAnswerVisibility } from "../panel/answer-guard.js";
import { describeTextOnlyTool, getMediaKind } from "../state/media.js";
import { formatAttributionTitle, hasLabels } from "../state/output-head.js";
import { renderAllHeads } from "./all-heads.js";
import { renderOutput } from "./output.js";
import { renderResidualStream } from "./residual-stream/view.js";

/**
 * How a lesson's `figures` setting calls an endpoint. `input` selects what is added to the request body: the experiment
 * (default), only its model id, that and the pairs of the figure's `prompts`, or nothing.
 * @typedef {{isJob?: boolean, input?: "experiment" | "model" | "pairs" | "none"}} EndpointOptions
 */

/**
 * @typedef {object} ViewEntry
 * @property {string} id Stored in links and lesson files, so it must not change.
 * @property {View} renderContent
 * @property {{group: keyof typeof MENU_GROUPS, title: string, description: string,
 *   formatTitle?: (model: ModelDetails) => string}} [menu] Makes the view a tool: it is listed in the Tools menu, and
 *   `selection.tool` opens it. `formatTitle` replaces `title` in that menu.
 * @property {(snapshot: Snapshot) => boolean} [appliesTo] The models that support the view. Default: all.
 * @property {"logits" | "vocabulary"} [reads] It needs an output head, or one that predicts tokens. For a model
 *   without that, the view says why it does not apply.
 * @property {boolean} [needsText] It runs texts of its own. For a model that reads a picture or sound, it says so.
 * @property {boolean} [revealsAnswer] It shows the model's prediction, so "Hide the answer" replaces it with a
 *   placeholder.
 * @property {boolean} [isStandalone] It does not read the scene's text, so lessons and exports omit the text.
 * @property {boolean} [selectsSublayer] It can select a sublayer or head, so a lesson step adds an inspector on demand.
 * @property {boolean} [isDense] A lesson step that shows only this view enlarges its figures less.
 * @property {Partial<Record<Endpoint, EndpointOptions>>} [endpoints] The view's endpoints that need options.
 */

/** The question that each group of the Tools menu answers, in menu order. */
export const MENU_GROUPS = {
  computation: _("What happens inside?"),
  words: _("Which words matter?"),
  parts: _("Which parts matter?"),
  connections: _("How are they connected?"),
  whatIf: _("What if?"),
  prediction: _("How does it predict?"),
  model: _("How is the model built?"),
};

/** @param {Snapshot} snapshot */
function hasDecoder({ outputStack }) {
  return outputStack === "decoder";
}

/**
 * Defer the download of a view's code until its first render.
 * @param {() => Promise<View>} importView @returns {View}
 */
function createLazyView(importView) {
  const loadView = createLazyImport(importView);
  return async (context) => (await loadView())(context);
}

const COMPUTATION_PREFETCH_DELAY_MS = 500;
const importComputation = () => import("./computation/view.js");
/** The prefetched view replaces the lazy one, which would first wait for a health check. */
let renderComputation = createLazyView(async () => (await importComputation()).renderComputation);
/** @type {number | undefined} */
let prefetchTimer;
let hasRenderedComputation = false;

/** @param {ViewContext} context */
async function prefetchComputation(context) {
  // `renderComputation` repeats a failed import, and reports its error.
  const viewModule = await importComputation().catch(() => null);
  if (!viewModule) return;
  renderComputation = viewModule.renderComputation;
  if (!hasRenderedComputation) await viewModule.warmUpComputation(context);
}

/**
 * Render the selected stage. With none, prepare the view after the first picture, so that a block opens at once.
 * @type {View}
 */
function renderInspector(context) {
  if (context.selection.station) {
    hasRenderedComputation = true;
    return renderComputation(context);
  }
  prefetchTimer ??= setTimeout(prefetchComputation, COMPUTATION_PREFETCH_DELAY_MS, context);
  return null;
}

/** Tools are in menu order. @type {ViewEntry[]} */
const VIEW_ENTRIES = [
  { id: "belts", renderContent: renderResidualStream, selectsSublayer: true },
  {
    id: "output",
    renderContent: renderOutput,
    revealsAnswer: true,
    endpoints: { "POST /api/generate": { isJob: true } },
  },
  { id: "inspector", renderContent: renderInspector },
  { id: "tool", renderContent: (context) => findOpenTool(context)?.renderContent(context) ?? null },
  {
    id: "training",
    renderContent: createLazyView(async () => (await import("./training/view.js")).renderTraining),
    isStandalone: true,
    isDense: true,
  },
  {
    id: "picture",
    renderContent: createLazyView(async () => (await import("./picture/view.js")).renderPicture),
    menu: {
      group: "computation",
      title: _("The picture"),
      description: _("Cover patches, and see where the model looks"),
    },
    appliesTo: ({ model }) => model.config.media?.kind === "image",
  },
  {
    id: "speech",
    renderContent: createLazyView(async () => (await import("./speech/view.js")).renderSpeech),
    menu: {
      group: "computation",
      title: _("Words against time"),
      description: _("Which part of the sound each word comes from"),
    },
    appliesTo: ({ model }) => model.config.media?.kind === "audio",
    revealsAnswer: true,
    endpoints: { "POST /api/alignment": { isJob: true } },
  },
  {
    id: "heads",
    renderContent: renderAllHeads,
    menu: { group: "computation", title: _("Every head"), description: _("All the attention maps at a glance") },
    selectsSublayer: true,
  },
  {
    id: "journey",
    renderContent: createLazyView(async () => (await import("./stream-history.js")).renderStreamHistory),
    menu: {
      group: "computation",
      title: _("One token's journey"),
      description: _("Its residual stream after every sublayer"),
    },
    selectsSublayer: true,
  },
  {
    id: "merges",
    renderContent: createLazyView(async () => (await import("./merges/view.js")).renderMerges),
    menu: { group: "computation", title: _("Tokenization"), description: _("The BPE merges, one at a time") },
    needsText: true,
  },
  {
    id: "cache",
    renderContent: createLazyView(async () => (await import("./kv-cache/view.js")).renderKvCache),
    menu: { group: "prediction", title: _("KV cache"), description: _("One new row for each generated token") },
    appliesTo: hasDecoder,
  },
  {
    id: "leak",
    renderContent: createLazyView(async () => (await import("./leak-test.js")).renderLeakTest),
    menu: { group: "prediction", title: _("The leak test"), description: _("Can a token see the future?") },
    appliesTo: hasDecoder,
    revealsAnswer: true,
  },
  {
    id: "loss",
    renderContent: createLazyView(async () => (await import("./loss.js")).renderLoss),
    menu: {
      group: "prediction",
      title: _("Loss"),
      description: _("How well each next token was predicted"),
    },
    appliesTo: hasDecoder,
    revealsAnswer: true,
  },
  {
    id: "sampling",
    renderContent: createLazyView(async () => (await import("./sampling.js")).renderSampling),
    menu: {
      group: "prediction",
      title: _("Sampling"),
      description: _("Temperature, top-k and top-p"),
    },
    appliesTo: hasDecoder,
    revealsAnswer: true,
    isDense: true,
  },
  {
    id: "diagram",
    renderContent: createLazyView(async () => (await import("./computation/parameters.js")).renderParameters),
    menu: { group: "model", title: _("Parameters by part"), description: _("Shapes and parameter counts") },
    selectsSublayer: true,
    isDense: true,
  },
  {
    id: "positions",
    renderContent: createLazyView(async () => (await import("./position-encodings/view.js")).renderPositionEncodings),
    menu: {
      group: "model",
      title: _("The position lab"),
      description: _("Sinusoids, learned rows, ALiBi and RoPE"),
    },
    isStandalone: true,
    isDense: true,
    endpoints: { "POST /api/positions": { input: "none" } },
  },
  {
    id: "cost",
    renderContent: createLazyView(async () => (await import("./cost-calculator.js")).renderCostCalculator),
    menu: {
      group: "model",
      title: _("Size and cost"),
      description: _("Parameters, operations and days of training"),
    },
    isStandalone: true,
    endpoints: { "POST /api/cost": { input: "model" }, "POST /api/parameters": { input: "model" } },
  },
  {
    id: "why",
    renderContent: createLazyView(async () => (await import("./analysis/logit-attribution.js")).renderLogitAttribution),
    menu: {
      group: "parts",
      title: _("Why this token?"),
      formatTitle: formatAttributionTitle,
      description: _("What each head and FFN adds to its logit"),
    },
    reads: "logits",
    revealsAnswer: true,
  },
  {
    id: "sweep",
    renderContent: createLazyView(async () => (await import("./analysis/ablation-sweep.js")).renderAblationSweep),
    menu: {
      group: "parts",
      title: _("Try every head"),
      description: _("Switch each off in turn, and see which matter"),
    },
    reads: "logits",
    revealsAnswer: true,
    endpoints: { "POST /api/sweep": { isJob: true } },
  },
  {
    id: "patch",
    renderContent: createLazyView(
      async () => (await import("./analysis/activation-patching.js")).renderActivationPatching,
    ),
    menu: {
      group: "connections",
      title: _("Compare and patch"),
      description: _("Copy a piece of one text's run into another's"),
    },
    revealsAnswer: true,
    endpoints: { "POST /api/patching": { isJob: true } },
  },
  {
    id: "circuit",
    renderContent: createLazyView(async () => (await import("./circuit/view.js")).renderCircuit),
    menu: {
      group: "connections",
      title: _("Find the circuit"),
      description: _("Which heads and FFNs pass the answer along"),
    },
    needsText: true,
    selectsSublayer: true,
    isDense: true,
    endpoints: {
      "POST /api/circuit": { isJob: true, input: "pairs" },
      "POST /api/circuit/edge": { isJob: true, input: "pairs" },
    },
  },
  {
    id: "finder",
    renderContent: createLazyView(async () => (await import("./analysis/head-patterns.js")).renderHeadPatterns),
    menu: { group: "parts", title: _("Find heads"), description: _("Induction heads, and other known kinds") },
    needsText: true,
    selectsSublayer: true,
    isDense: true,
    endpoints: { "POST /api/heads": { isJob: true } },
  },
  {
    id: "neurons",
    renderContent: createLazyView(async () => (await import("./analysis/neurons.js")).renderNeurons),
    menu: {
      group: "parts",
      title: _("Neurons"),
      description: _("What fires here, and what a neuron or head responds to"),
    },
    endpoints: { "POST /api/passages": { isJob: true, input: "model" } },
  },
  {
    id: "lens",
    renderContent: createLazyView(async () => (await import("./analysis/logit-lens.js")).renderLogitLens),
    menu: {
      group: "computation",
      title: _("Logit lens"),
      description: _("How the answer forms, sublayer by sublayer"),
    },
    reads: "logits",
    revealsAnswer: true,
    endpoints: { "POST /api/lens/grid": { isJob: true } },
  },
  {
    id: "neighbours",
    renderContent: createLazyView(
      async () => (await import("./analysis/embedding-neighbors.js")).renderEmbeddingNeighbors,
    ),
    menu: { group: "model", title: _("Similar tokens"), description: _("A token's neighbours among the embeddings") },
    needsText: true,
    isDense: true,
    endpoints: { "POST /api/neighbours": { input: "model" } },
  },
  {
    id: "edit",
    renderContent: createLazyView(async () => (await import("./analysis/fact-editing.js")).renderFactEditing),
    menu: { group: "whatIf", title: _("Edit a fact"), description: _("Change one FFN, and see what else changes") },
    reads: "vocabulary",
    needsText: true,
    revealsAnswer: true,
    endpoints: { "POST /api/edit": { isJob: true } },
  },
  {
    id: "steer",
    renderContent: createLazyView(async () => (await import("./analysis/steering.js")).renderSteering),
    menu: { group: "whatIf", title: _("Steering"), description: _("Push the text in a direction that you choose") },
    needsText: true,
    reads: "logits",
    revealsAnswer: true,
  },
  {
    id: "base",
    renderContent: createLazyView(async () => (await import("./base-model.js")).renderBaseModel),
    menu: {
      group: "whatIf",
      title: _("Base model and assistant"),
      description: _("What each writes after the same words"),
    },
    appliesTo: ({ model }) => model.has_chat_template,
    revealsAnswer: true,
  },
  {
    id: "saliency",
    renderContent: createLazyView(async () => (await import("./analysis/saliency.js")).renderSaliency),
    menu: { group: "words", title: _("Saliency"), description: _("The effect of each word on a prediction") },
    reads: "logits",
    revealsAnswer: true,
    endpoints: { "POST /api/saliency": { isJob: true } },
  },
];

/** Return a view that says why `entry` does not apply if the model lacks the output that it reads. @param {ViewEntry} entry @returns {View} */
function requireOutput({ id, menu, reads, renderContent }) {
  return (context) => {
    const caption = !context.model.output_head
      ? _("This tool studies a prediction, and this model has no output head to make one.")
      : reads === "vocabulary" &&
        hasLabels(context.model) &&
        _("This tool needs a model that predicts tokens, and this one predicts labels.");
    return caption ? { title: menu?.title ?? id, caption, body: [] } : renderContent(context);
  };
}

/** Return a view that says why `entry` does not apply if the model reads media. @param {ViewEntry} entry @param {View} renderEntry @returns {View} */
function requireText({ id, menu }, renderEntry) {
  return (context) =>
    getMediaKind(context.model)
      ? { title: menu?.title ?? id, caption: describeTextOnlyTool(), body: [] }
      : renderEntry(context);
}

/**
 * Wrap `entry.renderContent` with the behavior that the entry's fields specify.
 * @param {ViewEntry} entry @returns {ViewEntry}
 */
function applyEntryOptions(entry) {
  const renderOutputEntry = entry.reads ? requireOutput(entry) : entry.renderContent;
  const renderEntry = entry.needsText ? requireText(entry, renderOutputEntry) : renderOutputEntry;
  const renderContent = entry.revealsAnswer ? applyAnswerVisibility(renderEntry) : renderEntry;
  if (!entry.isStandalone) return { ...entry, renderContent };
  return {
    ...entry,
    renderContent: async (context) => {
      const content = await renderContent(context);
      return content && { ...content, isStandalone: true };
    },
  };
}

const VIEWS = VIEW_ENTRIES.map(applyEntryOptions);

/** @param {string} id */
export function findView(id) {
  return VIEWS.find((entry) => entry.id === id);
}

/**
 * Render the view `id`, or a notice if it is unknown or does not apply to the model.
 * @param {string} id @param {ViewContext} context
 */
export function renderView(id, context) {
  const entry = findView(id);
  if (entry && (entry.appliesTo?.(context) ?? true)) return entry.renderContent(context);
  return { title: id, caption: _("There is no such view for this model."), body: [] };
}

/** Return the tools that apply to the model of `snapshot`. @param {Snapshot} snapshot */
export function listTools(snapshot) {
  return VIEWS.filter((entry) => entry.menu && (entry.appliesTo?.(snapshot) ?? true));
}

/** @param {Snapshot} snapshot */
export function findOpenTool(snapshot) {
  return listTools(snapshot).find(({ id }) => id === snapshot.selection.tool);
}

/** @param {Endpoint} endpoint @returns {EndpointOptions} */
export function getEndpointOptions(endpoint) {
  return VIEWS.find(({ endpoints }) => endpoints?.[endpoint])?.endpoints?.[endpoint] ?? {};
}
