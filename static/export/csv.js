// Serializes a view's data as CSV.

/** @import { ExportItem } from "./content.js" */
/** @import { RemoteTable, TableData } from "../ui/table.js" */
import { ApiError } from "../api/errors.js";
import { _ } from "../lib/i18n.js";
import { formatInteger } from "../lib/number-format.js";

const MAX_REMOTE_CELL_COUNT = 4e6;
/** Excel requires a byte order mark to detect UTF-8. */
const BYTE_ORDER_MARK = "\ufeff";

/**
 * A leading apostrophe prevents spreadsheets from evaluating a string as a formula.
 * @param {string | number | null} value
 */
function formatField(value) {
  if (typeof value !== "string") return String(value ?? "");
  const text = /^\s*[=+\-@＝＋－＠]|^[\t\r\n]/.test(value) ? `'${value}` : value;
  return `"${text.replaceAll('"', '""')}"`;
}

/** @param {TableData | RemoteTable} table */
function fetchAllRows(table) {
  if ("rows" in table) return table.rows;
  const cellCount = table.rowCount * table.columns.length;
  if (cellCount <= MAX_REMOTE_CELL_COUNT) return table.fetchRows(0, table.rowCount);
  const detail = _(
    "This table has {count} numbers, and a file can hold {limit}. Export one head, or shorten the text.",
    {
      count: formatInteger(cellCount),
      limit: formatInteger(MAX_REMOTE_CELL_COUNT),
    },
  );
  throw new ApiError({ code: "table_too_large", detail });
}

/**
 * Multiple tables are concatenated, each below its name. If `parts` has no table, its text is exported.
 * @param {ExportItem[]} parts
 */
export async function formatCsv(parts) {
  const sources = parts.flatMap((part) => {
    if ("figure" in part) return { name: part.figure.name, table: part.figure.getTable() };
    return "table" in part ? part : [];
  });
  const tables = await Promise.all(
    sources.map(async ({ name, table }) => ({ name, columns: table.columns, rows: await fetchAllRows(table) })),
  );
  const tableRows = tables.flatMap(({ name, columns, rows }) =>
    tables.length > 1 ? [[name], columns, ...rows, []] : [columns, ...rows],
  );
  const lines = tables.length ? tableRows : parts.flatMap((part) => ("text" in part ? [[part.text]] : []));
  return formatCsvRows(lines);
}

/** @param {(string | number | null)[][]} rows */
export function formatCsvRows(rows) {
  return BYTE_ORDER_MARK + rows.map((row) => `${row.map(formatField).join(",")}\r\n`).join("");
}
