// The embedding: from token ids to the first residual stream.

/** @import { StackName } from "../../../api/types.js" */
/** @import { Snapshot } from "../../../state/types.js" */
/** @import { FlowItem, Segment, Stage, Step } from "./items.js" */
import { _ } from "../../../lib/i18n.js";
import { describeConvolutions } from "./audio-frames.js";
import { describePatchProjection } from "./image-patches.js";
import { createArrow, createSegment, createTensor, createWeight, formatNormName } from "./items.js";

/** @param {string} positions `config.positions` */
function describePositionEncoding(positions) {
  const captions = {
    none: _("With no position encoding, the token embeddings start the residual stream."),
    sinusoidal: _("A position embedding of fixed sinusoids is added, and the sum starts the residual stream."),
    learned: _("A learned position embedding is added, and the sum starts the residual stream."),
    alibi: _(
      "The token embeddings start the residual stream, and position enters later, as a bias on the scores (ALiBi).",
    ),
    rope: _(
      "The token embeddings start the residual stream, and position enters later, as a rotation of queries and keys (RoPE).",
    ),
    buckets: _(
      "The token embeddings start the residual stream, and position enters later, as a learned bias on the scores.",
    ),
  };
  return Reflect.get(captions, positions) ?? positions;
}

/** @param {Snapshot} snapshot @param {StackName} stack @returns {Stage} */
export function describeEmbedding(snapshot, stack) {
  const { run } = snapshot;
  const { config } = snapshot.model;
  const name = `${stack}.embed`;
  const createRows = (/** @type {string} */ part, /** @type {string} */ title) =>
    createTensor(`${name}.${part}`, title, run.tokens[stack], config.width, {
      scaleGroup: part === "stream" && config.embed_norm ? undefined : name,
    });
  const createTable = (/** @type {string} */ weightName, /** @type {string} */ title, /** @type {number} */ rowCount) =>
    createWeight(weightName, "", [rowCount, config.width], { title });
  const token = createRows("token", _("token embeddings"));
  const position = createRows("position", _("position embeddings"));
  const type = createRows("type", _("segment embeddings"));
  const stream = { ...createRows("stream", _("residual stream")), color: "embedding" };
  const sum = config.embed_norm ? createRows("sum", _("sum")) : stream;
  const lookupLabel = config.scale_embedding
    ? `${_("row of\neach token")} × √${config.width}`
    : _("row of\neach token");
  const media = run.layouts[stack] && config.media;
  /** @type {{title: string, caption: string, lane: FlowItem[], earlierSteps?: Step[], inputs?: Segment[]}} */
  const input =
    media?.kind === "image"
      ? describePatchProjection(snapshot, token, media.patch_size)
      : media
        ? describeConvolutions(snapshot, token)
        : {
            title: _("Embedding lookup"),
            caption: _("Each token's id selects one row of the embedding matrix."),
            lane: [
              createTable("embed.token", _("embedding matrix"), config.vocabulary),
              createArrow(lookupLabel),
              token,
            ],
          };
  const positionCount = media ? run.tokens[stack].length : config.max_tokens + (config.padding_id ?? -1) + 1;
  /** @type {FlowItem[][]} */
  const lanes = [input.lane];
  if (config.positions === "learned")
    lanes.push([
      createTable(position.name, _("position matrix"), positionCount),
      createArrow(_("row of\neach position")),
      position,
    ]);
  if (config.positions === "sinusoidal") lanes.push([null, createArrow(_("sin, cos")), position]);
  if (config.token_types)
    lanes.push([
      createTable(type.name, _("segment matrix"), config.token_types),
      createArrow(_("row of\neach segment")),
      type,
    ]);
  const alignedLanes = lanes.map((lane) => [...Array(input.lane.length - lane.length).fill(null), ...lane]);
  /** @type {Step[]} */
  const steps = [
    ...(input.earlierSteps ?? []),
    {
      name: "lookup",
      title: input.title,
      caption: input.caption,
      inputs: input.inputs ?? [],
      segments: [{ lanes: alignedLanes, joinCount: lanes.length }],
    },
    {
      name: "add",
      title: _("Start of the residual stream"),
      caption: describePositionEncoding(config.positions),
      inputs: [{ lanes: lanes.map((lane) => lane.slice(-1)), joinCount: lanes.length }],
      segments: [createSegment(lanes.length > 1 ? { symbol: "+", color: "embedding" } : createArrow(), sum)],
    },
  ];
  if (config.embed_norm)
    steps.push({
      name: "norm",
      title: formatNormName(config.norm),
      caption: _("The sum is normalized before the first block reads it."),
      inputs: [createSegment(sum)],
      segments: [createSegment(createArrow(_("norm")), stream)],
    });
  return { name, label: _("Embedding"), color: "embedding", steps, parts: { stream: { node: stream, step: "add" } } };
}
