// The leak test: replace the end of the text, and measure the change of the predictions at earlier positions.

/** @import { ResponseBody } from "../api/types.js" */
/** @import { Bar } from "../charts/bars.js" */
/** @import { View, ViewContext } from "../panel/mount.js" */
import { catchApiError } from "../api/errors.js";
import { drawBars } from "../charts/bars.js";
import { buildFigure } from "../charts/figure.js";
import { buildElement } from "../lib/dom.js";
import { _, ngettext } from "../lib/i18n.js";
import { formatPrecise } from "../lib/number-format.js";
import { formatToken, quoteToken } from "../lib/text-format.js";
import { findExampleRewrite } from "../state/examples.js";
import { createMaskUpdate } from "../state/interventions.js";
import { buildButton, buildNote } from "../ui/controls.js";
import { createDraftProps, discardDrafts } from "../ui/drafts.js";
import { buildEmptyTargetHint } from "./shared/target-hint.js";

/** @typedef {ResponseBody<"POST /api/leak">} LeakReport */

/**
 * The mask settings that each scene has run. With `selection.unfilled`, the table shows results only for these.
 * @type {WeakMap<object, Set<string>>}
 */
const visitedSettings = new WeakMap();

/** @param {ViewContext} context @param {string} rewrite */
function buildRewriteForm({ scene }, rewrite) {
  const handleSubmit = (/** @type {any} */ event) => {
    event.preventDefault();
    discardDrafts(["rewrite"]);
    scene.updateSelection({ rewrite: event.target.elements.rewrite.value || undefined });
  };
  const input = buildElement("input", {
    type: "text",
    ...createDraftProps("rewrite", rewrite),
    "aria-label": _("The text with another ending"),
    dir: "auto",
    spellcheck: "false",
  });
  return buildElement(
    "form",
    { class: "row", onsubmit: handleSubmit },
    _("Another ending:"),
    input,
    buildElement("button", {}, _("Compare")),
  );
}

/** @param {ViewContext} context @param {NonNullable<LeakReport["table"]>} settings */
function buildSettingsTable({ run, scene, selection }, settings) {
  const visited = visitedSettings.get(scene) ?? new Set();
  visitedSettings.set(scene, visited.add(run.stacks.decoder.masks.join()));
  const rows = settings.map(({ masks, largest: maxChange }) => {
    const maskedBlocks = masks.flatMap((mask, block) => (mask === "causal" ? [block] : []));
    const name = [_("neither"), _("block {block} only", { block: maskedBlocks[0] }), _("both")][maskedBlocks.length];
    const applyMasks = () =>
      scene.updateState(
        createMaskUpdate(
          scene.state.experiment,
          masks.map((mask, block) => [`decoder.${block}`, mask]),
        ),
      );
    const isCurrent = masks.join() === run.stacks.decoder.masks.join();
    return buildElement(
      "tr",
      { "aria-current": isCurrent },
      buildElement("th", { scope: "row" }, buildButton(name, applyMasks, { class: "link" })),
      buildElement("td", {}, selection.unfilled && !visited.has(masks.join()) ? "?" : formatPrecise(maxChange)),
    );
  });
  const headerRow = buildElement(
    "tr",
    {},
    buildElement("th", { scope: "col" }, _("blocks with a mask")),
    buildElement("th", { scope: "col" }, _("largest change")),
  );
  return buildElement(
    "table",
    { "aria-label": _("All four settings") },
    buildElement("thead", {}, headerRow),
    buildElement("tbody", {}, rows),
  );
}

/** @param {LeakReport} result */
function buildChangeFigure({ tokens, changes, table: settings }) {
  /** @type {Bar[]} */
  const bars = changes.map((change, index) => {
    const tooltip = _("The prediction after {token} moves by up to {change}", {
      token: quoteToken(tokens[index]),
      change: formatPrecise(change),
    });
    return {
      id: `row ${index}`,
      label: formatToken(tokens[index]),
      value: change,
      valueLabel: formatPrecise(change),
      tooltip,
      color: "danger",
    };
  });
  const limit = settings ? Math.max(...settings.map(({ largest: maxChange }) => maxChange)) : undefined;
  return buildFigure({
    name: _("Earlier rows"),
    fill: true,
    legend: [{ label: _("largest change of a probability"), color: "danger" }],
    drawFigure: (availableSize) => drawBars(bars, availableSize, limit),
    getTable: () => ({ columns: [_("token"), _("largest change")], rows: bars.map((bar) => [bar.label, bar.value]) }),
  });
}

/** @type {View} */
export async function renderLeakTest(context) {
  const { model, experiment, selection, fetchForExperiment } = context;
  const rewrite = selection.rewrite ?? findExampleRewrite(model, experiment);
  const title = _("The leak test");
  const caption = _("If the masks work, changing the end of the text cannot move any prediction made before it.");
  const targetHint = buildEmptyTargetHint(context);
  if (targetHint) return { title, caption, body: [targetHint] };
  /** @type {LeakReport} */
  let result;
  try {
    result = await fetchForExperiment("POST /api/leak", { rewrite });
  } catch (error) {
    return {
      title,
      caption,
      controls: [buildRewriteForm(context, String(rewrite ?? ""))],
      body: [buildNote(catchApiError(error)?.message, "error")],
    };
  }
  const { shared: sharedTokenCount, largest: maxChange, table: settings } = result;
  const summary = maxChange
    ? buildNote(
        _("The future leaks: an earlier probability moved by {change}.", { change: formatPrecise(maxChange) }),
        "error",
      )
    : buildNote(
        ngettext(
          "No leak: the first row moved by exactly 0.",
          "No leak: the first {count} rows moved by exactly 0.",
          sharedTokenCount,
        ),
        "success",
      );
  const hint = buildNote(
    _("Flip a block's mask switch above the residual stream, and watch these rows."),
    "screen-only",
  );
  const leftColumn = buildElement("div", {}, summary, settings ? buildSettingsTable(context, settings) : hint);
  const columns = buildElement(
    "div",
    { class: "columns" },
    leftColumn,
    buildElement("div", {}, buildChangeFigure(result)),
  );
  const noSharedPrefixNote = buildNote(
    _("The two texts differ from the first token. Keep the start, and change only the end."),
    "error",
  );
  return {
    title,
    caption,
    controls: [buildRewriteForm(context, result.rewrite)],
    body: [sharedTokenCount ? columns : noSharedPrefixNote],
  };
}
