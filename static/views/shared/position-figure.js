// One number per position of a stack that reads media, drawn over the picture or the spectrogram.

/** @import { StackName } from "../../api/types.js" */
/** @import { Figure } from "../../charts/marks.js" */
/** @import { ViewContext } from "../../panel/mount.js" */
import { createLazyImport } from "../../api/lazy-import.js";
import { getLayout } from "../../state/media.js";

/**
 * `values` has one number per position of `stack`. With `isSigned`, the color scale is diverging.
 * @typedef {{stack: StackName, values: number[], name: string, isSigned?: boolean, selected?: number,
 *   onSelect?: (position: number) => void}} PositionValues
 */

/** By kind of media. @type {Record<string, () => Promise<(context: ViewContext, options: PositionValues) => Figure | Promise<Figure>>>} */
const FIGURE_IMPORTS = {
  image: createLazyImport(async () => (await import("./picture/figure.js")).createPictureFigure),
  audio: createLazyImport(async () => (await import("../speech/figure.js")).createSpectrogramFigure),
};

/** `options.stack` must have a layout. @param {ViewContext} context @param {PositionValues} options */
export async function createPositionFigure(context, options) {
  const createFigure = await FIGURE_IMPORTS[getLayout(context.run, options.stack)?.kind ?? ""]();
  return createFigure(context, options);
}
