// Fetches the values that a flow displays: pooled images, and exact numbers where they are printed.

/** @import { ResponseBody } from "../../api/types.js" */
/** @import { PooledImage } from "../../charts/pooled-image.js" */
/** @import { ColorScale } from "../../charts/scales.js" */
/** @import { ViewContext } from "../../panel/mount.js" */
/** @import { RemoteTable, TableData } from "../../ui/table.js" */
/** @import { ImageSpec } from "./image-requests.js" */
/** @import { MatrixNode } from "./stages/items.js" */
import { fetchCached } from "../../api/cache.js";
import { createImageScale, decodeImage } from "../../charts/pooled-image.js";
import { ATTENTION_SCALE, createDivergingScale } from "../../charts/scales.js";
import { createRange } from "../../lib/collections.js";
import { formatToken } from "../../lib/text-format.js";
import { fetchImages } from "./image-requests.js";

/**
 * `values` are in display order, with null for a masked cell. `strides` are the rows and columns that one value covers.
 * Unless `isExact`, they are for colors only.
 * @typedef {{values: (number | null)[][], scale: ColorScale, strides: number[], isExact: boolean}} MatrixValues
 */
/** @typedef {ResponseBody<"POST /api/next">["next"]} Predictions */

/** A larger attention matrix has no space for numbers at any size. */
const MAX_EXACT_CELL_COUNT = 900;
/** Half of the limit of `/api/tensor`. */
const MAX_RESPONSE_VALUE_COUNT = 500000;
/** The largest images, as [rows, columns]. */
const IMAGE_SIZES = {
  overview: { tensor: [64, 128], weight: [48, 96] },
  enlarged: { tensor: [160, 384], weight: [96, 192] },
};

/** @type {WeakMap<PooledImage, number[][]>} */
const transposedImages = new WeakMap();

/** The result is cached and frozen, like that of `decodeImage`. @param {PooledImage} image */
function decodeTransposedImage(image) {
  const values = decodeImage(image);
  const transposed = transposedImages.get(image) ?? values[0].map((_value, column) => values.map((row) => row[column]));
  Object.freeze(transposed);
  transposedImages.set(image, transposed);
  return transposed;
}

/** @param {(number | null)[][]} values @param {(number | null)[][] | undefined} mask */
function applyMask(values, mask) {
  return mask
    ? values.map((row, rowIndex) => row.map((value, column) => (mask[rowIndex][column] ? value : null)))
    : values;
}

/** @param {MatrixNode} node */
function hasExactValues({ style, shape }) {
  return style === "attention" && shape[0] * shape[1] <= MAX_EXACT_CELL_COUNT;
}

/**
 * Fetch the rows from `start` up to, but excluding, `stop` of the tensor `node`, with its mask applied.
 * @param {ViewContext} context @param {MatrixNode} node @param {{start?: number, stop?: number}} rows
 */
async function fetchRows({ experiment }, { name, head, maskName }, rows) {
  const fetchTensor = async (/** @type {{name: string, head?: number}} */ tensor) =>
    /** @type {number[][]} */ (
      (await fetchCached("POST /api/tensor", { body: { experiment, ...tensor, ...rows } })).values
    );
  const [values, mask] = await Promise.all([
    fetchTensor({ name, head }),
    maskName ? fetchTensor({ name: maskName }) : undefined,
  ]);
  return applyMask(values, mask);
}

/** @param {MatrixNode} node @param {boolean} isEnlarged */
function createImageSpec(node, isEnlarged) {
  const { kind, name, head, shape, style, firstRow, isTransposed, scaleGroup } = node;
  const [stop, columnStop] = isTransposed ? shape.toReversed() : shape;
  const crop = node.isCropped && { stop, column_stop: columnStop };
  if (hasExactValues(node))
    return { kind, name, head, max_rows: shape[0], max_columns: shape[1], exact: true, ...crop };
  const [rowCount, columnCount] = IMAGE_SIZES[isEnlarged ? "enlarged" : "overview"][kind];
  const size =
    style === "attention"
      ? [rowCount, rowCount]
      : isTransposed && kind === "weight"
        ? [columnCount, rowCount]
        : [rowCount, columnCount];
  const rows = firstRow === undefined ? {} : { start: firstRow, stop: firstRow + shape[0] };
  return { kind, name, head, max_rows: size[0], max_columns: size[1], group: scaleGroup, ...rows, ...crop };
}

/**
 * Return an image of about the size that `spec` requests, with positive, negative and zero pixels.
 * @param {MatrixNode} node @param {ImageSpec} spec @returns {PooledImage}
 */
function createPlaceholderImage({ shape, isTransposed }, spec) {
  const [rowCount, columnCount] = isTransposed ? shape.toReversed() : shape;
  const [rows, columns] = [Math.min(rowCount, spec.max_rows), Math.min(columnCount, spec.max_columns)];
  const data = btoa("".padEnd(rows * columns, "\x40\xc0\x00"));
  const image = { shape: [rows, columns], rows, columns, row_stride: 1, column_stride: 1, limit: 0.5, peak: 0.5, data };
  return spec.exact ? { ...image, values: decodeImage(image) } : image;
}

