// One token's residual stream after every sublayer, as a [sublayer, dimension] heatmap.

/** @import { View } from "../panel/mount.js" */
import { createDivergingScale } from "../charts/scales.js";
import { buildZoomableHeatmap } from "../charts/zoomable-heatmap.js";
import { _ } from "../lib/i18n.js";
import { quoteToken } from "../lib/text-format.js";
import { formatSublayerLabel } from "../state/sublayers.js";
import { buildChoiceGroup } from "../ui/controls.js";
import { buildTokenSelect } from "./shared/token-select.js";

/** @type {View} */
export async function renderStreamHistory(context) {
  const { run, scene, selection, stack, position, fetchForExperiment } = context;
  const { names, streams, writes } = await fetchForExperiment("POST /api/journey", { stack, position });
  const showsOutputs = selection.journey === "writes";
  const values = showsOutputs ? writes : streams;
  const sublayers = names.slice(-values.length);
  const options = { streams: _("Residual stream"), writes: _("Sublayer outputs") };
  return {
    title: _("The journey of {token}", { token: quoteToken(run.tokens[stack][position]) }),
    caption: showsOutputs
      ? _("From top to bottom, what each sublayer adds to each number of this token's residual stream.")
      : _(
          "From top to bottom, this token's residual stream after each sublayer. A vertical stripe is something that the stream carries along.",
        ),
    controls: [
      buildTokenSelect(context),
      buildChoiceGroup(_("Show"), options, showsOutputs ? "writes" : "streams", (mode) =>
        scene.updateSelection({ journey: mode }),
      ),
    ],
    body: [
      buildZoomableHeatmap({
        name: _("Journey"),
        values,
        rows: sublayers.map((name) => formatSublayerLabel(name)),
        scale: { ...createDivergingScale(values), isSqrt: true },
        unit: _("value"),
        selected: { row: sublayers.indexOf(selection.station ?? "") },
        onActivate: (row) => scene.selectSublayer(sublayers[row]),
      }),
    ],
  };
}
