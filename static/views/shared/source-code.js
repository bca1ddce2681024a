// The equations of a model component, and the Python source that implements it.

/** @import { SourceTopic, SyntaxToken } from "../../api/types.js" */
/** @import { Child } from "../../lib/dom.js" */
/** @import { View, ViewContext } from "../../panel/mount.js" */
/** @import { Tab } from "../../panel/tabs.js" */
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { buildNote } from "../../ui/controls.js";

/** A token's `type` is its CSS class. @param {SyntaxToken} token */
function buildSyntaxToken({ type, text }) {
  return type === "plain" ? text : buildElement("span", { class: type }, text);
}

/** @param {SourceTopic} topic @param {ViewContext["model"]} model */
function describeNotation(topic, model) {
  const streamNotation = _("x is the residual stream, r what the sublayer reads, and f what it adds.");
  const headNotation = _("Each head h has queries Q, keys K and values V.");
  const notations = {
    embed: _(
      "x is the residual stream, E the embedding matrix, and P the row for position t, where the model adds one.",
    ),
    station: `${streamNotation} ${_("μ and σ are the mean and standard deviation of one token's own numbers; g and b are learned.")}`,
    self_attn: `${streamNotation} ${headNotation} ${_("The mask M is 0 where a token may look, and −∞ elsewhere.")} ${_("Where they appear, R turns a vector by its position, and B depends on the distance.")}`,
    cross_attn: `${streamNotation} ${headNotation} ${_("m is the encoder's final residual stream.")}`,
    ffn: `${streamNotation} ${_("a holds the neurons.")}`,
    output:
      model.config.task === "language_modeling"
        ? _("x is the end of the residual stream, and E the embedding matrix.")
        : _("x is the end of the residual stream."),
    sampling: _("T is the temperature."),
    loss: _("p is the probability given to the true token, and V the number of tokens in the vocabulary."),
    sinusoids: _("t is the position, i the pair of columns, and d the width."),
    alibi: _("i and j are the two positions, and m is the head's slope."),
    rope: _("R turns a vector by the angles of a position."),
    parameters: _("d is the width."),
    cost: _("n is the length of the text, d the width, N the parameters, and D the training tokens."),
  };
  return Reflect.get(notations, topic);
}

/** @param {ViewContext} context @param {SourceTopic} topic @returns {Promise<Child[]>} */
async function buildSourceListing({ fetchForExperiment, model }, topic) {
  const { equations, functions } = await fetchForExperiment("POST /api/source", { topic });
  return [
    buildElement("div", { class: "equation" }, equations),
    describeNotation(topic, model) && buildNote(describeNotation(topic, model)),
    ...functions.flatMap(({ name, file, line, tokens }) => [
      buildElement(
        "h3",
        {},
        name,
        " ",
        buildElement("span", { class: "note" }, _("{file}, line {line}", { file, line })),
      ),
      buildElement(
        "pre",
        { class: "source-code", tabindex: 0, role: "group", "aria-label": name, translate: "no" },
        tokens.map(buildSyntaxToken),
      ),
    ]),
  ];
}

const CAPTION = _("The equation, and the Python that computes it, read from the running program.");

/** Create the listing that the focus "code" shows. @param {ViewContext} context @param {SourceTopic} topic @returns {Tab} */
export function createSourceTab(context, topic) {
  return { name: _("Code"), caption: CAPTION, buildBody: () => buildSourceListing(context, topic) };
}

/** @param {SourceTopic} topic @returns {View} */
export function createSourceView(topic) {
  return async (context) => ({
    title: _("Equation and Python"),
    caption: CAPTION,
    body: await buildSourceListing(context, topic),
  });
}