/** @param {MatrixNode} node @param {PooledImage} image @param {PooledImage} [maskImage] @returns {MatrixValues} */
function decodeMatrix({ name, isTransposed }, image, maskImage) {
  const strides = [image.row_stride, image.column_stride];
  if (isTransposed) {
    const scale = createImageScale(image);
    return { values: decodeTransposedImage(image), strides: strides.toReversed(), scale, isExact: false };
  }
  const isExact = Boolean(image.values);
  const values = applyMask(image.values ?? decodeImage(image), maskImage && decodeImage(maskImage));
  const scale = name.endsWith(".pattern")
    ? ATTENTION_SCALE
    : isExact
      ? createDivergingScale(values)
      : createImageScale(image);
  return { values, strides, scale, isExact };
}

/** @param {MatrixNode} node @param {Predictions} predictions */
function listRankedValues({ name }, predictions) {
  return predictions.map(({ logit, probability }) => [name === "probs" ? probability : logit]);
}

/**
 * `predictions` provide the values of rankings.
 * @param {ViewContext} context @param {MatrixNode[]} nodes @param {Predictions} predictions @param {boolean} isEnlarged
 * @returns {Promise<Map<MatrixNode, MatrixValues>>}
 */
export async function fetchMatrices(context, nodes, predictions, isEnlarged) {
  const { rankings = [], others = [] } = Object.groupBy(new Set(nodes), ({ style }) =>
    style === "ranking" ? "rankings" : "others",
  );
  const maskedNodes = others.filter(({ maskName }) => maskName);
  const specs = [
    ...others.map((node) => createImageSpec(node, isEnlarged)),
    ...maskedNodes.map((node) => ({
      ...createImageSpec({ ...node, name: node.maskName ?? "", head: undefined }, isEnlarged),
      exact: undefined,
    })),
  ];
  const images = context.isWarmUp
    ? [...others, ...maskedNodes].map((node, index) => createPlaceholderImage(node, specs[index]))
    : await fetchImages(context, specs);
  const maskImages = images.slice(others.length);
  const matrices = new Map(
    others.map((node, index) => [node, decodeMatrix(node, images[index], maskImages[maskedNodes.indexOf(node)])]),
  );
  for (const node of rankings) {
    const values = listRankedValues(node, predictions);
    matrices.set(node, { values, scale: createDivergingScale(values), strides: [1, 1], isExact: true });
  }
  return matrices;
}

/**
 * Return the cell whose value the pooled pixel at (`row`, `column`) displays: the largest magnitude of its block.
 * @param {ViewContext} context @param {MatrixNode} node @param {number[]} strides @param {number} row @param {number} column
 */
export async function findDisplayedCell(context, node, [rowStride, columnStride], row, column) {
  if (rowStride * columnStride === 1 || node.isTransposed) return [row, column];
  const [top, left, firstRow] = [row - (row % rowStride), column - (column % columnStride), node.firstRow ?? 0];
  const rows = await fetchRows(context, node, {
    start: firstRow + top,
    stop: firstRow + Math.min(node.shape[0], top + rowStride),
  });
  let [best, maxMagnitude] = [[row, column], Math.abs(rows[row - top][column] ?? 0)];
  rows.forEach((values, rowOffset) =>
    values.slice(left, Math.min(node.shape[1], left + columnStride)).forEach((value, columnOffset) => {
      if (Math.abs(value ?? 0) > maxMagnitude)
        [best, maxMagnitude] = [[top + rowOffset, left + columnOffset], Math.abs(value ?? 0)];
    }),
  );
  return best;
}

/**
 * Return the exact values of the tensor `node`.
 * @param {ViewContext} context @param {MatrixNode} node @param {Predictions} predictions @returns {TableData | RemoteTable}
 */
export function createMatrixTable(context, node, predictions) {
  const { title, shape, rowTokens = [], columnTokens, firstRow = 0 } = node;
  const labelRows = (/** @type {(number | null)[][]} */ rows, start = 0) =>
    rows.map((row, index) => [formatToken(rowTokens[start + index]), ...row]);
  if (node.style === "ranking") return { columns: ["", title], rows: labelRows(listRankedValues(node, predictions)) };
  return {
    columns: [title, ...(columnTokens?.map(formatToken) ?? createRange(shape[1]).map(String))],
    rowCount: shape[0],
    fetchRows: async (start, stop) => {
      const batchSize = Math.max(1, Math.floor(MAX_RESPONSE_VALUE_COUNT / shape[1]));
      const batchStarts = createRange(Math.ceil((stop - start) / batchSize)).map((batch) => start + batch * batchSize);
      const batches = await Promise.all(
        batchStarts.map((batchStart) =>
          fetchRows(context, node, {
            start: firstRow + batchStart,
            stop: firstRow + Math.min(stop, batchStart + batchSize),
          }),
        ),
      );
      return labelRows(batches.flat(), start);
    },
  };
}
