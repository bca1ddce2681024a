// HTML tables.

/** @import { Child } from "../lib/dom.js" */
import { buildElement } from "../lib/dom.js";
import { formatNumber } from "../lib/number-format.js";

/**
 * The first cell of each row is its header. `getCellProps` returns the properties of a data cell.
 * @param {string} name
 * @param {string[]} columns
 * @param {Child[][]} rows
 * @param {(row: number, column: number) => Record<string, any>} getCellProps
 */
export function buildTable(name, columns, rows, getCellProps = () => ({})) {
  const headerCells = columns.map((column) => buildElement("th", { scope: "col" }, column));
  const body = rows.map(([first, ...rest], row) => {
    const cells = rest.map((cell, index) => buildElement("td", getCellProps(row, index + 1), cell));
    return buildElement("tr", {}, buildElement("th", { scope: "row" }, first), cells);
  });
  return buildElement(
    "table",
    { "aria-label": name },
    buildElement("thead", {}, buildElement("tr", {}, headerCells)),
    buildElement("tbody", {}, body),
  );
}

/**
 * A table of data. The first column is the row header.
 * @typedef {{columns: string[], rows: (string | number | null)[][]}} TableData
 */

/**
 * A table whose values are on the server. `fetchRows` returns the rows from `start` up to, but excluding, `stop`.
 * @typedef {{columns: string[], rowCount: number,
 *   fetchRows: (start: number, stop: number) => Promise<TableData["rows"]>}} RemoteTable
 */

/** Numeric cells keep their exact value in `data-value`, for exports. @param {string} name @param {TableData} data */
export function buildDataTable(name, { columns, rows }) {
  const formatCell = (/** @type {string | number | null} */ value) =>
    typeof value === "number" ? formatNumber(value) : (value ?? "–");
  const getCellProps = (/** @type {number} */ row, /** @type {number} */ column) => ({
    "data-value": typeof rows[row][column] === "number" && String(rows[row][column]),
  });
  const formattedRows = rows.map((row) => row.map(formatCell));
  return buildTable(name, columns, formattedRows, getCellProps);
}
