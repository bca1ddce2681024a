// The speech view: the transcript, its cross-attention over the spectrogram, and the switches of the alignment heads.

/** @import { Experiment } from "../../api/types.js" */
/** @import { View, ViewContext } from "../../panel/mount.js" */
/** @import { Alignment } from "./alignment-figure.js" */
import { fetchJobResult } from "../../api/cache.js";
import { buildFigure } from "../../charts/figure.js";
import { createRange } from "../../lib/collections.js";
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { playAudio } from "../../state/audio-playback.js";
import { setContinuation } from "../../state/generation.js";
import { createAblationUpdate, findAblation, removeInterventions } from "../../state/interventions.js";
import { getAudioSettings } from "../../state/media.js";
import { validateIndex } from "../../state/scene.js";
import { findSublayer, formatHeadLabel } from "../../state/sublayers.js";
import { buildButton, buildSelect, buildSwitch } from "../../ui/controls.js";
import { createAlignmentFigure } from "./alignment-figure.js";
import { fetchSpectrogram } from "./spectrogram.js";

/** A cross-attention head, as its block and its index. @typedef {[number, number]} Head */

/** Playback adds this before and after a word's interval, which is often shorter than the spoken word. */
const PLAYBACK_MARGIN_SECONDS = 0.06;

/** @param {number} block */
function formatSublayerName(block) {
  return `decoder.${block}.cross_attn`;
}

/** @param {Head[]} heads @param {Head | undefined} head */
function findHeadIndex(heads, head) {
  return heads.findIndex((other) => String(other) === String(head));
}

/** An open cross-attention head takes precedence over `speechHead`. @param {ViewContext} context @param {Head[]} heads */
function getDisplayedHead({ run, selection }, heads) {
  const sublayer = findSublayer(run, selection.station);
  const isOpen = sublayer?.kind === "cross_attn" && selection.head !== undefined;
  return heads[findHeadIndex(heads, isOpen ? [sublayer.block, selection.head] : selection.speechHead)];
}

/** The transcript starts after the prompt, so stepping through it sends no request. @param {Experiment} experiment @param {AbortSignal} signal @param {Head} [head] */
function fetchAlignment(experiment, signal, head) {
  const body = { experiment: { ...experiment, continuation: undefined }, head };
  return fetchJobResult("POST /api/alignment", { body, signal });
}

/** Return the index of the word that the selected position predicts, or -1. @param {ViewContext} context @param {Alignment} alignment */
function findPredictedWord({ run, outputPosition }, { ids, words }) {
  const isOnTranscript = run.tokens.decoder.slice(0, outputPosition + 1).every(({ id }, index) => id === ids[index]);
  return words.findIndex(
    ({ start, stop }) => isOnTranscript && start <= outputPosition + 1 && outputPosition + 1 < stop,
  );
}

/** @param {ViewContext} context @param {Head[]} heads @param {Head[]} alignmentHeads @param {Head | undefined} displayedHead */
function buildHeadSelect({ scene, selection }, heads, alignmentHeads, displayedHead) {
  const labels = heads.map(([block, head]) => {
    const label = formatHeadLabel(formatSublayerName(block), head);
    return findHeadIndex(alignmentHeads, [block, head]) < 0 ? label : `${label} ★`;
  });
  const selectHead = (/** @type {number} */ index) => {
    const inspectorFields = selection.station?.endsWith(".cross_attn") && { head: undefined, cell: undefined };
    scene.updateSelection({ speechHead: heads[index - 1], ...inspectorFields });
  };
  const meanLabel = alignmentHeads.length ? `${_("Alignment heads")} ★` : _("mean of the heads");
  return buildSelect(_("Head"), [meanLabel, ...labels], 1 + findHeadIndex(heads, displayedHead), selectHead);
}

