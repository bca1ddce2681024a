// The exact attention weights of many heads as one table. Its rows are fetched on request.

/** @import { SublayerOverview } from "../../api/types.js" */
/** @import { Snapshot } from "../../state/types.js" */
/** @import { RemoteTable, TableData } from "../../ui/table.js" */
import { fetchCached } from "../../api/cache.js";
import { createRange } from "../../lib/collections.js";
import { _ } from "../../lib/i18n.js";
import { formatHeadLabel, getAttentionTokens } from "../../state/sublayers.js";

/** A sublayer with more attention weights than this is fetched one head at a time. */
const MAX_BATCH_VALUE_COUNT = 100_000;

/**
 * Return the table rows of the queries from `start` to `stop` in one head. A masked weight is null.
 * @param {Snapshot} snapshot @param {string} sublayer @param {number} head @param {number} start @param {number} stop
 */
async function fetchHeadRows({ experiment, run, model }, sublayer, head, start, stop) {
  const { queries, keys } = getAttentionTokens(run, sublayer);
  const fetchValues = async (/** @type {string} */ part, fields = {}) => {
    const body = { experiment, name: `${sublayer}.${part}`, ...fields };
    return /** @type {any[]} */ ((await fetchCached("POST /api/tensor", { body })).values);
  };
  const isBatched = model.config.heads * queries.length * keys.length <= MAX_BATCH_VALUE_COUNT;
  /** @type {number[][][]} */
  const [weights, mask] = await Promise.all([
    isBatched
      ? fetchValues("pattern").then((heads) => heads[head].slice(start, stop))
      : fetchValues("pattern", { head, start, stop }),
    fetchValues("mask", { start, stop }),
  ]);
  const label = formatHeadLabel(sublayer, head, run.family);
  return weights.map((row, index) => [
    label,
    start + index,
    ...row.map((weight, key) => (mask[index][key] ? weight : null)),
  ]);
}

/**
 * The table has one row per head and query, and one column per key position.
 * @param {Snapshot} snapshot @param {SublayerOverview[]} sublayers @returns {RemoteTable}
 */
export function createAttentionTable(snapshot, sublayers) {
  let [rowCount, keyCount] = [0, 0];
  const sections = sublayers.flatMap(({ name, thumbnails }) =>
    createRange(thumbnails?.heads ?? 0).map((head) => {
      const { queries, keys } = getAttentionTokens(snapshot.run, name);
      keyCount = Math.max(keyCount, keys.length);
      rowCount += queries.length;
      return { name, head, firstRow: rowCount - queries.length, stopRow: rowCount };
    }),
  );
  const columns = [_("head"), _("row"), ...createRange(keyCount).map(String)];

  /** @param {number} start @param {number} stop */
  async function fetchRows(start, stop) {
    /** @type {TableData["rows"]} */
    const rows = [];
    // Sequential requests cannot fill the server's queue.
    for (const { name, head, firstRow, stopRow } of sections) {
      const [firstQuery, stopQuery] = [Math.max(start, firstRow) - firstRow, Math.min(stop, stopRow) - firstRow];
      if (firstQuery < stopQuery) rows.push(...(await fetchHeadRows(snapshot, name, head, firstQuery, stopQuery)));
    }
    return rows.map((row) => columns.map((_column, index) => row[index] ?? null));
  }
  return { columns, rowCount, fetchRows };
}
