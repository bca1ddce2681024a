// The anywidget module, which runs in the notebook's document. It is loaded from a string, so it has no imports.
// It puts the explorer in an iframe, and relays the iframe's messages to the kernel: see app/notebook/widget.py.

/**
 * The part of anywidget's model that this module uses.
 * @typedef {object} WidgetModel
 * @property {(name: string) => any} get
 * @property {(content: object, callbacks?: undefined, buffers?: ArrayBuffer[]) => void} send
 * @property {(event: string, listener: (content: any, buffers: DataView<ArrayBuffer>[]) => void) => void} on
 * @property {(event: string, listener: (content: any, buffers: DataView<ArrayBuffer>[]) => void) => void} off
 */

/**
 * What the iframe gets, as the `notebookHost` property of its element.
 * @typedef {object} NotebookHost
 * @property {() => MessagePort} connect Cancels the jobs of any earlier document, and returns a port for API messages.
 * @property {import("../../state/types.js").SceneState} initialState
 * @property {{fragment: string}} link The latest scene. It outlives the view, which moving a cell replaces.
 * @property {() => string} getTheme The notebook's theme, which is dark if its text is light.
 * @property {() => void} [onThemeChange]
 * @property {() => void} showFrame Replaces the static picture with the iframe.
 * @property {(images: {description: string, width: number}[], files: ArrayBuffer[]) => void} saveSnapshot
 * @property {(name: string) => Promise<string>} fetchFileUrl Returns a URL of a file that is not in the bundle.
 */

const FILE_PREFIX = "streamglass:";
const BUNDLE_CACHE_KEY = Symbol.for("streamglass.bundles");
/** Otherwise a fragment would be relative to the notebook's URL, and `history.replaceState` would reject it. */
const BASE_ELEMENT = '<base href="about:srcdoc">';
/** @type {Record<string, string>} */
const MEDIA_TYPES = { js: "text/javascript", css: "text/css", svg: "image/svg+xml" };

/**
 * The blob URLs of each bundle of files, by specifier. All widgets of a notebook share them.
 * @type {Map<string, Record<string, string>>}
 */
const bundleCache = Reflect.get(globalThis, BUNDLE_CACHE_KEY) ?? new Map();
Reflect.set(globalThis, BUNDLE_CACHE_KEY, bundleCache);

/** @param {string} name @param {string} content */
function createFileUrl(name, content) {
  return URL.createObjectURL(new Blob([content], { type: MEDIA_TYPES[name.split(".").at(-1) ?? ""] }));
}

