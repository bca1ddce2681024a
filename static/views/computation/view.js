// The computation view: the selected block, embedding or output as a flow of real matrices.

/** @import { Child } from "../../lib/dom.js" */
/** @import { View, ViewContext } from "../../panel/mount.js" */
/** @import { Flow } from "./layout.js" */
/** @import { Stage, Step } from "./stages/items.js" */
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { capitalizeText, quoteToken } from "../../lib/text-format.js";
import { applyAnswerVisibility } from "../../panel/answer-guard.js";
import { warmUpView } from "../../panel/warm-up.js";
import { findSublayer, formatBlockLabel, formatKindLabel } from "../../state/sublayers.js";
import { validateCell } from "./cells.js";
import {
  buildAblationButton,
  buildAblationModeSelector,
  buildFocusControls,
  buildHeadSelector,
  buildSublayerSelector,
} from "./controls.js";
import { buildFlowFigure } from "./flow-figure.js";
import { compactSegments, listOverviewSegments, resolveFocus } from "./focus.js";
import { readFocusAndCell } from "./legacy-selection.js";
import { cropPadding } from "./padding.js";
import { describeStage, listStageNodes } from "./stages/describe.js";
import { listNodes } from "./stages/items.js";
import { listSupplements } from "./supplements.js";

const TOP_TOKEN_COUNT = 8;

/** The style sheet loads with this module, so that it does not delay the first picture. */
const styleSheetLoaded = new Promise((resolve) => {
  const href = new URL("../../css/computation.css", import.meta.url).href;
  document.head.append(
    Object.assign(document.createElement("link"), { rel: "stylesheet", href, onload: resolve, onerror: resolve }),
  );
});

/** Render the selected stage. @type {View} */
export async function renderComputation(context) {
  await styleSheetLoaded;
  return isFinalOutput(context) ? applyAnswerVisibility(renderStage)(context) : renderStage(context);
}

/** Render the first block invisibly, with placeholder images and no request. @param {ViewContext} context */
export async function warmUpComputation(context) {
  await styleSheetLoaded;
  const { run, stack } = context;
  await warmUpView(renderStage, { ...context, selection: { stack, station: run.stacks[stack].stations[0]?.name } });
}

/** @param {ViewContext} context */
function isFinalOutput({ selection, model, outputStack }) {
  return selection.station === `${outputStack}.out` && Boolean(model.output_head);
}

/**
 * Return the displayed head. The snapshot drops `head` while an FFN is selected, but its block's attention is visible.
 * @param {ViewContext} context
 */
function getDisplayedHead({ scene, selection, model }) {
  const cellHead = selection.cell?.index?.length === 3 ? selection.cell.index[0] : undefined;
  return (
    [selection.head, cellHead, scene.state.selection.head].find(
      (head = -1) => Number.isInteger(head) && head >= 0 && head < model.config.heads,
    ) ?? 0
  );
}

/**
 * Return the whole block, then its dense form, then the selected sublayer with its FFN, then that sublayer.
 * @param {Stage[]} stages @param {Stage} stage @returns {Flow[][]}
 */
function listOverviewCandidates(stages, stage) {
  const flows = stages.map((item) => ({ stage: item, segments: listOverviewSegments(item) }));
  const index = stages.indexOf(stage);
  return [
    flows,
    ...(flows.length > 2 ? [flows.map((flow) => ({ ...flow, isDense: true }))] : []),
    ...(flows.length > 2 && index > 0 ? [flows.slice(1)] : []),
    ...(flows.length > 1 ? [[flows[index]]] : []),
  ];
}

/** @param {ViewContext} context @param {Stage} stage */
function formatTitle({ run, selection, stack, position }, { name, label }) {
  const sublayer = findSublayer(run, name);
  const part =
    selection.head === undefined
      ? _("{station} at {token}", {
          station: sublayer ? formatKindLabel(sublayer.kind) : label,
          token: quoteToken(run.tokens[stack][position]),
        })
      : sublayer?.kind === "cross_attn"
        ? _("cross-attention head {head}", { head: selection.head })
        : _("head {head}", { head: selection.head });
  return capitalizeText(sublayer ? _("{block}: {part}", { block: formatBlockLabel(name, run.family), part }) : part);
}

