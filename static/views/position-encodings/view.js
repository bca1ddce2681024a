// Compares four position encodings on one query-key pair.

/** @import { PositionEncodings } from "../../api/types.js" */
/** @import { Figure, Mark } from "../../charts/marks.js" */
/** @import { Child } from "../../lib/dom.js" */
/** @import { View } from "../../panel/mount.js" */
import { fetchCached } from "../../api/cache.js";
import { buildFigure } from "../../charts/figure.js";
import { createBox, createOutline, createRaster, createText } from "../../charts/marks.js";
import { describeMatrix } from "../../charts/matrix.js";
import { createDivergingScale } from "../../charts/scales.js";
import { measureMaxWidth } from "../../charts/text-metrics.js";
import { createRange } from "../../lib/collections.js";
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { formatInteger, formatNumber } from "../../lib/number-format.js";
import { renderTabs } from "../../panel/tabs.js";
import { buildChoiceGroup, buildNote } from "../../ui/controls.js";
import { buildSlider, mergeSliderValues } from "../../ui/slider.js";
import { createRotationFigure, createScoreFigure } from "./figures.js";
import { createScalingFigure, getMethodLabels } from "./scaling-figure.js";

/** @typedef {PositionEncodings["schemes"][keyof PositionEncodings["schemes"]]} EncodingScheme */

const ROPE_SCALING_FACTORS = [1, 2, 4, 8];
/** The scaling tab starts with a factor above 1, at which the methods differ. */
const SCALING_TAB_DEFAULTS = { slowdown: 4, scaling: "llama3" };

/**
 * Create a heatmap with one row per position, and outline the rows of the query and the key.
 * @param {PositionEncodings} encodings
 * @param {string} name
 * @param {number[][] | null} matrix
 * @param {string} columnAxis
 * @returns {Figure}
 */
function createEncodingFigure({ start, query }, name, matrix, columnAxis) {
  const values = matrix ?? [];
  const scale = createDivergingScale(values);
  const rows = values.map((row, position) => _("position {position}", { position }));
  const { getTooltip, ...description } = describeMatrix({ name, values, scale, unit: "", rows, columnAxis });
  return {
    ...description,
    fill: true,
    drawFigure: (availableSize) => {
      const x = measureMaxWidth([_("key"), _("query")], Infinity, 10.5) + 6;
      const rect = { x, y: 15, width: availableSize.width - x - 3, height: availableSize.height - 18 };
      const rowHeight = rect.height / values.length;
      /** @type {(position: number, label: string, labelOffset: number) => Mark[]} */
      const drawRowHighlight = (position, label, labelOffset) => [
        { ...createOutline({ ...rect, y: rect.y + position * rowHeight, height: rowHeight }), thickness: 1 },
        createText(rect.x - 4, rect.y + (position + 0.5) * rowHeight + labelOffset, label, {
          align: "right",
          size: 10.5,
          bold: true,
          maxWidth: rect.x - 4,
        }),
      ];
      const labelSeparation = Math.max(0, 12 - (query - start) * rowHeight) / 2;
      const marks = [
        createText(rect.x + rect.width, 6, `${columnAxis} →`, {
          size: 10.5,
          fill: "muted",
          align: "right",
          maxWidth: availableSize.width - 3,
        }),
        createRaster(rect, values, scale, { target: { id: "cells", getTooltip } }),
        createBox(rect.x, rect.y, rect.width, rect.height, { stroke: "divider" }),
        ...drawRowHighlight(start, _("key"), -labelSeparation),
        ...drawRowHighlight(query, _("query"), labelSeparation),
      ];
      return { ...availableSize, marks };
    },
  };
}

/** @param {PositionEncodings} encodings @param {(method: string) => void} onSelect */
function buildMethodControls({ scaling, amplitude }, onSelect) {
  return buildElement(
    "div",
    { class: "row" },
    buildChoiceGroup(_("RoPE scaling"), getMethodLabels(), scaling, onSelect),
    amplitude !== 1 &&
      buildNote(_("YaRN also multiplies the query and the key by {factor}.", { factor: formatNumber(amplitude) })),
  );
}

