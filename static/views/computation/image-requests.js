// Fetches all images of a flow in one request, which omits the weights that the page already has.

/** @import { Experiment, RequestBody } from "../../api/types.js" */
/** @import { PooledImage } from "../../charts/pooled-image.js" */
/** @import { ViewContext } from "../../panel/mount.js" */
import { fetchCached, storeResponse } from "../../api/cache.js";
import { modelRevisions } from "../../api/revisions.js";
import { removeInterventions } from "../../state/interventions.js";

/** @typedef {RequestBody<"POST /api/images">["images"][number]} ImageSpec */

const MAX_CACHED_WEIGHT_SET_COUNT = 24;
/** Reusing an image also reuses its decoded values and its pixels. Oldest first. @type {Map<string, PooledImage[]>} */
const weightImages = new Map();

/** Whether two experiments have the same tokens. @param {Experiment} first @param {Experiment} second */
function hasSameInput(first, second) {
  const [firstKey, secondKey] = [first, second].map((experiment) => JSON.stringify(removeInterventions(experiment)));
  return firstKey === secondKey;
}

/**
 * Repeat a request of this render as soon as an intervention changes, without waiting for the new run. The next render
 * then finds it in the cache.
 * @template {"POST /api/images" | "POST /api/explain"} E
 * @param {ViewContext} context @param {E} endpoint @param {Omit<RequestBody<E>, "experiment">} fields
 */
export function prefetchOnIntervention({ scene, experiment, signal }, endpoint, fields) {
  const prefetchResponse = () => {
    const requested = scene.state.experiment;
    if (!scene.isRunning || requested.edits?.length || !hasSameInput(requested, experiment)) return;
    // The next render repeats a failed request, and reports its error.
    fetchCached(endpoint, { body: /** @type {any} */ ({ experiment: requested, ...fields }), signal }).catch(() => {});
  };
  scene.addListener("change", prefetchResponse, signal);
}

/** Return one image per item of `specs`. @param {ViewContext} context @param {ImageSpec[]} specs */
export async function fetchImages(context, specs) {
  const { experiment, run, fetchForExperiment } = context;
  const { tensor: tensorSpecs = [], weight: weightSpecs = [] } = Object.groupBy(specs, ({ kind }) => kind);
  // Only an edit changes a weight.
  const weightKey = JSON.stringify([
    run.model,
    run.revision,
    experiment.edits?.length ? experiment : null,
    weightSpecs,
  ]);
  const cachedWeights = weightImages.get(weightKey);
  const requestedSpecs = cachedWeights ? tensorSpecs : [...tensorSpecs, ...weightSpecs];
  if (tensorSpecs.length) prefetchOnIntervention(context, "POST /api/images", { images: tensorSpecs });
  const images = requestedSpecs.length
    ? (await fetchForExperiment("POST /api/images", { images: requestedSpecs })).images
    : [];
  const tensors = images.slice(0, tensorSpecs.length);
  const weights = cachedWeights ?? images.slice(tensorSpecs.length);
  if (!cachedWeights && !modelRevisions.isOutdated(run)) {
    storeResponse("POST /api/images", { experiment, images: tensorSpecs }, { images: tensors });
    weightImages.set(weightKey, weights);
    if (weightImages.size > MAX_CACHED_WEIGHT_SET_COUNT) weightImages.delete([...weightImages.keys()][0]);
  }
  return specs.map((spec) =>
    spec.kind === "weight" ? weights[weightSpecs.indexOf(spec)] : tensors[tensorSpecs.indexOf(spec)],
  );
}
