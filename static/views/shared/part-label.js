// The label of a part of the model that an analysis scores.

/** @import { RunResponse } from "../../api/types.js" */
import { _ } from "../../lib/i18n.js";
import { formatHeadLabel, formatSublayerLabel } from "../../state/sublayers.js";

/** @param {{name: string, head?: number, patched?: boolean}} part @param {RunResponse["family"]} [family] */
export function formatPartLabel({ name, head, patched }, family) {
  if (patched) return _("patched residual stream");
  if (head !== undefined) return formatHeadLabel(name, head, family);
  const embeddingLabels = { token: _("token row"), position: _("position row"), type: _("type row") };
  return (
    Object.entries(embeddingLabels).find(([part]) => name.endsWith(`.embed.${part}`))?.[1] ??
    formatSublayerLabel(name, family)
  );
}
