// A grid of attention pattern thumbnails, one per head.

/** @import { SublayerOverview } from "../../api/types.js" */
/** @import { Drawing, Figure, Mark, Rect, Size } from "../../charts/marks.js" */
/** @import { ViewContext } from "../../panel/mount.js" */
import { createThumbnailLegend, decodeThumbnails } from "../../charts/attention-thumbnails.js";
import { createBox, createOutline, createRaster, createText, createTextLines, drawCross } from "../../charts/marks.js";
import { ATTENTION_SCALE } from "../../charts/scales.js";
import { measureMaxWidth, splitIntoTwoLines } from "../../charts/text-metrics.js";
import { createRange } from "../../lib/collections.js";
import { _ } from "../../lib/i18n.js";
import { capitalizeText } from "../../lib/text-format.js";
import { findAblation } from "../../state/interventions.js";
import { formatBlockLabel, formatHeadLabel, formatSublayerLabel } from "../../state/sublayers.js";
import { createAttentionTable } from "./attention-table.js";

const [MIN_THUMBNAIL_SIZE, MAX_THUMBNAIL_SIZE, GAP, GROUP_GAP, NUMBER_HEIGHT] = [20, 260, 3, 10, 12];
const [TITLE_SIZE, TITLE_LINE_HEIGHT] = [11, 13];

/** @typedef {{sublayer: SublayerOverview, maps: (number | null)[][][]}} HeadGroup */

/**
 * Returns additional marks for a head's thumbnail.
 * @typedef {(sublayer: string, head: number, rect: Rect) => Mark[]} HeadOverlay
 */
/**
 * Returns an additional line for a head's tooltip.
 * @typedef {(sublayer: string, head: number) => string} HeadAnnotation
 */

/** A job redraws the grid many times. The painter caches the pixels of a frozen map. @type {WeakMap<object, HeadGroup["maps"]>} */
const decodedMaps = new WeakMap();

/** @param {SublayerOverview} sublayer @returns {HeadGroup[]} */
function createHeadGroup(sublayer) {
  if (!sublayer.thumbnails) return [];
  const maps = decodedMaps.get(sublayer) ?? decodeThumbnails(sublayer.thumbnails);
  maps.forEach((map) => Object.freeze(map));
  decodedMaps.set(sublayer, maps);
  return [{ sublayer, maps }];
}

/**
 * Return the most compact grid for the largest thumbnail size that fits `availableSize`, or for `MIN_THUMBNAIL_SIZE`.
 * A group is at least as wide as its title.
 * @param {string[]} titles @param {number} headCount @param {Size} availableSize
 */
function computeGridLayout(titles, headCount, availableSize) {
  const groupCount = titles.length;
  const titleOptions = [
    titles.map((title) => [title]),
    titles.map((title) => splitIntoTwoLines(title).filter(Boolean)),
  ].map((titleLines) => ({
    titleLines,
    titleWidth: groupCount > 1 ? measureMaxWidth(titleLines.flat(), Infinity, TITLE_SIZE) : 0,
    titleHeight: groupCount > 1 ? 5 + TITLE_LINE_HEIGHT * Math.max(...titleLines.map(({ length }) => length)) : 0,
  }));
  const findCompactLayout = (/** @type {number} */ thumbnailSize) =>
    createRange(headCount)
      .flatMap((index) => titleOptions.map((titleOption) => ({ columnCount: index + 1, ...titleOption })))
      .map(({ columnCount, titleLines, titleWidth, titleHeight }) => {
        const width = Math.max(titleWidth, columnCount * (thumbnailSize + GAP)) + GROUP_GAP;
        const height = titleHeight + Math.ceil(headCount / columnCount) * (thumbnailSize + NUMBER_HEIGHT + GAP);
        const groupsPerRow = Math.floor((availableSize.width + GROUP_GAP - 2) / width);
        return {
          thumbnailSize,
          columnCount,
          width,
          height,
          titleLines,
          titleHeight,
          groupsPerRow,
          totalHeight: Math.ceil(groupCount / groupsPerRow) * height + 2,
        };
      })
      .filter(({ columnCount }) => groupCount === 1 || columnCount > 1 || headCount === 1)
      .reduce((best, option) => (option.totalHeight < best.totalHeight ? option : best));
  // The height grows with the thumbnail size, so bisect.
  let [minSize, maxSize] = [MIN_THUMBNAIL_SIZE, MAX_THUMBNAIL_SIZE];
  while (minSize < maxSize) {
    const size = Math.ceil((minSize + maxSize) / 2);
    if (findCompactLayout(size).totalHeight > availableSize.height) maxSize = size - 1;
    else minSize = size;
  }
  return findCompactLayout(minSize);
}