/** @type {View} */
export async function renderPositionEncodings(context) {
  const { scene, selection, signal } = context;
  // Only the scaling tab has a control for the method.
  const body =
    selection.tab === "scaling"
      ? { ...SCALING_TAB_DEFAULTS, ...selection.lab }
      : { ...selection.lab, scaling: undefined };
  const encodings = await fetchCached("POST /api/positions", { body, signal });
  const { sinusoids, learned, alibi, rope } = encodings.schemes;
  const createSetter = (/** @type {string} */ field) => (/** @type {number | string} */ value) =>
    scene.updateSelection({ lab: { ...scene.state.selection.lab, [field]: value } }, { gesture: field });
  const scores = Object.values(encodings.schemes).flatMap((scheme) => scheme.scores);
  const scoreRange = [Math.min(...scores), Math.max(...scores)];

  /** @param {string} title @param {EncodingScheme} scheme */
  const buildScoreChart = (title, scheme) => [
    buildFigure(
      createScoreFigure(
        _("Score: {scheme}", { scheme: title }),
        scheme.scores,
        encodings.start,
        scoreRange,
        createSetter("start"),
      ),
    ),
    scheme.spread
      ? buildNote(_("Changes with the place"), "summary")
      : buildNote(_("✓ Only the distance counts"), "success"),
  ];
  /** @type {(title: string, description: string, figure: Figure, scheme: EncodingScheme) => Child} */
  const buildSchemeColumn = (title, description, figure, scheme) =>
    buildElement(
      "div",
      {},
      buildElement("h3", {}, title),
      buildNote(description, "description"),
      buildFigure(figure),
      buildScoreChart(title, scheme),
    );
  const names = { sinusoids: _("Sinusoids"), learned: _("Learned rows"), alibi: _("ALiBi"), rope: _("RoPE") };
  const sinusoidFigure = createEncodingFigure(encodings, names.sinusoids, sinusoids.table, _("dimension"));
  const ropeFigure = createRotationFigure(names.rope, rope.hands);
  const wavelengthLabels = {
    shortest: formatNumber(encodings.wavelengths[0]),
    longest: formatInteger(encodings.wavelengths.at(-1) ?? 0),
  };

  const content = await renderTabs(
    context,
    {
      schemes: {
        name: _("Side by side"),
        caption: _(
          "The same made-up query and key under four schemes. The blue line is their score as both slide along the text.",
        ),
        buildBody: () => [
          buildElement(
            "div",
            { class: "position-schemes" },
            buildSchemeColumn(names.sinusoids, _("Fixed waves, added to the embedding."), sinusoidFigure, sinusoids),
            buildSchemeColumn(
              names.learned,
              _("Tiny BERT's own, added to the embedding."),
              createEncodingFigure(encodings, names.learned, learned.table, _("dimension")),
              learned,
            ),
            buildSchemeColumn(
              names.alibi,
              _("Distance is taken off the score."),
              createEncodingFigure(encodings, names.alibi, alibi.table, _("the key's position")),
              alibi,
            ),
            buildSchemeColumn(names.rope, _("Query and key turn like clock hands."), ropeFigure, rope),
          ),
        ],
      },
      waves: {
        name: names.sinusoids,
        caption: _(
          "A row for each position. Each pair of columns is a clock hand: a turn takes from {shortest} to {longest} tokens. Four are drawn below.",
          wavelengthLabels,
        ),
        buildBody: () => [
          buildFigure(sinusoidFigure),
          buildFigure(createRotationFigure(_("Clock hands"), sinusoids.hands)),
        ],
      },
      hands: {
        name: names.rope,
        caption: _(
          "Each pair of numbers in the query and in the key is turned by its position. The clocks show how far, for four of the pairs.",
        ),
        buildBody: () => [buildFigure(ropeFigure), ...buildScoreChart(names.rope, rope)],
      },
      scaling: {
        name: _("RoPE scaling"),
        caption: _(
          "To read more than the {count} tokens it was trained on, a model slows its hands. Llama 3 and YaRN spare the fast ones, which tell neighbours apart.",
          { count: encodings.trained_tokens },
        ),
        buildBody: () => [
          buildElement(
            "div",
            { class: "columns" },
            buildElement(
              "div",
              {},
              buildMethodControls(encodings, createSetter("scaling")),
              buildFigure(createScalingFigure(encodings)),
            ),
            buildElement("div", {}, buildFigure(ropeFigure)),
          ),
        ],
      },
    },
    "schemes",
  );
  const sliders = buildElement(
    "div",
    { class: "sliders" },
    buildSlider(
      _("Slide both along"),
      createRange(encodings.limits.start + 1),
      encodings.start,
      (position) => _("key at {position}", { position }),
      createSetter("start"),
    ),
    buildSlider(
      _("Distance between them"),
      createRange(encodings.limits.distance + 1),
      encodings.distance,
      formatInteger,
      createSetter("distance"),
    ),
    content.key !== "waves" &&
      buildSlider(
        _("Slow RoPE's hands"),
        mergeSliderValues(ROPE_SCALING_FACTORS, encodings.slowdown),
        encodings.slowdown,
        (factor) => `÷ ${formatNumber(factor)}`,
        createSetter("slowdown"),
      ),
  );
  return { ...content, title: _("The position lab"), body: [sliders, ...content.body] };
}
