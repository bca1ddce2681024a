// Runs under Node.js during a build: `node recorder.js LANGUAGE`. It calls the functions with which the pages load
// their first screen, writes each request to stdout, and reads its response from stdin. See app/site/precomputation.py.

import { createRequestKey } from "./request-key.js";

const EXPLORER_VIEW_IDS = ["belts", "output"];
const MAX_IDLE_MS = 200;
const POLL_MS = 2;

const { process } = /** @type {any} */ (globalThis);
const readline = process.getBuiltinModule("node:readline").createInterface({ input: process.stdin });

/** Absorbs every DOM operation that a module performs while it is imported. Nothing is rendered. @type {any} */
const inertObject = new Proxy(function () {}, {
  get: (target, name) =>
    name === "prototype"
      ? target.prototype
      : name === Symbol.toPrimitive
        ? () => ""
        : name === "then"
          ? undefined
          : inertObject,
  set: () => true,
  apply: () => inertObject,
});
const documentElement = { lang: process.argv[2], dataset: {}, hasAttribute: () => false };
const document = new Proxy(inertObject, {
  get: (target, name) => {
    if (name === "documentElement") return documentElement;
    if (name === "getElementById")
      return (/** @type {string} */ id) => (id === "catalog" ? null : { dataset: {}, addEventListener() {} });
    return name === "cookie" ? "" : target[name];
  },
});
Object.assign(globalThis, { document, window: inertObject, location: new URL("file:///") });
for (const name of [
  "matchMedia",
  "getComputedStyle",
  "customElements",
  "HTMLElement",
  "ResizeObserver",
  "OffscreenCanvas",
  "requestAnimationFrame",
  "cancelAnimationFrame",
])
  Object.assign(globalThis, { [name]: inertObject });

/** The responses arrive in the order of the requests. @type {((response: Response) => void)[]} */
const resolvers = [];
readline.on("line", (/** @type {string} */ line) => {
  const { status, content } = JSON.parse(line);
  resolvers.shift()?.(new Response(content, { status }));
});
readline.on("close", () => process.exit(1));

let group = "";
const { setTransport } = await import("../api/transport.js");
setTransport((path, { body = null }) => {
  console.log(JSON.stringify({ group, path, body, key: createRequestKey(path, body) }));
  return new Promise((resolve) => resolvers.push(resolve));
});

const { clearCache } = await import("../api/cache.js");
const { fetchJson } = await import("../api/client.js");
const { loadCourse, loadGlossary, loadCourseLesson } = await import("../state/lessons.js");
const { ModelStore } = await import("../state/model-store.js");
const { Scene } = await import("../state/scene.js");
const { evaluateLiveValues } = await import("../pages/lessons/live-values.js");
const { StepViews } = await import("../pages/lessons/step-views.js");

const { sleep } = await import("../lib/async.js");
const { mountView } = await import("../panel/mount.js");
const { renderView } = await import("../views/registry.js");

/**
 * Let the view `id` send its requests. A view that needs a real document fails or never finishes, and then gets its
 * responses from the engine instead.
 * @param {string} id @param {InstanceType<typeof Scene>} scene
 */
async function recordView(id, scene) {
  await scene.pendingRun;
  let isFinished = !scene.snapshot;
  const view = (/** @type {any} */ context) =>
    new Promise(() => void Promise.allSettled([renderView(id, context)]).then(() => (isFinished = true)));
  mountView(inertObject, view, scene);
  for (let idleMs = 0; !isFinished && idleMs < MAX_IDLE_MS; idleMs += resolvers.length ? 0 : POLL_MS)
    await sleep(POLL_MS);
}

const [models, course] = await Promise.all([ModelStore.fetchModels(), loadCourse(), loadGlossary()]);
await fetchJson("GET /healthz");
const explorerScene = new Scene(await models.fetchInitialState(), { showsStream: true });
for (const id of EXPLORER_VIEW_IDS) await recordView(id, explorerScene);
for (const { slug } of course) {
  group = slug;
  clearCache();
  const { steps, names } = await loadCourseLesson(slug);
  const { scene } = steps[0];
  const [, stepViews] = await Promise.all([
    evaluateLiveValues(scene, names),
    scene && StepViews.createViews(inertObject, scene),
  ]);
  if (!stepViews) continue;
  for (const entry of stepViews.stepScene.show) if (typeof entry === "string") await recordView(entry, stepViews.scene);
}
process.exit(0);