/** @param {DataView<ArrayBuffer>} buffer */
function decompressText(buffer) {
  return new Response(new Blob([buffer]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

/** The messages of one view. The kernel's replies reach every view of the widget, so each has a `client` id. */
class KernelClient {
  /** @type {((reply: object) => void) | undefined} */
  onApiReply;
  #client = Math.random().toString(36).slice(2);
  /** By request name. @type {Map<string, PromiseWithResolvers<string>>} */
  #pendingRequests = new Map();
  #model;

  /** @param {WidgetModel} model @param {AbortSignal} signal */
  constructor(model, signal) {
    this.#model = model;
    /** @type {Parameters<WidgetModel["on"]>[1]} */
    const handleReply = ({ client, kind, name, reply }, [buffer]) => {
      if (client !== this.#client) return;
      if (kind === "api") return this.onApiReply?.(reply);
      this.#pendingRequests.get(name)?.resolve(decompressText(buffer));
    };
    model.on("msg:custom", handleReply);
    signal.addEventListener("abort", () => model.off("msg:custom", handleReply));
  }

  /** @param {string} kind @param {object} [fields] @param {ArrayBuffer[]} [buffers] */
  sendMessage(kind, fields, buffers) {
    this.#model.send({ client: this.#client, kind, ...fields }, undefined, buffers);
  }

  /** Request a text. The promise stays pending if there is no kernel. @param {string} name @param {object} [fields] */
  fetchText(name, fields) {
    const request = this.#pendingRequests.get(name) ?? Promise.withResolvers();
    this.#pendingRequests.set(name, request);
    this.sendMessage("file", { name, ...fields });
    return request.promise;
  }
}

/** @param {KernelClient} kernel @param {string} hash */
async function fetchFileUrls(kernel, hash) {
  const cachedUrls = bundleCache.get(hash);
  if (cachedUrls) return cachedUrls;
  const files = Object.entries(JSON.parse(await kernel.fetchText("bundle")));
  const urls = Object.fromEntries(files.map(([name, content]) => [FILE_PREFIX + name, createFileUrl(name, content)]));
  bundleCache.set(hash, urls);
  return urls;
}

/** Return the page with its files as blob URLs. @param {KernelClient} kernel @param {string} hash */
async function fetchPage(kernel, hash) {
  const [html, urls] = await Promise.all([
    kernel.fetchText("page", { languages: navigator.languages.join() }),
    fetchFileUrls(kernel, hash),
  ]);
  return html
    .replace(new RegExp(`"(${FILE_PREFIX}[^"]+)"`, "g"), (_match, specifier) => `"${urls[specifier]}"`)
    .replace("<head>", `<head>${BASE_ELEMENT}<script type="importmap">${JSON.stringify({ imports: urls })}</script>`);
}

/** @param {{model: WidgetModel, el: HTMLElement}} context @param {NotebookHost["link"]} link */
function renderWidget({ model, el }, link) {
  const controller = new AbortController();
  const kernel = new KernelClient(model, controller.signal);
  const frame = Object.assign(document.createElement("iframe"), { title: "Streamglass", allowFullscreen: true });
  const container = document.createElement("div");
  // The iframe has its final size from the start, and is clipped until it has drawn.
  container.style.cssText = "height: 0; overflow: hidden; color: var(--jp-content-font-color1, inherit)";
  frame.style.cssText = `display: block; box-sizing: border-box; width: 100%; height: ${model.get("height")}px;
    border: 1px solid #8885; border-radius: 6px`;
  // A notebook marks its theme with an attribute of one of these elements.
  const themeObserver = new MutationObserver(() => host.onThemeChange?.());
  for (const element of [document.documentElement, document.body]) themeObserver.observe(element, { attributes: true });

  /** @type {NotebookHost} */
  const host = {
    initialState: model.get("state"),
    link,
    getTheme: () => (Number(getComputedStyle(frame).color.match(/[\d.]+/g)?.[1]) > 127 ? "dark" : "light"),
    connect() {
      kernel.sendMessage("disconnect");
      const { port1: port, port2: framePort } = new MessageChannel();
      port.onmessage = ({ data }) => kernel.sendMessage("api", { message: data });
      kernel.onApiReply = (reply) => port.postMessage(reply);
      return framePort;
    },
    showFrame() {
      container.style.height = "";
      if (!hidingStyle.isConnected) container.append(hidingStyle);
    },
    saveSnapshot: (images, files) => kernel.sendMessage("snapshot", { images }, files),
    fetchFileUrl: async (name) => createFileUrl(name, await kernel.fetchText(name)),
  };
  const hidingStyle = document.createElement("style");
  hidingStyle.textContent = `.streamglass-${model.get("picture_id")} { display: none; }`;
  Object.assign(frame, { notebookHost: host });
  el.append(container);
  fetchPage(kernel, model.get("bundle_hash")).then((html) => {
    frame.srcdoc = html;
    container.append(frame);
  });

  // After a restart of the kernel, nothing would answer the iframe, so the static picture takes its place.
  model.on("comm_live_update", () => container.remove());
  return () => {
    if (frame.isConnected) kernel.sendMessage("disconnect");
    controller.abort();
    themeObserver.disconnect();
    container.remove();
  };
}

/** anywidget calls this once per widget. */
export default function createWidget() {
  const link = { fragment: "" };
  return { render: (/** @type {Parameters<typeof renderWidget>[0]} */ context) => renderWidget(context, link) };
}
