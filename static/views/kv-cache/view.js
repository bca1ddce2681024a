// The KV cache view: the keys and values of the head `selection.cacheHead` in the sublayer `selection.cacheSublayer`.

/** @import { ResponseBody } from "../../api/types.js" */
/** @import { View, ViewContext } from "../../panel/mount.js" */
import { buildFigure } from "../../charts/figure.js";
import { createRange } from "../../lib/collections.js";
import { _ } from "../../lib/i18n.js";
import { formatInteger } from "../../lib/number-format.js";
import { formatToken, quoteToken } from "../../lib/text-format.js";
import { formatSublayerLabel, getAttentionTokens } from "../../state/sublayers.js";
import { buildNote, buildSelect } from "../../ui/controls.js";
import { drawCache } from "./drawing.js";

/** @typedef {ResponseBody<"POST /api/kv-cache">} CacheLayout */

const IMAGE_SIZE = { max_rows: 128, max_columns: 128 };

/**
 * Return the row ranges of the cache with their status, and a sentence that explains them.
 * @param {ViewContext} context @param {CacheLayout} layout @param {boolean} isCross @param {number} rowCount
 */
function describeRows({ run, experiment }, layout, isCross, rowCount) {
  const describeAll = (/** @type {string} */ status, /** @type {string} */ summary) => ({
    ranges: [{ start: 0, stop: rowCount, status, isComputed: !isCross }],
    summary,
  });
  if (isCross)
    return describeAll(
      _("fixed"),
      _("Cross-attention's keys and values come from the encoder, so they do not grow. Only the query is new."),
    );
  if (!layout.is_reusable)
    return describeAll(
      _("computed again"),
      _(
        "A causal mask is off, so a new token can change earlier rows. Nothing is reused: every row is computed again.",
      ),
    );
  if (!experiment.continuation?.length || rowCount < 2)
    return describeAll(
      _("computed now"),
      _("One pass over the prompt fills the cache (the prefill). Generate the next token to add a row."),
    );
  return {
    ranges: [
      { start: 0, stop: rowCount - 1, status: _("reused"), isComputed: false },
      { start: rowCount - 1, stop: rowCount, status: _("computed now"), isComputed: true },
    ],
    summary: _(
      "Only the row of {token} is computed. The earlier rows cannot change, so they are read from the cache.",
      {
        token: quoteToken(run.tokens.decoder[rowCount - 1]),
      },
    ),
  };
}

/**
 * Move the rows before `windowStart`, which the last query cannot attend to, into a range of their own.
 * @param {ReturnType<typeof describeRows>} description @param {number} windowStart @param {number} rowCount
 */
function applyWindow({ ranges, summary }, windowStart, rowCount) {
  if (!windowStart) return { ranges, summary };
  const note = _("With a sliding window, only the last {count} rows are read. A server could discard the others.", {
    count: rowCount - windowStart,
  });
  return {
    ranges: [
      { start: 0, stop: windowStart, status: _("outside the window"), isComputed: false },
      ...ranges
        .filter(({ stop }) => stop > windowStart)
        .map((range) => ({ ...range, start: Math.max(range.start, windowStart) })),
    ],
    summary: `${summary} ${note}`,
  };
}

/** @param {CacheLayout} layout @param {string} kind @param {number} head */
function describeSize({ sizes, head_groups: headGroups, head_width: headWidth }, kind, head) {
  const { block_count: blockCount, row_count: rowCount, value_count: valueCount } = sizes[kind];
  const factors = {
    blocks: formatInteger(blockCount),
    heads: formatInteger(headGroups.length),
    rows: formatInteger(rowCount),
    width: formatInteger(headWidth),
    total: formatInteger(valueCount),
  };
  const size =
    kind === "cross_attn"
      ? _(
          "Cross-attention's cache: 2 (K and V) × blocks ({blocks}) × heads ({heads}) × rows ({rows}) × width ({width}) = {total} numbers.",
          factors,
        )
      : _(
          "Self-attention's cache: 2 (K and V) × blocks ({blocks}) × heads ({heads}) × rows ({rows}) × width ({width}) = {total} numbers.",
          factors,
        );
  const group = headGroups.find((heads) => heads.includes(head)) ?? [];
  if (group.length < 2) return size;
  const sharing = _(
    "Heads {first} to {last} share these keys and values, so the {count} heads count as {groups} in the cache.",
    { first: group[0], last: group[group.length - 1], count: headGroups.flat().length, groups: headGroups.length },
  );
  return `${sharing} ${size}`;
}

