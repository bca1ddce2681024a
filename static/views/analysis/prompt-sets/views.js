// Attribution, the head ablation sweep and activation patching, averaged over a prompt set.

/** @import { ExperimentFields, JobResult, SetResult } from "../../../api/types.js" */
/** @import { Figure } from "../../../charts/marks.js" */
/** @import { View, ViewContext } from "../../../panel/mount.js" */
/** @import { ViewContent } from "../../../panel/view-layout.js" */
/** @import { LabeledPart } from "./figures.js" */
/** @import { PromptSet } from "./requests.js" */
import { buildFigure } from "../../../charts/figure.js";
import { resolveKey } from "../../../lib/collections.js";
import { buildElement } from "../../../lib/dom.js";
import { _ } from "../../../lib/i18n.js";
import { formatSigned } from "../../../lib/number-format.js";
import { capitalizeText, quoteToken } from "../../../lib/text-format.js";
import { subscribeToJob } from "../../../panel/job-progress.js";
import { formatSublayerLabel, parseSublayerName } from "../../../state/sublayers.js";
import { buildChoiceGroup, buildNote, buildSelect } from "../../../ui/controls.js";
import { formatPartLabel } from "../../shared/part-label.js";
import { buildPromptSetChooser } from "./chooser.js";
import {
  createMeanHeadFigure,
  createMeanPositionFigure,
  createSpreadFigure,
  formatDistribution,
  rankParts,
} from "./figures.js";
import { METRIC_LABELS } from "./requests.js";

/** @typedef {"POST /api/prompt-set/attribution" | "POST /api/prompt-set/sweep" | "POST /api/prompt-set/patching"} SetEndpoint */

/**
 * `figure` shows the means, beside the spread of `parts`.
 * @typedef {{parts: LabeledPart[], summary: string, figure: Figure}} SetReport
 */

/**
 * Render the job at `endpoint` on the chosen set. A partial result is shown while it runs, and after Cancel.
 * @template {SetEndpoint} E
 * @param {ViewContext} context
 * @param {Omit<ViewContent, "body">} content
 * @param {E} endpoint
 * @param {(promptSet: PromptSet) => Omit<ExperimentFields<E>, "pairs">} getFields
 * @param {(result: JobResult<E>, promptSet: PromptSet) => SetReport} buildReport
 * @returns {Promise<ViewContent>}
 */
async function renderSetJob(context, content, endpoint, getFields, buildReport) {
  const chooser = await buildPromptSetChooser(context);
  const { promptSet, notes } = chooser;
  const controls = [...chooser.controls, ...(content.controls ?? [])];
  if (!promptSet) return { ...content, controls, body: notes };
  const { pairs } = promptSet;
  // The server ignores these fields. Constant values keep the job running while the scene's text changes.
  const inputFields = {
    text: pairs[0].clean,
    target: undefined,
    chat: undefined,
    continuation: undefined,
    patches: undefined,
  };
  const fields = { experiment: { ...context.experiment, ...inputFields }, pairs, ...getFields(promptSet) };
  const job = subscribeToJob(context, endpoint, /** @type {any} */ (fields));
  const lines = /** @type {{partial?: JobResult<E>}[]} */ (job.lines);
  const result = job.result ?? lines.findLast(({ partial }) => partial)?.partial;
  const report = result && buildReport(result, promptSet);
  const progress = { done: /** @type {SetResult | undefined} */ (result)?.baseline.values.length, total: pairs.length };
  const partialNote = result && buildNote(_("These are the first {done} of {total} pairs.", progress));
  return {
    ...content,
    controls,
    inputLabel: promptSet.title,
    body: [
      ...notes,
      context.run.changed && buildNote(_("Your changes apply to every pair, except patches."), "hint"),
      job.status
        ? buildElement("div", { class: "row job-status" }, partialNote, job.status)
        : buildNote(capitalizeText(report?.summary ?? ""), "summary"),
      report &&
        buildElement(
          "div",
          { class: "columns set-figures" },
          buildElement("div", { class: "wide" }, buildFigure(report.figure)),
          buildElement("div", {}, buildFigure(createSpreadFigure(context, report.parts))),
        ),
    ],
  };
}

/** @param {ViewContext} context @param {SetResult} result @returns {LabeledPart[]} */
function labelParts({ run }, { parts }) {
  return parts.map((part) => ({ ...part, label: formatPartLabel(part, run.family) }));
}

/**
 * Return the placeholders that describe `leader`. `count` is the number of pairs in which no part has a larger score.
 * @param {LabeledPart} leader @param {LabeledPart[]} parts @param {(value: number) => number} getScore
 */
function describeLeader(leader, parts, getScore) {
  const leadingValues = leader.values.filter(
    (value, index) => value !== null && parts.every(({ values }) => getScore(values[index] ?? 0) <= getScore(value)),
  );
  const value = formatDistribution(leader);
  return { part: leader.label, value, count: leadingValues.length, total: leader.values.length };
}

