// The cost calculator: parameter count, operations per forward pass, and training time.

/** @import { ResponseBody } from "../api/types.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { View } from "../panel/mount.js" */
import { fetchCached } from "../api/cache.js";
import { drawBars } from "../charts/bars.js";
import { buildFigure } from "../charts/figure.js";
import { createRange } from "../lib/collections.js";
import { buildElement } from "../lib/dom.js";
import { _, locale } from "../lib/i18n.js";
import { formatInteger, formatLargeNumber, formatNumber, formatRoundedPercent } from "../lib/number-format.js";
import { renderTabs } from "../panel/tabs.js";
import { buildNote } from "../ui/controls.js";
import { buildSlider, mergeSliderValues } from "../ui/slider.js";
import { buildDataTable } from "../ui/table.js";

/** @typedef {ResponseBody<"POST /api/cost">} CostResponse */

/** The common ratio is 2. @param {number} first @param {number} count */
function listGeometricSequence(first, count) {
  return createRange(count).map((exponent) => first * 2 ** exponent);
}

/** @type {Record<string, number[]>} */
const SLIDER_VALUES = {
  blocks: [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 80, 96, 128],
  width: [...listGeometricSequence(32, 10), ...listGeometricSequence(96, 8)],
  vocabulary: [12, 256, 1000, 8000, 32000, 37000, 50257, 128256, 256000],
  tokens: listGeometricSequence(16, 17),
  training_tokens: [1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 3e11, 1e12, 2e12, 15e12, 5e13],
  gpus: [1, 8, 64, 256, 1000, 4000, 16000, 100000],
  teraflops: [0.1, 1, 10, 50, 100, 200, 400, 1000],
};

/** @param {number} days */
function formatDuration(days) {
  /** @type {[string, number][]} */
  const units = [
    ["year", 365.25],
    ["day", 1],
    ["hour", 1 / 24],
    ["minute", 1 / 1440],
    ["second", 1 / 86400],
  ];
  const [unit, unitDays] = units.find(([, size]) => days >= size) ?? units[4];
  return (days / unitDays).toLocaleString(locale, {
    style: "unit",
    unit,
    unitDisplay: "long",
    maximumSignificantDigits: 3,
  });
}

/**
 * Each of `rows` is [label, value, color].
 * @param {string} name @param {[string, number, string][]} rows @param {(value: number) => string} formatValue
 */
function buildBarFigure(name, rows, formatValue) {
  const bars = rows.map(([label, value, color]) => ({
    id: label,
    label,
    value,
    color,
    valueLabel: formatValue(value),
    tooltip: `${label}: ${formatInteger(value)}`,
  }));
  const getTable = () => ({ columns: [_("part"), name], rows: rows.map(([label, value]) => [label, value]) });
  return buildFigure({ name, getTable, drawFigure: (availableSize) => drawBars(bars, availableSize) });
}

/**
 * Emphasize `value` at the `{value}` placeholder of the translated `sentence`.
 * @param {string} sentence @param {string} value
 */
function buildHeadline(sentence, value) {
  const [before, after] = sentence.split("{value}");
  return buildElement("p", { class: "headline" }, before, buildElement("b", {}, value), after);
}

/** @param {CostResponse} cost @returns {Child[]} */
function buildParameterSummary({ stacks, parameters, parts, block, in_blocks: inBlocks, ffn_share: share }) {
  /** @type {[string, number, string][]} */
  const rows = [
    [_("embedding matrix"), parts.table, "embedding"],
    [_("attention"), parts.attention, "attention"],
    [_("FFN"), parts.ffn, "ffn"],
    [_("the rest"), parts.other, "subtle"],
  ];
  const placeholders = {
    block: formatInteger(block),
    share: formatRoundedPercent(share),
    all: formatInteger(inBlocks),
  };
  return [
    buildHeadline(_("{value} parameters"), formatInteger(parameters)),
    buildBarFigure(_("parameters"), rows, formatInteger),
    buildNote(
      stacks > 1
        ? _(
            "One decoder block has {block}, with {share} in its FFN. The blocks of both stacks have {all}.",
            placeholders,
          )
        : _("One block has {block}, with {share} in its FFN. All the blocks together have {all}.", placeholders),
      "summary",
    ),
  ];
}

/** @param {CostResponse} cost @returns {Child[]} */
function buildOperationSummary({
  reading: { weights, grid, crossover, window, grid_bytes: bytes },
  dials: { tokens },
}) {
  return [
    crossover === null
      ? buildHeadline(
          _("With a window of {value} tokens, the grid never costs more than the weights."),
          formatInteger(window ?? 0),
        )
      : buildHeadline(_("From {value} tokens on, the grid costs more than the weights."), formatInteger(crossover)),
    buildBarFigure(
      _("operations"),
      [
        [_("projections and FFN (n·d²)"), weights, "ffn"],
        [window && window < tokens ? _("attention grid (n·window·d)") : _("attention grid (n²·d)"), grid, "attention"],
      ],
      formatLargeNumber,
    ),
    buildNote(
      _("Stored whole, one sublayer's attention weights would take {size} GB.", { size: formatNumber(bytes / 1e9) }),
      "summary",
    ),
  ];
}

