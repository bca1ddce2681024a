// The parts of a model in execution order, with their shapes and parameter counts. Each opens its computation.

/** @import { ModelPart, StackName } from "../../api/types.js" */
/** @import { Drawing, Size } from "../../charts/marks.js" */
/** @import { View, ViewContext } from "../../panel/mount.js" */
import { buildFigure } from "../../charts/figure.js";
import { createBox, createText } from "../../charts/marks.js";
import { measureMaxWidth } from "../../charts/text-metrics.js";
import { clampNumber } from "../../lib/collections.js";
import { _, ngettext } from "../../lib/i18n.js";
import { formatInteger, formatShape } from "../../lib/number-format.js";
import { listOutputTokens } from "../../state/output-head.js";
import { getKindColor, listStacks } from "../../state/sublayers.js";
import { formatSublayerKind } from "./stages/sublayer.js";

/**
 * One bar. A sublayer's bar sums that sublayer over all blocks of its stack.
 * @typedef {{stageName: string, label: string, color: string, parts: ModelPart[], outputShape: number[]}} PartGroup
 */

/** @param {ModelPart[]} parts */
function countParameters(parts) {
  return parts.reduce((sum, { parameters }) => sum + parameters, 0);
}

/** @param {ModelPart} part */
function formatWeightShapes({ name, weights }) {
  return Object.entries(weights).map(([weight, sizes]) => `${weight.replace(`${name}.`, "")}: ${formatShape(sizes)}`);
}

/** @param {ViewContext} context @param {StackName} stack @returns {PartGroup[]} */
function listPartGroups(context, stack) {
  const { run, model, outputStack } = context;
  const head = model.output_head;
  const findParts = (/** @type {string[]} */ names) => model.parts.filter(({ name }) => names.includes(name));
  const formatLabel = (/** @type {string} */ part) =>
    run.family !== "encoder-decoder"
      ? part
      : stack === "encoder"
        ? _("Encoder: {part}", { part })
        : _("Decoder: {part}", { part });
  const { stations: sublayers } = run.stacks[stack];
  const outputShape = [run.tokens[stack].length, model.config.width];
  const isLastStack = stack === outputStack;
  return [
    {
      stageName: `${stack}.embed`,
      label: formatLabel(_("Embedding")),
      color: "embedding",
      parts: findParts([`${stack}.embed`, ...(stack === listStacks(run)[0] ? ["embed"] : [])]),
      outputShape,
    },
    ...Array.from(
      Map.groupBy(sublayers, ({ kind }) => kind),
      ([kind, group]) => ({
        stageName: group[0].name,
        label: formatLabel(`${formatSublayerKind(kind)} × ${group.length}`),
        color: getKindColor(kind),
        parts: findParts(group.map(({ name }) => name)),
        outputShape,
      }),
    ),
    {
      stageName: `${stack}.out`,
      label: formatLabel(_("Output")),
      color: "output",
      parts: findParts([`${stack}.norm`, ...(isLastStack ? ["output"] : [])]),
      outputShape: isLastStack && head ? [listOutputTokens(context).length, head.size] : outputShape,
    },
  ];
}

/** @param {ViewContext} context @param {PartGroup[]} groups @param {Size} availableSize @returns {Drawing} */
function drawPartGroups({ scene }, groups, { width, height }) {
  const [headingHeight, size] = [18, width < 420 ? 11 : 13];
  const rowHeight = clampNumber((height - headingHeight) / groups.length, 18, 84);
  const counts = groups.map(({ parts }) => countParameters(parts));
  const shapeLabels = groups.map(({ outputShape }) => formatShape(outputShape));
  const left =
    measureMaxWidth(
      groups.map(({ label }) => label),
      Infinity,
      size,
    ) + 12;
  const shapeWidth = measureMaxWidth([_("output shape"), ...shapeLabels], Infinity, size - 2);
  const maxBarWidth = Math.max(
    8,
    width - left - shapeWidth - measureMaxWidth(counts.map(formatInteger), Infinity, size) - 24,
  );
  const headingStyle = { size: size - 2, fill: "muted" };
  const marks = groups.flatMap(({ stageName, label, color, parts }, index) => {
    const y = headingHeight + (index + 0.5) * rowHeight;
    const barWidth = Math.max(1, (maxBarWidth * counts[index]) / Math.max(...counts));
    const weightShapes =
      stageName.split(".").length > 2 ? formatWeightShapes(parts[0]) : parts.flatMap(formatWeightShapes);
    const target = {
      id: stageName,
      getTooltip: () =>
        [`${label}: ${ngettext("{count} parameter", "{count} parameters", counts[index])}`, ...weightShapes].join("\n"),
      onActivate: () => scene.selectSublayer(stageName),
    };
    return [
      createText(left - 8, y, label, { size, bold: true, align: "right" }),
      createBox(left, y - rowHeight * 0.32, barWidth, rowHeight * 0.64, { fill: color, radius: 3 }),
      createText(left + barWidth + 6, y, formatInteger(counts[index]), { size }),
      createText(width - 2, y, shapeLabels[index], { ...headingStyle, align: "right" }),
      createBox(0, y - rowHeight / 2, width, rowHeight, { target }),
    ];
  });
  marks.push(
    createText(left, 8, _("parameters"), headingStyle),
    createText(width - 2, 8, _("output shape"), { ...headingStyle, align: "right" }),
  );
  return { width, height: headingHeight + groups.length * rowHeight, marks };
}

/** @type {View} */
export function renderParameters(context) {
  const { run, model } = context;
  const groups = listStacks(run).flatMap((stack) => listPartGroups(context, stack));
  const getTable = () => ({
    columns: [_("part"), _("parameters"), _("weights")],
    rows: model.parts.map((part) => [part.name, part.parameters, formatWeightShapes(part).join("; ")]),
  });
  return {
    title: _("{model}: {count} parameters", { model: _(model.title), count: formatInteger(model.parameters ?? 0) }),
    caption: _(
      "The learned numbers (parameters) of each part, summed over its blocks. Pick a part to see its computation.",
    ),
    body: [
      buildFigure({
        name: _("Parameters by part"),
        fill: true,
        getTable,
        drawFigure: (availableSize) => drawPartGroups(context, groups, availableSize),
      }),
    ],
  };
}