/**
 * @param {ViewContext} context
 * @param {HeadGroup[]} groups
 * @param {HeadOverlay} drawOverlay
 * @param {HeadAnnotation} getAnnotation
 * @param {Size} availableSize
 * @returns {Drawing}
 */
function drawHeadGrid({ run, scene, experiment, selection }, groups, drawOverlay, getAnnotation, availableSize) {
  const { thumbnailSize, columnCount, width, height, titleLines, titleHeight, groupsPerRow, totalHeight } =
    computeGridLayout(
      groups.map(({ sublayer: { name } }) =>
        run.family === "encoder-decoder" ? formatSublayerLabel(name, run.family) : formatBlockLabel(name),
      ),
      groups[0].maps.length,
      availableSize,
    );
  const marks = groups.flatMap(({ sublayer: { name }, maps }, index) => {
    const [left, top] = [2 + (index % groupsPerRow) * width, 2 + Math.floor(index / groupsPerRow) * height];
    const thumbnails = maps.flatMap((values, head) => {
      const y = top + titleHeight + Math.floor(head / columnCount) * (thumbnailSize + NUMBER_HEIGHT + GAP);
      const rect = {
        x: left + (head % columnCount) * (thumbnailSize + GAP),
        y,
        width: thumbnailSize,
        height: thumbnailSize,
      };
      const ablation = findAblation(experiment, name, head) ?? findAblation(experiment, name);
      const isSelected = name === selection.station && head === selection.head;
      const headLabel = formatHeadLabel(name, head, run.family);
      const getTooltip = () =>
        `${capitalizeText(ablation ? _("{part} off", { part: headLabel }) : headLabel)}\n${getAnnotation(name, head)}`.trim();
      const target = {
        id: `${name}/${head}`,
        getTooltip,
        onActivate: () => (isSelected ? scene.clearSelection() : scene.selectSublayer(name, head)),
      };
      return [
        ...(ablation ? drawCross(rect) : [createRaster(rect, values, ATTENTION_SCALE)]),
        createText(rect.x + thumbnailSize / 2, y + thumbnailSize + 7, String(head), {
          align: "center",
          size: 10.5,
          fill: "muted",
        }),
        ...drawOverlay(name, head, rect),
        createBox(rect.x - 0.5, y - 0.5, thumbnailSize + 1, thumbnailSize + 1, {
          stroke: ablation ? undefined : "divider",
          target,
        }),
        ...(isSelected ? [createOutline(rect)] : []),
      ];
    });
    return titleHeight
      ? [
          ...createTextLines(left, top + 7, titleLines[index], TITLE_LINE_HEIGHT, { size: TITLE_SIZE, bold: true }),
          ...thumbnails,
        ]
      : thumbnails;
  });
  return { width: availableSize.width, height: totalHeight, marks };
}

/**
 * @param {ViewContext} context
 * @param {SublayerOverview[]} sublayers
 * @param {HeadOverlay} drawOverlay
 * @param {HeadAnnotation} getAnnotation
 * @returns {Figure}
 */
export function createHeadGridFigure(context, sublayers, drawOverlay = () => [], getAnnotation = () => "") {
  const groups = sublayers.flatMap(createHeadGroup);
  return {
    name: _("Heads"),
    fill: true,
    legend: createThumbnailLegend(),
    drawFigure: (availableSize) => drawHeadGrid(context, groups, drawOverlay, getAnnotation, availableSize),
    getTable: () => createAttentionTable(context, sublayers),
  };
}
