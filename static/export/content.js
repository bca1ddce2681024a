// Extracts the figures, tables and text of a rendered view, in document order.

/** @import { Figure } from "../charts/marks.js" */
/** @import { Matrix } from "../charts/matrix.js" */
/** @import { TableData } from "../ui/table.js" */
import { createMatrixFigure } from "../charts/matrix.js";
import { _ } from "../lib/i18n.js";
import { CONTROL_SELECTOR } from "./settings.js";

/**
 * `cellTexts` is the table as it is displayed.
 * @typedef {{figure: Figure} | {name: string, table: TableData, cellTexts: string[][]} | {text: string, bold?:
 *   boolean}} ExportItem
 */
/** `columns` are laid out side by side. @typedef {ExportItem | {columns: ExportPart[][]}} ExportPart */

const EXCLUDED_SELECTOR = `${CONTROL_SELECTOR}, button, progress, form, label, .caption, .screen-only, details:not([open])`;
const COLUMNS_SELECTOR = ".columns, .position-schemes";
const TEXT_BLOCK_SELECTOR = "p, h3, li, dt, dd, pre, summary, math";

/** @param {Matrix} matrix @returns {ExportPart[]} */
function extractHeatmapParts(matrix) {
  const columnAxis = matrix.columnAxis ?? _("dimension");
  const axisDescription = _("From left to right: {across} 0 to {last}", {
    across: columnAxis,
    last: matrix.values[0].length - 1,
  });
  return [{ figure: createMatrixFigure(matrix) }, { text: axisDescription }];
}

/** @param {HTMLTableElement} element @returns {ExportPart} */
function extractTablePart(element) {
  const cells = [...element.rows].map((row) => [...row.cells]);
  const cellTexts = cells.map((row) => row.map((cell) => cell.innerText.trim()));
  const values = cells.map((row, rowIndex) =>
    row.map(({ dataset }, columnIndex) => (dataset.value ? Number(dataset.value) : cellTexts[rowIndex][columnIndex])),
  );
  return { name: element.ariaLabel ?? "", cellTexts, table: { columns: cellTexts[0] ?? [], rows: values.slice(1) } };
}

/** A column with only one line of text goes above the others. @param {Element} element @returns {ExportPart[]} */
function extractColumnParts(element) {
  const columns = [...element.children].map(extractParts).filter((parts) => parts.length);
  const isSingleLine = (/** @type {ExportPart[]} */ parts) => parts.length === 1 && "text" in parts[0];
  return [...columns.filter(isSingleLine).flat(), { columns: columns.filter((parts) => !isSingleLine(parts)) }];
}

/** @param {ExportPart[]} parts @returns {ExportItem[]} */
export function flattenParts(parts) {
  return parts.flatMap((part) => ("columns" in part ? part.columns.flatMap(flattenParts) : [part]));
}

/** @param {Element} element @returns {ExportPart[]} */
export function extractParts(element) {
  if (element.matches(EXCLUDED_SELECTOR) || !element.getClientRects().length) return [];
  if (element.matches("span") && element.parentElement?.querySelector(CONTROL_SELECTOR)) return []; // A control's label.
  if (element.matches("sg-figure")) return [{ figure: Reflect.get(element, "figure") }];
  if (element.matches("sg-plot")) return extractHeatmapParts(Reflect.get(element, "matrix"));
  if (element instanceof HTMLTableElement) return [extractTablePart(element)];
  if (element.matches(COLUMNS_SELECTOR)) return extractColumnParts(element);
  const hasDirectText = [...element.childNodes].some((node) => node instanceof Text && node.data.trim());
  // Text beside a control is its label, which `listSettings` covers.
  const isTextBlock =
    (hasDirectText || element.matches(TEXT_BLOCK_SELECTOR)) && !element.querySelector(CONTROL_SELECTOR);
  if (!isTextBlock) return [...element.children].flatMap(extractParts);
  const text = element instanceof HTMLElement ? element.innerText : (element.textContent ?? "");
  const lines = element.matches("pre") ? text.split("\n") : [text.replace(/\s+/g, " ").trim()];
  return lines.filter(Boolean).map((line) => ({ text: line, bold: element.matches("h3, dt") }));
}
