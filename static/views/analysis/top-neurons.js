// The FFN neurons with the largest output at one token, the tokens that they promote, and their scaling controls.

/** @import { ResponseBody } from "../../api/types.js" */
/** @import { Child } from "../../lib/dom.js" */
/** @import { ViewContext } from "../../panel/mount.js" */
import { drawBars } from "../../charts/bars.js";
import { buildFigure } from "../../charts/figure.js";
import { createMatrixFigure } from "../../charts/matrix.js";
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { formatNumber, formatSigned } from "../../lib/number-format.js";
import { formatToken, quoteToken } from "../../lib/text-format.js";
import { getLayout } from "../../state/media.js";
import { buildChoiceGroup, buildNote } from "../../ui/controls.js";
import { createPositionFigure } from "../shared/position-figure.js";

/** @typedef {ResponseBody<"POST /api/neurons">["neurons"][number]} Neuron */

const AMPLIFICATION_FACTOR = 5;
const MAX_LISTED_TOKEN_COUNT = 6;

/** @param {ViewContext} context @param {string} sublayer @param {Neuron} selectedNeuron */
function buildScaleControl({ scene }, sublayer, { neuron, scale }) {
  const setScale = (/** @type {string} */ scaleValue) => {
    const current = scene.state.experiment.neurons ?? [];
    const updated = current.filter((item) => item.station !== sublayer || item.neuron !== neuron);
    if (scaleValue !== "1") updated.push({ station: sublayer, neuron, scale: Number(scaleValue) });
    scene.updateState({ neurons: updated.length ? updated : undefined }, { neuron });
  };
  return buildChoiceGroup(
    _("Switch"),
    { 0: _("Off"), 1: _("Normal"), [AMPLIFICATION_FACTOR]: `× ${AMPLIFICATION_FACTOR}` },
    String(scale),
    setScale,
  );
}

/** @param {ViewContext} context @param {string} sublayer @param {Neuron} selectedNeuron */
async function buildNeuronDetails(context, sublayer, selectedNeuron) {
  const { run, stack, position, scene } = context;
  const { neuron, activations, promotes, suppresses } = selectedNeuron;
  const buildTokenList = (/** @type {string} */ name, /** @type {NonNullable<Neuron["promotes"]>} */ tokens) => {
    const tokenElements = tokens
      .slice(0, MAX_LISTED_TOKEN_COUNT)
      .map((token) => buildElement("bdi", { dir: "ltr" }, formatToken(token)));
    return [
      buildElement("dt", {}, name),
      buildElement(
        "dd",
        {},
        tokenElements,
        tokens.length ? _("(up to {logit})", { logit: formatSigned(tokens[0].logit) }) : "–",
      ),
    ];
  };
  const selectPosition = (/** @type {number} */ picked) => scene.updateSelection({ stack, position: picked, neuron });
  const activationFigure = getLayout(run, stack)
    ? await createPositionFigure(context, {
        stack,
        values: activations,
        name: _("activation"),
        isSigned: true,
        selected: position,
        onSelect: selectPosition,
      })
    : createMatrixFigure({
        name: _("Where it fires"),
        values: [activations],
        scale: { limit: Math.max(...activations.map(Math.abs)) },
        unit: _("activation"),
        rows: [_("fires")],
        columns: run.tokens[stack].map(formatToken),
        selected: { row: 0, column: position },
        onActivate: (row, column) => selectPosition(column),
      });
  return [
    buildElement(
      "div",
      { class: "row" },
      buildElement("h3", {}, _("Neuron {neuron}", { neuron })),
      buildScaleControl(context, sublayer, selectedNeuron),
    ),
    promotes && suppresses
      ? buildElement(
          "dl",
          { class: "token-list" },
          buildTokenList(_("Promotes"), promotes),
          buildTokenList(_("Suppresses"), suppresses),
        )
      : buildNote(
          run.family === "encoder-decoder"
            ? _("An encoder's neurons reach the output only through the decoder, so they promote no token directly.")
            : _("No output head reads this token, so its neurons promote nothing directly."),
        ),
    buildFigure(activationFigure),
  ];
}

/**
 * `neurons` are the strongest, followed by `selectedNeuron` if it is not among them.
 * @param {ViewContext} context @param {string} sublayer @param {Neuron[]} neurons @param {Neuron} selectedNeuron
 * @returns {Promise<{caption: string, body: Child[]}>}
 */
export async function renderTopNeurons(context, sublayer, neurons, selectedNeuron) {
  const { run, model, scene, stack, position } = context;
  const bars = neurons.map(({ neuron, strength: outputNorm, scale, activations }) => ({
    id: `neuron ${neuron}`,
    label: `#${neuron}`,
    value: outputNorm,
    valueLabel: scale === 1 ? formatNumber(outputNorm) : scale ? `× ${formatNumber(scale)}` : _("off"),
    tooltip: _("Neuron {neuron}: activation {activation}, adds a vector of norm {length}", {
      neuron,
      activation: formatNumber(activations[position]),
      length: formatNumber(outputNorm),
    }),
    color: /** @type {[string, number]} */ (["ffn", neuron === selectedNeuron.neuron ? 1 : 0.4]),
    bold: neuron === selectedNeuron.neuron,
    onActivate: () => scene.updateSelection({ neuron }),
  }));
  const barFigure = buildFigure({
    name: _("Strongest neurons"),
    fill: true,
    legend: [{ label: _("norm of what it adds"), color: "ffn" }],
    drawFigure: (availableSize) => drawBars(bars, availableSize),
    getTable: () => ({
      columns: [_("neuron"), _("norm of what it adds"), _("activation")],
      rows: neurons.map(({ neuron, strength: outputNorm, activations }) => [
        `#${neuron}`,
        outputNorm,
        activations[position],
      ]),
    }),
  });
  return {
    caption: _(
      "Of this FFN's {count} neurons, {neuron} adds most to {token}. Most neurons have several jobs, and early ones work through later sublayers, so the tokens they promote may make little sense.",
      {
        count: model.config.ffn_width,
        neuron: `#${neurons[0].neuron}`,
        token: quoteToken(run.tokens[stack][position]),
      },
    ),
    body: [
      buildElement(
        "div",
        { class: "columns" },
        buildElement("div", {}, barFigure),
        buildElement("div", { class: "wide" }, await buildNeuronDetails(context, sublayer, selectedNeuron)),
      ),
    ],
  };
}
