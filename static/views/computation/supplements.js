// The values of `selection.focus` that replace the flow with another kind of content.

/** @import { SourceTopic, StackName } from "../../api/types.js" */
/** @import { ViewContext } from "../../panel/mount.js" */
/** @import { Tab } from "../../panel/tabs.js" */
import { buildFigure } from "../../charts/figure.js";
import { _ } from "../../lib/i18n.js";
import { getLayout } from "../../state/media.js";
import { findSublayer, parseSublayerName } from "../../state/sublayers.js";
import { createHeadGridFigure } from "../shared/head-grid.js";
import { createPositionFigure } from "../shared/position-figure.js";
import { createSourceTab } from "../shared/source-code.js";
import { buildAttentionLines } from "./attention-lines.js";

/** @param {ViewContext} context @param {string} station @param {StackName} keyStack It reads media. */
async function buildAttentionOverlay(context, station, keyStack) {
  const { scene, selection, stack, position, fetchForExperiment } = context;
  const { heads } = await fetchForExperiment("POST /api/attention", { station, position });
  const selectQuery = (/** @type {number} */ picked) => scene.updateSelection({ position: picked });
  const figure = await createPositionFigure(context, {
    stack: keyStack,
    values: heads[selection.head ?? 0],
    name: _("attention weight"),
    ...(keyStack === stack && { selected: position, onSelect: selectQuery }),
  });
  return [buildFigure(figure)];
}

/** @param {ViewContext} context @param {string} stageName @returns {Record<string, Tab>} */
export function listSupplements(context, stageName) {
  const sublayer = findSublayer(context.run, stageName);
  const topic = stageName.endsWith(".out") ? "output" : parseSublayerName(stageName).kind;
  const code = createSourceTab(context, /** @type {SourceTopic} */ (topic));
  if (!sublayer?.thumbnails) return { code };
  const { head } = context.selection;
  const keyStack = sublayer.kind === "cross_attn" ? "encoder" : context.stack;
  const overlay = {
    name: _("Attention over the input"),
    caption: _("Where the selected token looks: a stronger colour means more."),
    buildBody: () => buildAttentionOverlay(context, stageName, keyStack),
  };
  return {
    lines: getLayout(context.run, keyStack)
      ? overlay
      : {
          name: _("Attention as lines"),
          caption:
            head === undefined
              ? _("A token on the left looks at tokens on the right: one colour for each head, thicker for more.")
              : _("A token on the left looks at tokens on the right: thicker means more."),
          buildBody: () => buildAttentionLines(context, stageName, head),
        },
    patterns: {
      name: _("Weights of all heads"),
      caption: _("Each head looks at the text in its own way. Pick one to select it."),
      buildBody: () => [buildFigure(createHeadGridFigure(context, [sublayer]))],
    },
    code,
  };
}
