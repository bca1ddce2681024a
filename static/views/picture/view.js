// The picture view: covering patches, one block's attention or additions over the picture, and the label by block.

/** @import { Figure } from "../../charts/marks.js" */
/** @import { View, ViewContext } from "../../panel/mount.js" */
import { buildFigure } from "../../charts/figure.js";
import { createRange, resolveKey } from "../../lib/collections.js";
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { formatPercent } from "../../lib/number-format.js";
import { formatToken } from "../../lib/text-format.js";
import { answerVisibility } from "../../state/answer-visibility.js";
import { validateIndex } from "../../state/scene.js";
import { findSublayer, formatBlockLabel, formatHeadLabel, parseSublayerName } from "../../state/sublayers.js";
import { buildChoiceGroup, buildSelect } from "../../ui/controls.js";
import { buildAblationButton } from "../computation/controls.js";
import { createCoveringFigure } from "./covering.js";
import { createPictureFigure } from "../shared/picture/figure.js";
import { createLensFigure } from "./lens.js";
import { fetchPicture } from "../shared/picture/picture.js";

/** The block and the head, which is undefined for the mean of the heads. @typedef {{block: number, head?: number}} Focus */

const BRUSH_SIZES = [1, 3, 5];
const DEFAULT_BRUSH_SIZE = 3;
const OVERLAY_LABELS = { attention: _("attention weight"), self_attn: _("attention adds"), ffn: _("FFN adds") };

/** An open sublayer takes precedence over this view's own fields. @param {ViewContext} context @returns {Focus} */
function getFocus({ run, model: { config }, selection }) {
  const sublayer = findSublayer(run, selection.station);
  if (sublayer) return { block: parseSublayerName(sublayer.name).block, head: selection.head };
  return {
    block: validateIndex(selection.pictureBlock, config.encoder_blocks) ?? config.encoder_blocks - 1,
    head: validateIndex(selection.pictureHead, config.heads),
  };
}

/** @param {ViewContext} context @param {Focus} focus */
function setFocus({ scene }, { block, head }) {
  scene.updateSelection({ pictureBlock: block, pictureHead: head });
}

/** @param {ViewContext} context @param {string} overlay @param {Focus} focus @returns {Promise<[string, Figure]>} */
async function createOverlay(context, overlay, { block, head }) {
  const { run, scene, position, fetchForExperiment } = context;
  const blockLabel = formatBlockLabel(`encoder.${block}`);
  const onSelect = (/** @type {number} */ picked) =>
    scene.updateSelection({ position: picked === position ? undefined : picked, key: undefined, cell: undefined });
  const options = { name: Reflect.get(OVERLAY_LABELS, overlay), selected: position, onSelect };
  if (overlay !== "attention") {
    const values = findSublayer(run, `encoder.${block}.${overlay}`)?.write ?? [];
    const figure = await createPictureFigure(context, {
      ...options,
      values,
      color: overlay === "ffn" ? "ffn" : undefined,
    });
    return [_("How much {block} adds", { block: blockLabel }), figure];
  }
  const station = `encoder.${block}.self_attn`;
  const { heads, mean } = await fetchForExperiment("POST /api/attention", { station, position });
  const values = head === undefined ? mean : heads[head];
  const title = _("Where {token} looks: {part}", {
    token: formatToken(run.tokens.encoder[position]),
    part: head === undefined ? blockLabel : formatHeadLabel(station, head),
  });
  return [title, await createPictureFigure(context, { ...options, values, formatValue: formatPercent })];
}

/** @param {ViewContext} context @param {string} overlay @param {Focus} focus @param {number} brushSize */
function buildControls(context, overlay, focus, brushSize) {
  const { scene, run, model, selection } = context;
  const blockLabels = createRange(model.config.encoder_blocks).map((block) => formatBlockLabel(`encoder.${block}`));
  const headLabels = createRange(model.config.heads).map((head) => _("head {head}", { head }));
  const hasBlocks = !findSublayer(run, selection.station); // The inspector has these controls too.
  const hasHeads = hasBlocks && overlay === "attention";
  return [
    buildSelect(
      _("Cover size"),
      BRUSH_SIZES.map((size) => _("cover {size} × {size}", { size })),
      BRUSH_SIZES.indexOf(brushSize),
      (index) => scene.updateSelection({ brushSize: BRUSH_SIZES[index] }),
    ),
    buildChoiceGroup(_("Show"), { ...OVERLAY_LABELS, attention: _("attention") }, overlay, (selected) =>
      scene.updateSelection({ overlay: selected }),
    ),
    hasBlocks && buildSelect(_("Block"), blockLabels, focus.block, (block) => setFocus(context, { ...focus, block })),
    hasHeads &&
      buildSelect(_("Head"), [_("all heads"), ...headLabels], (focus.head ?? -1) + 1, (index) =>
        setFocus(context, { ...focus, head: index ? index - 1 : undefined }),
      ),
    hasHeads &&
      focus.head !== undefined &&
      buildAblationButton(context, `encoder.${focus.block}.self_attn`, focus.head),
  ];
}

/** @type {View} */
export async function renderPicture(context) {
  const { selection, model } = context;
  const focus = getFocus(context);
  const overlay = resolveKey(OVERLAY_LABELS, selection.overlay, "attention");
  const brushSize = BRUSH_SIZES.find((size) => size === selection.brushSize) ?? DEFAULT_BRUSH_SIZE;
  // Beside an open sublayer, there is no space for the lens.
  const showsLens = model.output_head && !answerVisibility.isHidden && !selection.station;
  const [picture, [overlayTitle, overlayFigure], lensFigure] = await Promise.all([
    fetchPicture(context),
    createOverlay(context, overlay, focus),
    showsLens && createLensFigure(context, focus.block, (block) => setFocus(context, { ...focus, block })),
  ]);
  const buildColumn = (/** @type {Figure} */ figure, title = figure.name) =>
    buildElement("div", {}, buildElement("h3", {}, title), buildFigure(figure));
  return {
    title: _("The picture"),
    caption: _(
      "The picture is cut into patches, and each patch is a token. Pick one in the first picture to cover it, or in the second to see where it looks.",
    ),
    controls: buildControls(context, overlay, focus, brushSize),
    body: [
      buildElement(
        "div",
        { class: "columns picture-columns" },
        buildColumn(createCoveringFigure(context, picture, brushSize)),
        buildColumn(overlayFigure, overlayTitle),
        lensFigure && buildColumn(lensFigure),
      ),
    ],
  };
}