/** @param {ViewContext} context @param {Head} head @param {string} label */
function buildHeadSwitch({ scene, experiment }, [block, head], label) {
  const sublayer = formatSublayerName(block);
  const element = buildSwitch(label, !findAblation(experiment, sublayer, head), (isChecked) =>
    scene.updateState(createAblationUpdate(scene.state.experiment, sublayer, head, isChecked ? null : "zero")),
  );
  return { ...element, props: { ...element.props, "aria-label": formatHeadLabel(sublayer, head) } };
}

/** @param {Alignment} alignment @param {Alignment | false} baseline */
function buildTranscript(alignment, baseline) {
  /** @type {[string, Alignment][]} */
  const rows = baseline
    ? [
        [_("Written, with changes"), alignment],
        [_("Baseline (no changes)"), baseline],
      ]
    : [[_("Transcript"), alignment]];
  const children = rows.flatMap(([name, { text, ended }]) => [
    buildElement("dt", {}, name),
    buildElement(
      "dd",
      { dir: "auto", tabindex: 0 },
      ended ? text.trim() : _("{text} (stopped at the token limit)", { text: text.trim() }),
    ),
  ]);
  return buildElement("dl", { class: "generated-text" }, children);
}

/** @type {View} */
export async function renderSpeech(context) {
  const { scene, run, experiment, selection, signal } = context;
  const { decoder_blocks: blockCount, heads: headCount } = context.model.config;
  const alignmentHeads = getAudioSettings(context.model)?.alignment_heads ?? [];
  const heads = createRange(blockCount).flatMap((block) =>
    createRange(headCount).map((head) => /** @type {Head} */ ([block, head])),
  );
  const displayedHead = getDisplayedHead(context, heads);
  const [spectrogram, alignment, baseline] = await Promise.all([
    fetchSpectrogram(context),
    fetchAlignment(experiment, signal, displayedHead),
    run.changed && fetchAlignment(removeInterventions(experiment), signal),
  ]);
  const { ids, words } = alignment;
  const predictedIndex = validateIndex(findPredictedWord(context, alignment), words.length);
  const selected = validateIndex(selection.spokenWord, words.length) ?? predictedIndex;
  const figure = createAlignmentFigure(spectrogram, alignment, {
    selected,
    onPlay: () => playAudio(scene),
    onSelect(index) {
      const { start_seconds: start, stop_seconds: stop } = words[index];
      playAudio(scene, Math.max(0, start - PLAYBACK_MARGIN_SECONDS), stop + PLAYBACK_MARGIN_SECONDS);
      scene.updateSelection({ spokenWord: index });
    },
  });

  const promptLength = run.tokens.decoder.length - (experiment.continuation?.length ?? 0);
  const wordStart = selected === undefined || selected === predictedIndex ? -1 : words[selected].start;
  const predictWord = () => setContinuation(scene, ids.slice(promptLength, wordStart));
  const hasOwnSwitch = displayedHead && findHeadIndex(alignmentHeads, displayedHead) < 0;
  return {
    title: _("Words against time"),
    caption: _(
      "The encoder reads this spectrogram. Each row is the cross-attention that writes one word. Pick a word to hear that part.",
    ),
    controls: [
      wordStart >= promptLength && buildButton(_("Step to this word"), predictWord),
      buildButton(_("Listen"), () => playAudio(scene)),
      hasOwnSwitch && buildHeadSwitch(context, displayedHead, displayedHead.join(".")),
      buildHeadSelect(context, heads, alignmentHeads, displayedHead),
    ],
    body: [
      buildElement(
        "div",
        { class: "speech-summary" },
        buildTranscript(alignment, baseline),
        alignmentHeads.length > 0 &&
          buildElement(
            "div",
            { class: "row", role: "group", "aria-label": _("Alignment heads") },
            buildElement("span", { class: "note" }, `${_("Alignment heads")} ★`),
            alignmentHeads.map((head) => buildHeadSwitch(context, head, head.join("."))),
          ),
      ),
      buildFigure(figure),
    ],
  };
}