/** @type {View} */
export async function renderKvCache(context) {
  const { run, model, scene, selection, fetchForExperiment } = context;
  const sublayers = run.stacks.decoder.stations.filter(({ kind }) => kind !== "ffn");
  const sublayerIndex = Math.max(
    0,
    sublayers.findIndex(({ name }) => name === selection.cacheSublayer),
  );
  const { name, kind } = sublayers[sublayerIndex];
  const heads = createRange(model.config.heads);
  const head = heads.includes(selection.cacheHead) ? selection.cacheHead : 0;
  const { queries, keys } = getAttentionTokens(run, name);
  const position = queries.length - 1;
  const isCross = kind === "cross_attn";
  const [layout, attention] = await Promise.all([
    fetchForExperiment("POST /api/kv-cache", {}),
    fetchForExperiment("POST /api/attention", { station: name, position }),
  ]);
  const windowStart = attention.mask.indexOf(true);
  const { ranges, summary } = applyWindow(
    describeRows(context, layout, isCross, keys.length),
    windowStart,
    keys.length,
  );
  const createImageSpec = (/** @type {string} */ part, /** @type {number} */ start, /** @type {number} */ stop) =>
    /** @type {const} */ ({ kind: "tensor", name: `${name}.${part}`, head, start, stop, group: part, ...IMAGE_SIZE });
  const { images } = await fetchForExperiment("POST /api/images", {
    images: [
      createImageSpec("q", position, position + 1),
      ...ranges.flatMap(({ start, stop }) => ["k", "v"].map((part) => createImageSpec(part, start, stop))),
    ],
  });
  const groups = ranges.map((range, index) => ({
    ...range,
    keys: images[2 * index + 1],
    values: images[2 * index + 2],
  }));
  const [labels, weights] = [keys.map(formatToken), attention.heads[head]];
  const queryNote = windowStart ? _("compared with the window's keys") : _("compared with every key");
  const data = { labels, weights, groups, queryNote, query: images[0], queryLabel: formatToken(queries[position]) };
  const getTable = () => ({
    columns: [_("token"), _("KV cache"), _("attention weights")],
    rows: labels.map((label, row) => [label, ranges.find(({ stop }) => row < stop)?.status ?? "", weights[row]]),
  });
  return {
    title: _("KV cache"),
    caption: _("Generation stores each token's keys and values, so that a new token computes only its own row."),
    controls: [
      buildSelect(
        _("Sublayer"),
        sublayers.map((sublayer) => formatSublayerLabel(sublayer.name)),
        sublayerIndex,
        (index) => scene.updateSelection({ cacheSublayer: sublayers[index].name }),
      ),
      buildSelect(
        _("Head"),
        heads.map((index) => _("head {head}", { head: index })),
        head,
        (cacheHead) => scene.updateSelection({ cacheHead }),
      ),
    ],
    body: [
      buildNote(summary, "summary"),
      buildFigure({
        name: _("KV cache"),
        fill: true,
        legend: [{ label: _("numbers (scaled per matrix)"), scale: { limit: 1, isRelative: true } }],
        drawFigure: (availableSize) => drawCache(data, availableSize),
        getTable,
      }),
      buildNote(describeSize(layout, kind, head)),
    ],
  };
}
