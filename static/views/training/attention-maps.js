// The attention pattern of every head on the fixed prompt, at one evaluation or at several.

/** @import { TrainingEvaluation } from "../../api/types.js" */
/** @import { Drawing, Figure, Size } from "../../charts/marks.js" */
import { createThumbnailLegend } from "../../charts/attention-thumbnails.js";
import { createBox, createRaster, createText } from "../../charts/marks.js";
import { ATTENTION_SCALE } from "../../charts/scales.js";
import { measureMaxWidth } from "../../charts/text-metrics.js";
import { clampNumber } from "../../lib/collections.js";
import { _ } from "../../lib/i18n.js";
import { formatInteger, formatPercent } from "../../lib/number-format.js";
import { capitalizeText, formatToken, quoteToken } from "../../lib/text-format.js";
import { formatHeadLabel } from "../../state/sublayers.js";

const [GAP, LABEL_SIZE, LABEL_HEIGHT, MIN_MAP_SIZE, MAX_MAP_SIZE] = [6, 10.5, 15, 24, 260];
const TITLE_SIZE = 11.5;

/** @typedef {{name: string, shortName: string, values: (number | null)[][]}} HeadMap */

/** @param {TrainingEvaluation} evaluation @returns {HeadMap[]} */
function listHeadMaps({ attention_weights: blocks }) {
  return blocks.flatMap((patterns, block) =>
    patterns.map((rows, head) => ({
      name: formatHeadLabel(`decoder.${block}.self_attn`, head),
      shortName: `${block}.${head}`,
      values: rows.map((row) => rows.map((_row, key) => row[key] ?? null)),
    })),
  );
}

/**
 * @param {HeadMap} head @param {string} targetId @param {string[]} characters
 * @param {{x: number, y: number, size: number}} bounds
 */
function drawHeadMap({ name, values }, targetId, characters, { x, y, size }) {
  /** @type {(row: number, column: number) => string} */
  const getTooltip = (row, column) => {
    const placeholders = {
      head: capitalizeText(name),
      query: quoteToken({ text: characters[row] }),
      key: quoteToken({ text: characters[column] }),
    };
    const weight = values[row][column];
    return weight === null
      ? _("{head}: {query} may not look ahead at {key}", placeholders)
      : _("{head}: {query} gives {share} of its attention to {key}", {
          ...placeholders,
          share: formatPercent(weight),
        });
  };
  return [
    createRaster({ x, y, width: size, height: size }, values, ATTENTION_SCALE, {
      target: { id: targetId, getTooltip },
    }),
    createBox(x - 0.5, y - 0.5, size + 1, size + 1, { stroke: "divider" }),
  ];
}

/**
 * @param {HeadMap[]} heads
 * @param {number} headsPerBlock
 * @param {string[]} characters
 * @param {Size} availableSize
 * @returns {Drawing}
 */
function drawAttentionMaps(heads, headsPerBlock, characters, availableSize) {
  const computeMapSize = (/** @type {number} */ columnCount) =>
    Math.min(
      (availableSize.width - 2) / columnCount - GAP,
      (availableSize.height - 2) / Math.ceil(heads.length / columnCount) - LABEL_HEIGHT,
    );
  const labelWidth = measureMaxWidth(
    heads.map(({ name }) => name),
    Infinity,
    LABEL_SIZE,
  );
  const maxColumnCount = Math.max(1, Math.floor((availableSize.width - 2) / (labelWidth + GAP)));
  // A row contains one or two blocks, whichever gives larger maps, as far as their labels fit.
  const usesTwoBlocks =
    2 * headsPerBlock <= maxColumnCount && computeMapSize(2 * headsPerBlock) > computeMapSize(headsPerBlock);
  const columnCount = Math.min(maxColumnCount, usesTwoBlocks ? 2 * headsPerBlock : headsPerBlock);
  const mapSize = Math.floor(clampNumber(computeMapSize(columnCount), MIN_MAP_SIZE, MAX_MAP_SIZE));
  const columnWidth = Math.max(mapSize, labelWidth);
  const marks = heads.flatMap((head, index) => {
    const [x, y] = [
      1 + (index % columnCount) * (columnWidth + GAP) + (columnWidth - mapSize) / 2,
      1 + Math.floor(index / columnCount) * (mapSize + LABEL_HEIGHT),
    ];
    return [
      ...drawHeadMap(head, head.name, characters, { x, y, size: mapSize }),
      createText(x + mapSize / 2, y + mapSize + 7.5, head.name, {
        align: "center",
        size: LABEL_SIZE,
        fill: "muted",
      }),
    ];
  });
  return {
    width: availableSize.width,
    height: Math.ceil(heads.length / columnCount) * (mapSize + LABEL_HEIGHT) + 2,
    marks,
  };
}

