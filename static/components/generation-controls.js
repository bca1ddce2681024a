// The buttons that generate tokens.

/** @import { Child } from "../lib/dom.js" */
/** @import { GenerationController } from "../state/generation.js" */
import { buildElement } from "../lib/dom.js";
import { _ } from "../lib/i18n.js";
import { formatNumber } from "../lib/number-format.js";
import { getSamplingSettings, getStopReason } from "../state/generation.js";
import { buildButton, buildIconButton } from "../ui/controls.js";
import { REPEATABLE_PROPS } from "../ui/double-click.js";

/** `hasCacheButton` adds a button that toggles the KV cache tool. @param {GenerationController} generator @returns {Child[]} */
export function buildGenerationControls(generator, { hasCacheButton = false } = {}) {
  const { scene } = generator;
  if (scene.snapshot?.outputStack !== "decoder") return [];
  const { experiment, selection } = scene.state;
  const disabled = Boolean(scene.error || getStopReason(scene.snapshot));
  const temperature = Number(getSamplingSettings(selection).temperature);
  const samplingLabel = temperature
    ? _("Temperature {value}", { value: formatNumber(temperature) })
    : _("Picks the likeliest");
  const isSamplingOpen = selection.tool === "sampling";
  const isCacheOpen = selection.tool === "cache";
  return [
    buildIconButton("back", _("Step back"), () => generator.removeLastToken(), {
      ...REPEATABLE_PROPS,
      disabled: !experiment.continuation?.length,
    }),
    buildButton([_("Next token"), buildElement("i", { "data-icon": "forward" })], () => generator.generateNextToken(), {
      ...REPEATABLE_PROPS,
      class: "primary",
      disabled,
    }),
    generator.isPlaying
      ? buildIconButton("pause", _("Pause"), () => generator.pausePlayback())
      : buildIconButton("play", _("Play"), () => generator.startPlayback(), { disabled }),
    buildButton(samplingLabel, () => scene.updateSelection({ tool: isSamplingOpen ? undefined : "sampling" }), {
      class: "link",
      "aria-expanded": isSamplingOpen,
      title: _("How the next token is picked"),
    }),
    hasCacheButton &&
      buildButton(_("KV cache"), () => scene.updateSelection({ tool: isCacheOpen ? undefined : "cache" }), {
        class: "link cache-link",
        "aria-expanded": isCacheOpen,
        title: _("One new row for each generated token"),
      }),
  ];
}