/** @type {View} */
export function renderSetAttribution(context) {
  const content = {
    title: _("Why these answers?"),
    caption: _(
      "What each part adds directly to the right answers' logits, minus the wrong ones'. A part that works through later parts gets no credit, and other wordings can use other parts.",
    ),
  };
  return renderSetJob(
    context,
    content,
    "POST /api/prompt-set/attribution",
    () => ({}),
    (result) => {
      const parts = labelParts(context, result).filter(({ name }) => !name.endsWith(".bias"));
      const leader = parts.reduce((best, part) => (part.mean > best.mean ? part : best));
      const summary = _(
        "{part} adds most, {value}, to {measure}, which is {baseline}. Pairs in which it leads: {count} of {total}.",
        {
          ...describeLeader(leader, parts, (value) => value),
          measure: METRIC_LABELS.logit_difference,
          baseline: formatDistribution(result.baseline),
        },
      );
      return { parts, summary, figure: createMeanHeadFigure(context, parts, _("mean direct effect")) };
    },
  );
}

/** @type {View} */
export function renderSetSweep(context) {
  const { scene, selection } = context;
  const modes = { zero: _("zeros"), mean: _("its average") };
  const mode = resolveKey(modes, selection.sweepMode, "zero");
  const content = {
    title: _("Try every head"),
    caption: _(
      "What is lost when one head alone is off. Heads that stand in for each other can all look idle, and zeros can overstate early heads.",
    ),
    controls: [
      buildElement(
        "span",
        { class: "row" },
        _("In its place:"),
        buildChoiceGroup(_("In its place"), modes, mode, (sweepMode) => scene.updateSelection({ sweepMode })),
      ),
    ],
  };
  return renderSetJob(
    context,
    content,
    "POST /api/prompt-set/sweep",
    ({ metric }) => ({ metric, mode }),
    (result, { metricLabel }) => {
      const parts = labelParts(context, result);
      const summary = _(
        "{part} matters most, {value}, for {measure}, which is {baseline}. Pairs in which it leads: {count} of {total}.",
        {
          ...describeLeader(rankParts(parts)[0], parts, Math.abs),
          measure: metricLabel,
          baseline: formatDistribution(result.baseline),
        },
      );
      return { parts, summary, figure: createMeanHeadFigure(context, parts, _("mean total effect")) };
    },
  );
}

/**
 * @param {ViewContext} context @param {JobResult<"POST /api/prompt-set/patching">} result @returns {LabeledPart[]}
 */
function labelPatches(context, result) {
  return labelParts(context, result).map((part) => {
    if (part.position === undefined) return part;
    const token = quoteToken(result.tokens[parseSublayerName(part.name).stack][part.position]);
    const station = formatSublayerLabel(part.name, context.run.family);
    return { ...part, label: _("{token} at {station}", { token, station }) };
  });
}

/**
 * A changed token's own stream initially carries the whole difference, so for streams this reports where it reaches
 * the last token.
 * @param {JobResult<"POST /api/prompt-set/patching">} result @param {LabeledPart[]} parts @param {boolean} isByStream
 */
function summarizePatches({ baseline, source, tokens }, parts, isByStream) {
  const [leader] = rankParts(parts);
  if (!leader.mean) return _("None of these patches moves it.");
  const carriesMost = (/** @type {LabeledPart} */ { name, position, mean }) =>
    name.startsWith("decoder.") && position === tokens.decoder.length - 1 && mean / (source.mean - baseline.mean) > 0.5;
  const thresholdPart = isByStream && parts.find(carriesMost);
  return thresholdPart
    ? _("Over half of that difference has reached {piece}.", { piece: thresholdPart.label })
    : _("Copying {piece} moves it most, by {change}.", { piece: leader.label, change: formatDistribution(leader) });
}

/** @type {View} */
export function renderSetPatching(context) {
  const { scene, selection, run } = context;
  const tabs = { stream: _("Patch the residual stream"), write: _("Patch sublayers"), head: _("Patch heads") };
  const [tabIds, part] = [Object.keys(tabs), resolveKey(tabs, selection.patching, "stream")];
  const stacks = { encoder: _("Encoder"), decoder: _("Decoder") };
  const content = {
    title: _("Compare and patch"),
    caption: _(
      "Each piece is copied in from the corrupted text. Pairs line up at their last tokens, and the longest labels the rows. It finds where the difference travels, not all that the answer needs.",
    ),
    controls: [
      buildSelect(_("Show"), Object.values(tabs), tabIds.indexOf(part), (index) =>
        scene.updateSelection({ patching: tabIds[index] }),
      ),
      part !== "head" &&
        run.family === "encoder-decoder" &&
        buildChoiceGroup(_("Stack"), stacks, context.stack, (stack) =>
          scene.updateSelection({ stack, position: undefined, station: undefined, head: undefined }),
        ),
    ],
  };
  return renderSetJob(
    context,
    content,
    "POST /api/prompt-set/patching",
    ({ metric }) => ({ metric, part }),
    (result, { metricLabel }) => {
      const [parts, unit] = [labelPatches(context, result), _("mean change")];
      const firstSentence = _("On average {measure} is {clean}, and in the corrupted texts {corrupted}.", {
        measure: metricLabel,
        clean: formatSigned(result.baseline.mean),
        corrupted: formatSigned(result.source.mean),
      });
      return {
        parts,
        summary: `${firstSentence} ${summarizePatches(result, parts, part === "stream")}`,
        figure:
          part === "head"
            ? createMeanHeadFigure(context, parts, unit)
            : createMeanPositionFigure(result, parts, context.stack, unit),
      };
    },
  );
}
