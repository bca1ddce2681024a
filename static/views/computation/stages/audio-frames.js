// The first steps of a speech model's embedding: two convolutions over the spectrogram.

/** @import { Snapshot } from "../../../state/types.js" */
/** @import { FlowItem, MatrixNode, Segment, Step } from "./items.js" */
import { createRange } from "../../../lib/collections.js";
import { _ } from "../../../lib/i18n.js";
import { FRAMES_PER_POSITION, getAudioSettings } from "../../../state/media.js";
import { EQUALS, TIMES, createArrow, createSegment, createTensor, createWeight } from "./items.js";

const KERNEL_SIZE = 3;

/**
 * `earlierSteps` precede the step of `lane`, whose result is `token`.
 * @param {Snapshot} snapshot @param {MatrixNode} token
 * @returns {{title: string, caption: string, lane: FlowItem[], earlierSteps: Step[], inputs: Segment[]}}
 */
export function describeConvolutions({ run, model }, token) {
  const { config } = model;
  const bandCount = getAudioSettings(model)?.mel_bins ?? 0;
  const positions = run.tokens.encoder;
  const frameSeconds = (run.layouts.encoder.seconds ?? 0) / FRAMES_PER_POSITION;
  const frames = createRange(FRAMES_PER_POSITION * positions.length).map((id) => ({
    id,
    text: `${(id * frameSeconds).toFixed(2)}s`,
  }));
  const mel = createTensor("encoder.embed.mel", _("spectrogram"), frames, bandCount);
  const hidden = createTensor("encoder.embed.conv1_act", _("frame features"), frames, config.width);
  const convolve = (
    /** @type {string} */ part,
    /** @type {typeof frames} */ rows,
    /** @type {number} */ inputWidth,
  ) => {
    const name = `encoder.embed.${part}`;
    const result = createTensor(name, _("pre-activations"), rows, config.width);
    const items = [
      createArrow(),
      createTensor(`${name}_windows`, _("windows"), rows, KERNEL_SIZE * inputWidth),
      TIMES,
      createWeight(`${name}.weight`, part, [KERNEL_SIZE * inputWidth, config.width]),
      EQUALS,
      result,
    ];
    return { items, result };
  };
  const [first, second] = [convolve("conv1", frames, bandCount), convolve("conv2", positions, config.width)];
  return {
    title: _("Audio embedding"),
    caption: _("After the activation function, each row takes the place of a token's embedding."),
    inputs: [createSegment(second.result)],
    lane: [createArrow("GELU"), null, token],
    earlierSteps: [
      {
        name: "conv1",
        title: _("Convolution {number}", { number: 1 }),
        caption: _("Each frame of the spectrogram and its two neighbours form a window, which one matrix multiplies."),
        inputs: [createSegment(mel)],
        segments: [createSegment(...first.items), createSegment(createArrow("GELU"), hidden)],
      },
      {
        name: "conv2",
        title: _("Convolution {number}", { number: 2 }),
        caption: _("The same again, but at every second frame, which halves the number of rows."),
        inputs: [createSegment(hidden)],
        segments: [createSegment(...second.items)],
      },
    ],
  };
}
