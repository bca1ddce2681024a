// Activation patching: compares the runs of two texts, and copies activations from the source run into this one.

/** @import { StreamComparison, Patch, Prediction, StackComparison, Token } from "../../api/types.js" */
/** @import { Child } from "../../lib/dom.js" */
/** @import { View, ViewContext } from "../../panel/mount.js" */
import { catchApiError } from "../../api/errors.js";
import { createSequentialScale } from "../../charts/scales.js";
import { resolveKey } from "../../lib/collections.js";
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { formatNumber, formatPercent } from "../../lib/number-format.js";
import { formatToken, quoteToken } from "../../lib/text-format.js";
import { getLayout, selectMediaFile } from "../../state/media.js";
import { hasLabels, isPooled } from "../../state/output-head.js";
import { formatSublayerLabel, listStacks } from "../../state/sublayers.js";
import { buildChoiceGroup, buildNote, buildSwitch } from "../../ui/controls.js";
import { buildForm, buildTextField } from "../../ui/forms.js";
import { buildMediaChooser } from "../../ui/media-chooser.js";
import { buildPatchingSweep, buildStageFigure } from "./patching-sweep.js";
import { addScopeChoice } from "./prompt-sets/scope.js";
import { renderSetPatching } from "./prompt-sets/views.js";

/** Relative distances below this are rounding error. */
const DISTANCE_TOLERANCE = 1e-4;

/**
 * Return the source text from the selection, or else from the experiment's first patch.
 * @param {ViewContext} context @returns {Patch["source"] | undefined}
 */
function getSourceInput({ selection, experiment, run }) {
  const { text, media, target, chat } = selection.other ?? experiment.patches?.[0]?.source ?? {};
  if (experiment.media) return typeof media === "string" ? { text: "", media, target: experiment.target } : undefined;
  if (typeof text !== "string") return undefined;
  return run.family === "encoder-decoder" && typeof target === "string" ? { text, target } : { text, chat };
}

/**
 * Build both token sequences with their differences highlighted, and each one's top prediction.
 * @param {ViewContext} context @param {StreamComparison} comparison
 */
function buildTokenComparison({ run, model, stack, experiment }, { stacks, next }) {
  // A head that labels every token has no single prediction for a text.
  const [currentPrediction, sourcePrediction] = hasLabels(model) && !isPooled(model) ? [] : [run.next[0], next[0]];
  const [currentTokens, { tokens: sourceTokens, pairs }] = getLayout(run, stack)
    ? [[], { tokens: [], pairs: [] }]
    : [run.tokens[stack], stacks[stack]];
  const inputTokenCount = currentTokens.length - (stack === "decoder" ? (experiment.continuation?.length ?? 0) : 0);
  const matchingPairs = pairs.filter(
    ([currentPosition, sourcePosition]) => currentTokens[currentPosition].id === sourceTokens[sourcePosition].id,
  );
  const buildRow = (
    /** @type {string} */ name,
    /** @type {Token[]} */ tokens,
    /** @type {number} */ pairIndex,
    /** @type {Prediction | undefined} */ prediction,
  ) => {
    const matchingPositions = new Set(matchingPairs.map((pair) => pair[pairIndex]));
    const tokenElements = tokens.map((token, index) =>
      buildElement("bdi", { dir: "ltr", class: !matchingPositions.has(index) && "different" }, formatToken(token)),
    );
    return [
      buildElement("dt", {}, name),
      buildElement(
        "dd",
        {},
        tokenElements,
        prediction &&
          buildElement(
            "b",
            {},
            " → ",
            buildElement("bdi", { dir: "ltr" }, formatToken(prediction)),
            " ",
            formatPercent(prediction.probability),
          ),
      ),
    ];
  };
  const lengthMismatchHint = _(
    "These have {here} and {there} tokens. Their shared start pairs up from the left and the rest from the right, so the last tokens always pair up. Tokens left over cannot be compared or patched, and those that moved also differ by position.",
    { here: inputTokenCount, there: sourceTokens.length },
  );
  return [
    buildElement(
      "dl",
      { class: "token-list" },
      buildRow(experiment.media ? _("This input") : _("This text"), currentTokens, 0, currentPrediction),
      buildRow(_("The other"), sourceTokens, 1, sourcePrediction),
    ),
    inputTokenCount !== sourceTokens.length && buildNote(lengthMismatchHint, "hint"),
    inputTokenCount < currentTokens.length &&
      buildNote(_("Only typed tokens are compared and patched, not those that the model wrote."), "hint"),
  ];
}