/** @param {TrainingEvaluation} evaluation @param {string} prompt @returns {Figure} */
export function createAttentionMapsFigure(evaluation, prompt) {
  const heads = listHeadMaps(evaluation);
  const characters = [...prompt];
  const labels = characters.map((character) => formatToken({ text: character }));
  return {
    name: _("Heads"),
    fill: true,
    legend: createThumbnailLegend(),
    drawFigure: (availableSize) =>
      drawAttentionMaps(heads, evaluation.attention_weights[0].length, characters, availableSize),
    getTable: () => ({
      columns: [_("head"), _("row"), ...labels],
      rows: heads.flatMap(({ name, values }) => values.map((row, index) => [name, labels[index], ...row])),
    }),
  };
}

/**
 * Draw one titled group of maps per evaluation: stacked, or side by side if the titles fit and the maps get larger.
 * @param {{title: string, heads: HeadMap[]}[]} groups @param {string[]} characters @param {Size} availableSize
 * @returns {Drawing}
 */
function drawAttentionHistory(groups, characters, { width, height }) {
  const headCount = groups[0].heads.length;
  const titleHeight = LABEL_HEIGHT + GAP / 2;
  const titleWidth = measureMaxWidth(
    groups.map(({ title }) => title),
    Infinity,
    TITLE_SIZE,
  );
  /** @param {number} groupsPerRow @param {number} columnCount The number of maps in a row of one group. */
  const computeLayout = (groupsPerRow, columnCount) => {
    const [groupRowCount, rowCount] = [groups.length / groupsPerRow, Math.ceil(headCount / columnCount)];
    const groupWidth = (width - 2 + GAP) / groupsPerRow;
    const maxHeight = (height / groupRowCount - titleHeight) / rowCount - LABEL_HEIGHT;
    const maxWidth = (groupWidth - GAP) / columnCount - GAP;
    const size = Math.max(1, Math.floor(Math.min(maxWidth, clampNumber(maxHeight, MIN_MAP_SIZE, MAX_MAP_SIZE))));
    const groupHeight = titleHeight + rowCount * (size + LABEL_HEIGHT);
    return { groupsPerRow, columnCount, groupWidth, groupHeight, size, height: groupRowCount * groupHeight };
  };
  const [stacked, sideBySide] = [computeLayout(1, headCount), computeLayout(groups.length, 2)];
  const layout = sideBySide.size > stacked.size && titleWidth + GAP < sideBySide.groupWidth ? sideBySide : stacked;
  const { groupsPerRow, columnCount, groupWidth, groupHeight, size } = layout;
  const marks = groups.flatMap(({ title, heads }, groupIndex) => {
    const left = 1 + (groupIndex % groupsPerRow) * groupWidth;
    const top = Math.floor(groupIndex / groupsPerRow) * groupHeight;
    return [
      createText(left, top + LABEL_HEIGHT / 2 + 1, title, { size: TITLE_SIZE }),
      ...heads.flatMap((head, index) => {
        const x = left + (index % columnCount) * (size + GAP);
        const y = top + titleHeight + Math.floor(index / columnCount) * (size + LABEL_HEIGHT);
        return [
          ...drawHeadMap(head, `${groupIndex} ${head.name}`, characters, { x, y, size }),
          createText(x + size / 2, y + size + LABEL_HEIGHT / 2, head.shortName, {
            align: "center",
            size: LABEL_SIZE,
            fill: "muted",
          }),
        ];
      }),
    ];
  });
  return { width, height: layout.height, marks };
}

/** @param {TrainingEvaluation[]} evaluations @param {string} prompt @returns {Figure} */
export function createAttentionHistoryFigure(evaluations, prompt) {
  const groups = evaluations.map((evaluation) => ({
    title: formatEvaluationTitle(evaluation),
    heads: listHeadMaps(evaluation),
  }));
  const characters = [...prompt];
  const labels = characters.map((character) => formatToken({ text: character }));
  return {
    name: _("Attention weights"),
    fill: true,
    legend: createThumbnailLegend(),
    drawFigure: (availableSize) => drawAttentionHistory(groups, characters, availableSize),
    getTable: () => ({
      columns: [_("head"), _("row"), ...labels],
      rows: groups.flatMap(({ title, heads }) =>
        heads.flatMap(({ name, values }) => values.map((row, index) => [`${title}: ${name}`, labels[index], ...row])),
      ),
    }),
  };
}

/** @param {TrainingEvaluation} evaluation */
export function formatEvaluationTitle({ step }) {
  return step ? _("At step {step}", { step: formatInteger(step) }) : _("Before training");
}
