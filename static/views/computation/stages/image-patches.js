// The first step of a vision transformer's embedding: from each patch's pixels to its token embedding.

/** @import { Snapshot } from "../../../state/types.js" */
/** @import { FlowItem, MatrixNode } from "./items.js" */
import { _ } from "../../../lib/i18n.js";
import { EQUALS, TIMES, createTensor, createWeight } from "./items.js";

const CHANNEL_COUNT = 3;

/**
 * @param {Snapshot} snapshot @param {MatrixNode} token The result. @param {number} patchSize
 * @returns {{title: string, caption: string, lane: FlowItem[]}}
 */
export function describePatchProjection({ run, model: { config } }, token, patchSize) {
  const valueCount = CHANNEL_COUNT * patchSize ** 2;
  const patches = run.tokens.encoder.slice(run.layouts.encoder.start);
  const pixels = createTensor("encoder.embed.pixels", _("pixels"), patches, valueCount);
  const weight = createWeight("encoder.embed.patch.weight", _("patch"), [valueCount, config.width]);
  return {
    title: _("Patch embedding"),
    caption: _(
      "Each patch of {size} × {size} pixels is a row of red, green and blue values, which one matrix turns into an embedding. A learned row, [CLS], goes first.",
      { size: patchSize },
    ),
    lane: [pixels, TIMES, weight, EQUALS, token],
  };
}
