// The sampling view: the effect of temperature, top-k and top-p on the next-token distribution.

/** @import { SamplingSettings } from "../api/types.js" */
/** @import { Bar } from "../charts/bars.js" */
/** @import { LegendItem } from "../charts/marks.js" */
/** @import { View, ViewContext } from "../panel/mount.js" */
import { drawBars } from "../charts/bars.js";
import { buildFigure } from "../charts/figure.js";
import { buildElement } from "../lib/dom.js";
import { _, ngettext } from "../lib/i18n.js";
import { formatNumber, formatPercent } from "../lib/number-format.js";
import { formatToken, quoteToken } from "../lib/text-format.js";
import { createContinueAction, getSamplingSettings, getStopReason } from "../state/generation.js";
import { buildChoiceGroup, buildNote } from "../ui/controls.js";

/** The top-k slider's maximum, which disables top-k. */
const UNLIMITED_TOP_K = 51;

/** @param {ViewContext} context */
function buildSamplingControls({ scene, selection }) {
  const { temperature = 0, top_k: topK, top_p: topP, seed = 0 } = getSamplingSettings(selection);

  /** @param {keyof SamplingSettings} field @param {number | undefined} value */
  const updateSetting = (field, value) =>
    scene.updateSelection({ sampling: { ...scene.state.selection.sampling, [field]: value } }, { gesture: field });

  /**
   * With `maxDisables`, the value `bounds.max` removes the setting.
   * @param {string} name
   * @param {keyof SamplingSettings} field
   * @param {number | null | undefined} value
   * @param {{min: number, max: number, step: number}} bounds
   * @param {boolean} maxDisables
   */
  function buildSettingSlider(name, field, value, bounds, maxDisables) {
    const handleInput = (/** @type {any} */ { target: { valueAsNumber: sliderValue } }) =>
      updateSetting(field, maxDisables && sliderValue === bounds.max ? undefined : sliderValue);
    const valueLabel = value == null ? _("all") : formatNumber(value);
    const input = buildElement("input", {
      type: "range",
      ...bounds,
      value: String(value ?? bounds.max),
      "aria-valuetext": valueLabel,
      oninput: handleInput,
    });
    return buildElement("label", { class: "sampling-setting" }, name, input, buildElement("b", {}, valueLabel));
  }

  const modes = { greedy: _("Greedy (the likeliest)"), random: _("Sample at random") };
  const setMode = (/** @type {string} */ mode) => {
    const { sampling } = scene.state.selection;
    const update =
      mode === "random" ? { temperature: sampling?.temperature || 1, greedy: undefined } : { greedy: true };
    scene.updateSelection({ sampling: { ...sampling, ...update } });
  };
  const seedInput = buildElement("input", {
    type: "number",
    min: 0,
    max: Number.MAX_SAFE_INTEGER,
    required: true,
    value: String(seed ?? 0),
    oninput: (/** @type {any} */ { target }) => target.validity.valid && updateSetting("seed", target.valueAsNumber),
    onblur: (/** @type {any} */ { target }) => (target.value = scene.state.selection.sampling?.seed ?? 0),
  });
  const seedError = _("A seed is a whole number from 0 to {limit}. The one in use is {seed}.", {
    limit: String(Number.MAX_SAFE_INTEGER),
    seed: String(seed ?? 0),
  });
  return [
    buildChoiceGroup(_("How to pick"), modes, temperature ? "random" : "greedy", setMode),
    ...(temperature
      ? [
          buildSettingSlider(_("Temperature"), "temperature", temperature, { min: 0.1, max: 3, step: 0.1 }, false),
          buildSettingSlider(
            _("Top-k (keep this many)"),
            "top_k",
            topK || undefined,
            { min: 1, max: UNLIMITED_TOP_K, step: 1 },
            true,
          ),
          buildSettingSlider(_("Top-p (keep this share)"), "top_p", topP, { min: 0.05, max: 1, step: 0.05 }, true),
          buildElement("label", { class: "sampling-setting" }, _("Seed"), seedInput),
          buildNote(seedError, "error seed-error"),
        ]
      : []),
  ];
}

/** @type {View} */
export async function renderSampling(context) {
  const { run, model, selection, fetchForExperiment } = context;
  const {
    candidates,
    kept: retainedCount,
    rest: remainingProbability,
    rest_probability: remainingModelProbability,
    rest_tempered: remainingTemperedProbability,
    pick: sampledToken,
  } = await fetchForExperiment("POST /api/sampling", getSamplingSettings(selection));
  const filterLabels = { top_k: _("cut by top-k"), top_p: _("cut by top-p"), greedy: _("never") };
  /** @type {Bar[]} */
  const bars = candidates.map((candidate) => {
    const { id, probability, tempered, chance: finalProbability, cut: filter } = candidate;
    const placeholders = {
      token: quoteToken(candidate),
      model: formatPercent(probability),
      tempered: formatPercent(tempered),
      chance: formatPercent(finalProbability),
    };
    return {
      id: `token ${id}`,
      label: formatToken(candidate),
      value: finalProbability,
      tick: probability,
      valueLabel: filter ? filterLabels[filter] : formatPercent(finalProbability),
      tooltip: _(
        "{token}: the model says {model}, after the temperature {tempered}, sampling probability {chance}",
        placeholders,
      ),
      bold: id === sampledToken.id,
      onActivate: createContinueAction(context, run.tokens.decoder.length - 1, candidate),
    };
  });
  if (remainingProbability > 0) {
    bars.push({
      id: "rest",
      label: _("all others"),
      value: remainingProbability,
      valueLabel: formatPercent(remainingProbability),
      color: "subtle",
      tooltip: _("All other tokens together"),
    });
  }
  /** @type {LegendItem[]} */
  const legend = [
    { label: _("sampling probability"), color: "output" },
    { label: _("the model's probability"), shape: "tick" },
  ];
  const getTable = () => ({
    columns: [_("token"), _("the model's probability"), _("after the temperature"), _("sampling probability")],
    rows: [
      ...candidates.map((candidate) => [
        formatToken(candidate),
        candidate.probability,
        candidate.tempered,
        candidate.chance,
      ]),
      ...(candidates.length < model.config.vocabulary
        ? [[_("all others"), remainingModelProbability, remainingTemperedProbability, remainingProbability]]
        : []),
    ],
  });
  const summary = getStopReason(context)
    ? _("No more tokens can be added to this text.")
    : ngettext(
        "{count} token can be drawn. The next one will be {token}.",
        "{count} tokens can be drawn. The next one will be {token}.",
        retainedCount,
        { token: quoteToken(sampledToken) },
      );
  const figure = buildFigure({
    name: _("Sampling probabilities"),
    fill: true,
    legend,
    getTable,
    drawFigure: (availableSize) => drawBars(bars, availableSize),
  });
  return {
    title: _("Sampling the next token"),
    caption: _("The model only gives probabilities. These settings reshape them before a token is drawn."),
    body: [
      buildElement(
        "div",
        { class: "columns" },
        buildElement(
          "div",
          { class: "sampling-controls" },
          buildSamplingControls(context),
          buildNote(summary, "summary"),
        ),
        buildElement("div", {}, figure),
      ),
    ],
  };
}