/** @param {CostResponse} cost @returns {Child[]} */
function buildLayerComparison({ layers, dials: settings }) {
  const layerTypes = [
    { name: _("attention"), complexities: ["n²·d", "1", "1"], cost: layers.attention },
    { name: _("recurrence"), complexities: ["n·d²", "n", "n"], cost: layers.recurrence },
    { name: _("convolution"), complexities: ["k·n·d²", "1", "logₖ n"], cost: layers.convolution },
  ];
  const rows = layerTypes.map(({ name, complexities, cost }) => {
    const values = [formatLargeNumber(cost.work), formatInteger(cost.steps), formatInteger(cost.path)];
    return [
      name,
      ...values.map((value, index) => (complexities[index] === "1" ? value : `${complexities[index]} = ${value}`)),
    ];
  });
  const columns = [_("kind of layer"), _("work"), _("steps in a row"), _("longest path")];
  return [
    buildElement("div", { class: "layer-table" }, buildDataTable(_("Kinds of layer"), { columns, rows })),
    buildNote(
      _("The convolution joins k = {kernel} tokens at a time, spaced further apart in each layer.", {
        kernel: settings.kernel,
      }),
    ),
  ];
}

/** @param {CostResponse} cost @returns {Child[]} */
function buildTrainingSummary({ parameters, training, dials: settings }) {
  return [
    buildHeadline(_("Training takes {value}."), formatDuration(training.days)),
    buildElement(
      "p",
      {},
      _("6 × {parameters} parameters × {tokens} tokens = {operations} operations", {
        parameters: formatLargeNumber(parameters),
        tokens: formatLargeNumber(settings.training_tokens),
        operations: formatLargeNumber(training.operations),
      }),
    ),
    buildElement(
      "p",
      {},
      _("Generating one token: 2 × {parameters} = {operations} operations", {
        parameters: formatLargeNumber(parameters),
        operations: formatLargeNumber(training.per_token),
      }),
    ),
  ];
}

/** @type {View} */
export async function renderCostCalculator(context) {
  const { scene, selection, experiment, signal } = context;
  const body = { model: experiment.model, ...selection.cost };
  const cost = await fetchCached("POST /api/cost", { body, signal });
  const referenceConfigs = cost.designs;
  const updateSettings = (/** @type {object} */ fields, /** @type {string} */ gesture) =>
    scene.updateSelection({ cost: { ...scene.state.selection.cost, ...fields } }, { gesture });
  const names = {
    blocks: cost.stacks > 1 ? _("Blocks in each stack") : _("Blocks"),
    width: _("Width (d)"),
    vocabulary: _("Vocabulary"),
    tokens: _("Length of the text (n)"),
    training_tokens: _("Training tokens"),
    gpus: _("GPUs"),
    teraflops: _("TFLOP/s each"),
  };
  const currentValues = { ...cost.dials, ...cost };
  const originalValues = { ...currentValues, ...cost.design };
  /** @param {keyof typeof names} field */
  const buildFieldSlider = (field) => {
    const value = currentValues[field];
    const sliderValues = mergeSliderValues(SLIDER_VALUES[field], value, originalValues[field]);
    return buildSlider(
      names[field],
      sliderValues,
      value,
      field === "training_tokens" ? formatLargeNumber : formatNumber,
      (selected) => updateSettings({ [field]: selected }, field),
    );
  };
  const getConfigTitle = (/** @type {string} */ id) =>
    _(referenceConfigs.find((referenceConfig) => referenceConfig.id === id)?.title ?? id);
  const selectConfig = (/** @type {string} */ model) =>
    updateSettings({ model, blocks: undefined, width: undefined, vocabulary: undefined }, "model");
  const modelSlider = buildSlider(
    _("Start from"),
    referenceConfigs.map(({ id }) => id),
    body.model,
    getConfigTitle,
    selectConfig,
  );

  /**
   * @param {string} name
   * @param {string} caption
   * @param {(keyof typeof names)[]} fields
   * @param {(cost: CostResponse) => Child[]} buildResult
   */
  const createTab = (name, caption, fields, buildResult) => ({
    name,
    caption,
    buildBody: () => [
      buildElement(
        "div",
        { class: "sliders cost-sliders" },
        modelSlider,
        fields.filter((field) => originalValues[field]).map(buildFieldSlider),
      ),
      buildElement("div", { class: "cost-result" }, buildResult(cost)),
    ],
  });
  const tabs = {
    size: createTab(
      _("Size"),
      _("Every learned number (parameter), counted from the shapes of the weights."),
      ["blocks", "width", "vocabulary"],
      buildParameterSummary,
    ),
    reading: createTab(
      _("Reading a text"),
      _("The multiplications and additions in one pass over a text."),
      ["width", "tokens"],
      buildOperationSummary,
    ),
    layers: createTab(
      _("Kinds of layer"),
      _("Three ways to let tokens inform each other. A path counts the hops from the first token to the last."),
      ["width", "tokens"],
      buildLayerComparison,
    ),
    training: createTab(
      _("Training"),
      _("A rule of thumb: 6 operations for each parameter and token. A TFLOP/s is a trillion operations a second."),
      ["training_tokens", "gpus", "teraflops"],
      buildTrainingSummary,
    ),
  };
  return { ...(await renderTabs(context, tabs, "size")), title: _("Size and cost") };
}
