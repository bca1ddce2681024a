// The tokenization view: the BPE merges of the scene's text, one at a time. `selection.merge` counts the applied merges.

/** @import { ResponseBody } from "../../api/types.js" */
/** @import { LegendItem } from "../../charts/marks.js" */
/** @import { View, ViewContext } from "../../panel/mount.js" */
/** @import { Chip } from "./drawing.js" */
import { fetchCached } from "../../api/cache.js";
import { buildFigure } from "../../charts/figure.js";
import { clampNumber } from "../../lib/collections.js";
import { _ } from "../../lib/i18n.js";
import { formatInteger } from "../../lib/number-format.js";
import { formatToken, quoteToken } from "../../lib/text-format.js";
import { buildButton, buildIconButton, buildNote } from "../../ui/controls.js";
import { REPEATABLE_PROPS } from "../../ui/double-click.js";
import { drawChips } from "./drawing.js";

/** @typedef {ResponseBody<"POST /api/merges">} MergeTrace */

/** Return the symbols of each piece after the first `mergeCount` merges. @param {MergeTrace} trace @param {number} mergeCount */
function listSymbols({ pieces, merges }, mergeCount) {
  const symbolsByPiece = pieces.map(({ symbols }) => symbols);
  for (const { piece, symbols } of merges.slice(0, mergeCount)) symbolsByPiece[piece] = symbols;
  return symbolsByPiece;
}

/** @param {MergeTrace} trace @param {number} mergeCount @returns {Chip[]} */
function listChips(trace, mergeCount) {
  const [last, next] = [trace.merges[mergeCount - 1], trace.merges[mergeCount]];
  return listSymbols(trace, mergeCount).flatMap((symbols, piece) =>
    symbols.map((symbol, index) => {
      const isMerged = last?.piece === piece && last.index === index;
      const isNext = next?.piece === piece && [next.index, next.index + 1].includes(index);
      return {
        label: formatToken(symbol),
        id: symbols.length === trace.pieces[piece].tokens.length ? String(symbol.id) : undefined,
        isMerged,
        startsPiece: index === 0,
        isNext,
      };
    }),
  );
}

/** @param {MergeTrace} trace @param {number} mergeCount */
function describeProgress(trace, mergeCount) {
  const { kind, pieces, merges } = trace;
  if (kind !== "bpe") {
    const descriptionsByKind = {
      wordpiece: _(
        "This tokenizer is WordPiece, not BPE: it takes the longest known part of each word, with no merges. Type a rare word to see it split.",
      ),
      unigram: _(
        "This tokenizer is Unigram, not BPE: it picks the likeliest split of each word, with no merges. Type a rare word to see it split.",
      ),
      word: _("This tokenizer has one token for each word, so it has no merges. Choose GPT-2 to see BPE."),
      character: _("This tokenizer has one token for each character, so it has no merges. Choose GPT-2 to see BPE."),
    };
    return descriptionsByKind[kind];
  }
  if (!merges.length)
    return pieces.some((piece) => piece.whole_word)
      ? _(
          "This tokenizer takes a word that is in its vocabulary whole, with no merges. Type a word that it does not know, such as “{word}”.",
          { word: "sleepiest" },
        )
      : _("No merge rule applies to this text. Type a longer word.");
  if (mergeCount === 0) return _("BPE starts from single characters or bytes. The outlined pair is merged first.");
  const { piece, index, rank, symbols } = merges[mergeCount - 1];
  const previousSymbols = listSymbols(trace, mergeCount - 1)[piece];
  const [left, right] = previousSymbols.slice(index).map(quoteToken);
  const description = _("Merge {number} of {count}: {left} and {right} become {result}, by the rule of rank {rank}.", {
    number: formatInteger(mergeCount),
    count: formatInteger(merges.length),
    left,
    right,
    result: quoteToken(symbols[index]),
    rank: formatInteger(rank),
  });
  return mergeCount < merges.length
    ? description
    : `${description} ${_("No rule is left: these are the model's tokens.")}`;
}

/** The explorer clicks the button whose `data-presenter-direction` matches a clicker key. @param {ViewContext} context @param {number} mergeCount @param {number} totalCount */
function buildMergeControls({ scene }, mergeCount, totalCount) {
  const setMergeCount = (/** @type {number} */ merge) => scene.updateSelection({ merge }, { gesture: "merge" });
  const isComplete = mergeCount === totalCount;
  return [
    buildIconButton("back", _("Previous merge"), () => setMergeCount(mergeCount - 1), {
      ...REPEATABLE_PROPS,
      disabled: mergeCount === 0,
      "data-presenter-direction": "-1",
    }),
    buildButton(_("Next merge"), () => setMergeCount(mergeCount + 1), {
      ...REPEATABLE_PROPS,
      disabled: isComplete,
      "data-presenter-direction": "1",
    }),
    buildButton(isComplete ? _("Undo all merges") : _("Apply all merges"), () =>
      setMergeCount(isComplete ? 0 : totalCount),
    ),
  ];
}

/** @type {View} */
export async function renderMerges(context) {
  const { experiment, selection, signal } = context;
  const trace = await fetchCached("POST /api/merges", {
    body: { model: experiment.model, text: experiment.text ?? "", chat: experiment.chat },
    signal,
  });
  const totalCount = trace.merges.length;
  // The token stepper opens the view at its result.
  const defaultCount = selection.ride ? totalCount : 0;
  const mergeCount = clampNumber(Number.isInteger(selection.merge) ? selection.merge : defaultCount, 0, totalCount);
  const [chips, initialChips] = [listChips(trace, mergeCount), listChips(trace, 0)];
  /** @type {LegendItem[]} */
  const legend = [{ label: _("token, with its id below"), color: ["output", 0.25] }];
  if (totalCount)
    legend.push(
      { label: _("just merged"), color: ["highlight", 0.45] },
      { label: _("merged next"), color: "attention" },
    );
  const hasWholeWords = totalCount > 0 && trace.pieces.some((piece) => piece.whole_word);
  return {
    title: _("Tokenization"),
    caption:
      trace.kind === "bpe"
        ? _("Byte-pair encoding (BPE) merges neighbouring symbols by a ranked list of rules, lowest rank first.")
        : _("The tokenizer splits the text into tokens, and each token has an id."),
    controls: totalCount ? buildMergeControls(context, mergeCount, totalCount) : [],
    body: [
      buildNote(describeProgress(trace, mergeCount), "summary"),
      buildFigure({
        name: _("Tokenization"),
        fill: true,
        legend,
        drawFigure: (availableSize) => drawChips(chips, initialChips, availableSize),
        getTable: () => ({
          columns: [_("symbol"), _("token id")],
          rows: chips.map(({ label, id }) => [label, id ?? null]),
        }),
      }),
      hasWholeWords && buildNote(_("This tokenizer takes a word that is in its vocabulary whole, with no merges.")),
    ],
  };
}
