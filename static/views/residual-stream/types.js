// The data that the residual stream figure draws, besides the run.

/** @import { LensPrediction } from "../../api/types.js" */
/** @import { ColorScale } from "../../charts/scales.js" */
/** @import { StreamVectors } from "./vectors.js" */

/**
 * `scale` applies to the norms of the additions. `pendingNames` lists the columns that the token stepper has not
 * reached.
 * @typedef {{showsDifference: boolean, scale: ColorScale, predictions: LensPrediction[], weights: number[] | null,
 *   pendingNames: string[] | null, vectors: StreamVectors}} StreamData
 */

export {};