/** @param {ViewContext} context @param {StackComparison} stackComparison @returns {Promise<Child[]>} */
async function buildDistanceMatrix(context, stackComparison) {
  const { pairs, names, distances } = stackComparison;
  const tokens = context.run.tokens[context.stack];
  const columnByPosition = new Map(pairs.map(([currentPosition], column) => [currentPosition, column]));
  const values = tokens.map((token, index) => distances.map((row) => row[columnByPosition.get(index) ?? -1] ?? null));
  const [lastPosition] = pairs[pairs.length - 1];
  const divergenceIndex = values[lastPosition].findIndex((distance) => distance > DISTANCE_TOLERANCE);
  const placeholders = {
    token: quoteToken(tokens[lastPosition]),
    station: divergenceIndex >= 0 && formatSublayerLabel(names[divergenceIndex]),
    distance: formatNumber(values[lastPosition][names.length - 1]),
  };
  const summary =
    divergenceIndex < 0
      ? _("The two residual streams of the last token, {token}, never part.", placeholders)
      : _(
          "The two residual streams of the last token, {token}, part at {station} and end {distance} of their norm apart.",
          placeholders,
        );
  const figure = await buildStageFigure(context, stackComparison, {
    name: _("Distance between the residual streams"),
    values,
    names,
    scale: { ...createSequentialScale(distances, "difference"), isSqrt: true },
    unit: _("distance, as a share of their norm"),
  });
  return [!getLayout(context.run, context.stack) && buildNote(summary, "summary"), ...figure];
}

/** @type {View} */
async function renderTextPatching(context) {
  const { scene, selection, experiment, run, stack, fetchForExperiment } = context;
  const title = _("Compare and patch");
  const source = getSourceInput(context);
  const { text = "", target } = source ?? experiment;
  const selectSource = (/** @type {string} */ media) => scene.updateSelection({ other: { media } });
  const sourceChooser =
    experiment.media &&
    buildElement(
      "div",
      { class: "row" },
      _("The other"),
      buildMediaChooser(context.model, source?.media, selectSource, (file) =>
        selectMediaFile(scene, file, selectSource),
      ),
    );
  const sourceForm =
    sourceChooser ||
    buildForm(
      (other) => scene.updateSelection({ other }),
      [
        buildTextField(_("The other text"), "text", text),
        run.family === "encoder-decoder" && buildTextField(_("Its target"), "target", target ?? ""),
        buildElement("button", {}, _("Compare")),
      ],
    );
  const canPatch = Boolean(context.model.output_head);
  const instruction = experiment.media
    ? _("Choose another input. Then see where the two runs part, and which of those differences matter.")
    : canPatch
      ? _(
          "Change one word so that the answer changes, and press Compare. Then see where the two runs part, and which of those differences matter.",
        )
      : _("Change one word, and press Compare. Then see where the two runs part.");
  if (!source) return { title, caption: instruction, body: [sourceForm] };
  /** @type {StreamComparison} */
  let comparison;
  try {
    comparison = await fetchForExperiment("POST /api/compare", {
      source,
      alike: (selection.patching ?? "distance") === "distance" ? selection.alike : undefined,
    });
  } catch (error) {
    return { title, caption: instruction, body: [sourceForm, buildNote(catchApiError(error)?.message, "error")] };
  }

  const tabs = {
    distance: _("Where they part"),
    stream: _("Patch the residual stream"),
    write: _("Patch sublayers"),
    head: _("Patch heads"),
  };
  const tab = canPatch ? resolveKey(tabs, selection.patching, "distance") : "distance";
  const stacks = { encoder: _("Encoder"), decoder: _("Decoder") };
  const selectStack = (/** @type {any} */ selected) =>
    scene.updateSelection({ stack: selected, position: undefined, station: undefined, head: undefined });
  return {
    title,
    caption: !canPatch
      ? instruction
      : tab === "distance"
        ? _(
            "How far apart the two runs are at each token and sublayer. A difference need not matter: patch it to find out.",
          )
        : _(
            "Each cell is one run, with that piece copied in from the other text (activation patching). It finds where the difference between these two texts travels, not all that the answer needs.",
          ),
    controls: [
      run.changed &&
        tab === "distance" &&
        buildSwitch(_("Same changes in both"), Boolean(selection.alike), (alike) => scene.updateSelection({ alike })),
      listStacks(run).length > 1 && buildChoiceGroup(_("Stack"), stacks, stack, selectStack),
    ],
    body: [
      sourceForm,
      ...buildTokenComparison(context, comparison),
      canPatch
        ? buildChoiceGroup(_("Show"), tabs, tab, (patching) => scene.updateSelection({ patching }), "tabs")
        : buildNote(_("Patching measures a prediction, and this model has no output head to make one.")),
      ...(tab === "distance"
        ? await buildDistanceMatrix(context, comparison.stacks[stack])
        : await buildPatchingSweep(context, source, comparison, tab)),
    ],
  };
}

export const renderActivationPatching = addScopeChoice(renderTextPatching, renderSetPatching);