/** Lead with the instruction, unless `steps` are enlarged. @param {Step[]} [steps] @returns {Child[]} */
function buildCaption(steps) {
  const instruction = buildElement("b", { class: "pick-hint screen-only" }, _("Pick any cell to see what made it."));
  return steps
    ? [buildElement("span", { class: "step-caption" }, `${steps.map((step) => step.caption).join(" ")} `), instruction]
    : [
        instruction,
        ` ${_("Every cell is a real number of this run or of the model. Pick a title to enlarge that step.")}`,
      ];
}

/** @type {View} */
async function renderStage(context) {
  const { run, stack, selection, outputPosition, fetchForExperiment } = context;
  const stageName = selection.station;
  if (!stageName) return null;
  const predictions = isFinalOutput(context)
    ? (await fetchForExperiment("POST /api/next", { position: outputPosition })).next.slice(0, TOP_TOKEN_COUNT)
    : [];
  const head = getDisplayedHead(context);
  const sublayer = findSublayer(run, stageName);
  const stageNames = sublayer
    ? run.stacks[stack].stations.filter(({ block }) => block === sublayer.block).map(({ name }) => name)
    : [stageName];
  const stages = stageNames.map((name) => describeStage(context, name, { head, topTokens: predictions }));
  const stage = stages[stageNames.indexOf(stageName)];

  const requested = readFocusAndCell(context);
  const cell = validateCell(context, stages.flatMap(listStageNodes), requested.cell);
  const supplements = listSupplements(context, stageName);
  const supplement = Object.entries(supplements).find(([name]) => name === requested.focus)?.[1];
  const focused = requested.focus === undefined ? null : resolveFocus(stage, requested.focus);
  const focus = supplement || focused ? requested.focus : undefined;
  const caption = supplement ? [supplement.caption] : buildCaption(focused?.steps);
  // The token stepper displays the step's caption itself.
  const barCaption = selection.ride && focused ? buildCaption([]) : caption;
  const tableNode =
    (focused && listNodes(focused.segments).findLast(({ kind }) => kind === "tensor")) ??
    Object.values(stage.parts)[0].node;
  const candidates = focused ? [[{ stage, segments: focused.segments }]] : listOverviewCandidates(stages, stage);
  candidates.push(
    candidates[candidates.length - 1].map((flow) => ({ ...flow, segments: compactSegments(flow.segments) })),
  );
  const body = await (supplement?.buildBody() ??
    buildFlowFigure(context, {
      candidates: cropPadding(context, candidates, cell),
      tableNode,
      predictions,
      caption: barCaption,
      focus,
      cell,
    }));

  const focusTitles = Object.fromEntries([
    ...stage.steps.map(({ name, title }) => [name, title]),
    ...Object.entries(supplements).map(([name, { name: title }]) => [name, title]),
  ]);
  if (focus && focused)
    focusTitles[focus] ??=
      focused.steps.length > 1
        ? `${focused.steps[0].title} → ${focused.steps.at(-1)?.title}`
        : capitalizeText(tableNode.title);
  const isAttention = Boolean(sublayer?.thumbnails);
  return {
    title: formatTitle(context, stage),
    caption,
    controls: [
      stages.length > 1 && !focus && buildSublayerSelector(context, stages),
      isAttention && buildHeadSelector(context, head, cell),
      sublayer && buildAblationButton(context, stageName, isAttention ? head : undefined),
      isAttention &&
        !focus &&
        buildAblationButton(context, stageName, undefined, [_("All heads off"), _("All heads on")]),
      ...buildFocusControls(context, focusTitles, focus),
    ],
    key: supplement && focus,
    body: [buildAblationModeSelector(context, stageName, head), ...body],
  };
}
