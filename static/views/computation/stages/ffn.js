// The steps of an FFN sublayer, from its input to its output.

/** @import { ModelDetails } from "../../../api/types.js" */
/** @import { MatrixNode, Stage, Step } from "./items.js" */
import { _ } from "../../../lib/i18n.js";
import {
  createArrow,
  createSegment,
  createTensor,
  createWeight,
  EQUALS,
  formatActivationName,
  TIMES,
} from "./items.js";

/**
 * @param {ModelDetails["config"]} config @param {string} name @param {MatrixNode} input @param {MatrixNode} output
 * @returns {Pick<Stage, "steps" | "parts">}
 */
export function describeFfn(config, name, input, output) {
  const { width, ffn_width: neuronCount } = config;
  const createNeurons = (/** @type {string} */ part, /** @type {string} */ title) =>
    createTensor(`${name}.${part}`, title, input.rowTokens ?? [], neuronCount);
  const projectTo = (/** @type {string} */ part, /** @type {MatrixNode} */ result) => [
    TIMES,
    createWeight(`${name}.${part}.weight`, part, [width, neuronCount]),
    EQUALS,
    result,
  ];
  const activation = formatActivationName(config.activation);
  const preActivations = config.gated
    ? { ...createNeurons("pre", _("gate input")), isOptional: true }
    : createNeurons("pre", _("pre-activations"));
  const activations = createNeurons("act", _("neuron activations"));
  const [gate, up] = [createNeurons("gate_act", _("gate")), createNeurons("up", _("up projection"))];
  const upStep = { name: "up", title: _("Up projection"), inputs: [createSegment(input)] };
  const activationStep = { name: "activation", title: _("Neuron activations") };
  /** @type {Step[]} */
  const neuronSteps = config.gated
    ? [
        {
          ...upStep,
          caption: _(
            "Two weight matrices widen each row to {count} numbers, and {activation} turns one result into a gate.",
            { count: neuronCount, activation },
          ),
          segments: [
            {
              lanes: [[...projectTo("gate", preActivations), createArrow(activation), gate], projectTo("up", up)],
              joinCount: 2,
            },
          ],
        },
        {
          ...activationStep,
          caption: _("Each neuron's activation is its gate times its up projection, cell by cell."),
          inputs: [{ lanes: [[gate], [up]], joinCount: 2 }],
          segments: [createSegment({ symbol: "⊙" }, activations)],
        },
      ]
    : [
        {
          ...upStep,
          caption: _("A weight matrix widens each row to {count} numbers, with one column for each neuron.", {
            count: neuronCount,
          }),
          segments: [createSegment(...projectTo("up", preActivations))],
        },
        {
          ...activationStep,
          caption: _("The activation function, {activation}, passes positive numbers and suppresses negative ones.", {
            activation,
          }),
          inputs: [createSegment(preActivations)],
          segments: [createSegment(createArrow(activation), activations)],
        },
      ];
  return {
    parts: { neurons: { node: activations, step: "activation" } },
    steps: [
      ...neuronSteps,
      {
        name: "down",
        title: _("Down projection"),
        caption: _("Each neuron contributes its own row of a weight matrix, scaled by its activation."),
        inputs: [createSegment(activations)],
        segments: [
          createSegment(TIMES, createWeight(`${name}.down.weight`, "down", [neuronCount, width]), EQUALS, output),
        ],
      },
    ],
  };
}
