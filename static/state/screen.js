// Fetches a run together with the responses that its residual stream and output views are about to request.

/** @import { SceneState } from "./types.js" */
import { fetchCached, storeResponse } from "../api/cache.js";
import { modelRevisions } from "../api/revisions.js";

/**
 * Return the run of `state`. The other parts of the response are cached as those of their own endpoints.
 * @param {SceneState} state @param {AbortSignal} signal
 */
export async function fetchScreen({ experiment, selection }, signal) {
  // A link's selection may have values of any type.
  const body = {
    experiment,
    stack: selection.stack === "encoder" || selection.stack === "decoder" ? selection.stack : undefined,
    station: typeof selection.station === "string" ? selection.station.toWellFormed() : undefined,
    position: Number.isSafeInteger(selection.position) ? selection.position : undefined,
    difference: Boolean(selection.difference),
  };
  const screen = await fetchCached("POST /api/screen", { body, signal });
  const { run, position, output_position: outputPosition, lens, attention } = screen;
  if (modelRevisions.isOutdated(run)) return run;
  const after = lens.guesses.map(({ name }) => name);
  // Without an output head, these two are empty, and their own endpoints return an error.
  if (after.length) {
    storeResponse("POST /api/next", { experiment, position: outputPosition }, screen.next);
    storeResponse("POST /api/lens", { experiment, position: outputPosition, after }, lens);
  }
  storeResponse("POST /api/streams", { experiment, difference: body.difference && run.changed }, screen.streams);
  if (attention && body.station)
    storeResponse("POST /api/attention", { experiment, station: body.station, position }, attention);
  return run;
}
