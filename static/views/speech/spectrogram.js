// The log-mel spectrogram of the part of the input that holds sound, with its time axis.

/** @import { Mark, Rect } from "../../charts/marks.js" */
/** @import { PooledImage } from "../../charts/pooled-image.js" */
/** @import { ViewContext } from "../../panel/mount.js" */
import { createLine, createRaster, createText } from "../../charts/marks.js";
import { decodeImage } from "../../charts/pooled-image.js";
import { createRange } from "../../lib/collections.js";
import { _ } from "../../lib/i18n.js";
import { formatNumber } from "../../lib/number-format.js";
import { removeInterventions } from "../../state/interventions.js";
import { FRAMES_PER_POSITION, getAudioSettings } from "../../state/media.js";

/**
 * `values` is [bands, frames] with the highest pitch first, from 0 (quietest) to 1 (loudest).
 * @typedef {{values: number[][], positionCount: number, positionSeconds: number, seconds: number}} Spectrogram
 */

export const AXIS_HEIGHT = 18;
export const AXIS_FONT_SIZE = 11;
/** The magnitude of a log-mel value is below this for any signal within full scale. */
const MEL_LIMIT = 2;
/** The values within this much of the loudest get a color. 1 is 40 dB. */
const DISPLAYED_RANGE = 1.6;
const TICK_INTERVALS_SECONDS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 30];
const MIN_TICK_SPACING = 56;

/** @type {WeakMap<PooledImage, number[][]>} */
const valuesByImage = new WeakMap();

/** @param {number} seconds */
export function formatSeconds(seconds) {
  return _("{seconds} s", { seconds: formatNumber(seconds) });
}

/** @param {number[][]} frames */
function normalizeFrames(frames) {
  const minimum = Math.max(...frames.map((frame) => Math.max(...frame))) - DISPLAYED_RANGE;
  const floor = Math.min(...frames.map((frame) => Math.min(...frame)));
  const bands = frames[0].map((_value, band) =>
    frames.map((frame) => (frame[band] > floor ? Math.max(0, frame[band] - minimum) / DISPLAYED_RANGE : 0)),
  );
  return /** @type {number[][]} */ (Object.freeze(bands.reverse())); // The painter caches the pixels of frozen values.
}

/** @param {ViewContext} context @returns {Promise<Spectrogram>} */
export async function fetchSpectrogram({ run, experiment, model, fetchForExperiment }) {
  const { stop: positionCount, seconds } = run.layouts.encoder;
  const [positionSeconds, stop] = [seconds ?? 0, FRAMES_PER_POSITION * positionCount];
  const bandCount = getAudioSettings(model)?.mel_bins ?? 1;
  const size = { stop, max_rows: stop, max_columns: bandCount, limit: MEL_LIMIT };
  const {
    images: [image],
  } = await fetchForExperiment("POST /api/images", {
    experiment: { ...removeInterventions(experiment), continuation: undefined },
    images: [{ kind: "tensor", name: "encoder.embed.mel", ...size }],
  });
  const values = valuesByImage.get(image) ?? normalizeFrames(decodeImage(image));
  valuesByImage.set(image, values);
  return { values, positionCount, positionSeconds, seconds: positionCount * positionSeconds };
}

/** Draw `spectrogram` in `rect`. @param {Spectrogram} spectrogram @param {Rect} rect @returns {Mark} */
export function drawSpectrogram({ values }, rect) {
  return createRaster(rect, values, { limit: 1, color: "foreground" });
}

/** Draw a time axis of `AXIS_HEIGHT` below `y`. @param {number} seconds @param {number} x @param {number} y @param {number} width @returns {Mark[]} */
export function drawTimeAxis(seconds, x, y, width) {
  const interval = TICK_INTERVALS_SECONDS.find((item) => (item / seconds) * width >= MIN_TICK_SPACING) ?? seconds;
  const tickCount = Math.max(1, Math.floor(((1 - (0.7 * MIN_TICK_SPACING) / width) * seconds) / interval) + 1);
  return createRange(tickCount).flatMap((tick) => {
    const tickX = x + ((tick * interval) / seconds) * width;
    const style = { size: AXIS_FONT_SIZE, fill: "muted", align: /** @type {const} */ ("left") };
    return [
      createLine([tickX, y, tickX, y + AXIS_HEIGHT - 5], "subtle"),
      createText(tickX + 3, y + AXIS_HEIGHT / 2, formatSeconds(tick * interval), style),
    ];
  });
}
