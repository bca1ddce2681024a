// The Web Worker: it runs Python under Pyodide, and passes it the messages of api/message-transport.js.
// It imports no module of the page, because an import map does not apply to a worker.

const DATA_DIRECTORY_NAME = "streamglass-site";
const NEWLINE_BYTE = 10;

/** The messages that wait for Python. @type {any[]} */
let queue = [];
/** @type {{handleMessage: (json: string) => string, installFiles: (files: Files) => void} | undefined} */
let engine;
/** A message to this channel runs after those that have arrived from the page, with no timer's delay. */
const scheduler = new MessageChannel();
let isScheduled = false;
/** The messages are received in order, although unpacking an archive is asynchronous. */
let lastReceipt = Promise.resolve();

/** @typedef {Map<string, Uint8Array<ArrayBuffer>>} Files */

/** Read the format of `pack_gzip_archive` in app/site/files.py. @param {ArrayBuffer} archive */
async function unpackGzipArchive(archive) {
  const stream = new Response(archive).body?.pipeThrough(new DecompressionStream("gzip"));
  return splitFiles(new Uint8Array(await new Response(stream).arrayBuffer()));
}

/** Read the format of `pack_zstd_archive`. @param {any} pyodide @param {ArrayBuffer} archive */
function unpackZstdArchive(pyodide, archive) {
  const decompress = pyodide.runPython("from compression import zstd; lambda data: zstd.decompress(data.to_bytes())");
  const content = decompress(new Uint8Array(archive));
  const files = splitFiles(content.toJs());
  content.destroy();
  return files;
}

/** @param {Uint8Array<ArrayBuffer>} bytes @returns {Files} */
function splitFiles(bytes) {
  let offset = bytes.indexOf(NEWLINE_BYTE) + 1;
  /** @type {[string, number][]} */
  const index = JSON.parse(new TextDecoder().decode(bytes.subarray(0, offset)));
  return new Map(index.map(([path, size]) => [path, bytes.subarray(offset, (offset += size))]));
}

/** @param {Files} files */
async function startPyodide(files) {
  const createUrl = (/** @type {string} */ name, type = "text/javascript") =>
    URL.createObjectURL(new Blob([files.get(name) ?? ""], { type }));
  const [{ loadPyodide }, { default: createPyodideModule }] = await Promise.all(
    ["pyodide.mjs", "pyodide.asm.mjs"].map((name) => import(createUrl(name))),
  );
  return loadPyodide({
    createPyodideModule,
    // Pyodide appends the binary's filename, which the fragment absorbs.
    indexURL: `${createUrl("pyodide.asm.wasm", "application/wasm")}#/`,
    stdLibURL: createUrl("python_stdlib.zip", "application/zip"),
    lockFileContents: new TextDecoder().decode(files.get("pyodide-lock.json")),
    env: { PYTHONDONTWRITEBYTECODE: "1", PYDANTIC_DISABLE_PLUGINS: "1" },
  });
}

/** @param {{archives: ArrayBuffer[], rootUrl: string}} message The first archive is Pyodide's. */
async function startEngine({ archives: [pyodideArchive, ...packageArchives], rootUrl }) {
  const pyodide = await startPyodide(await unpackGzipArchive(pyodideArchive));
  const directory = pyodide.runPython("import site; site.getsitepackages()[0]");
  const installFiles = (/** @type {Files} */ files) => {
    for (const [path, content] of files) {
      pyodide.FS.mkdirTree(`${directory}/${path}`.replace(/\/[^/]*$/, ""));
      pyodide.FS.writeFile(`${directory}/${path}`, content, { canOwn: true });
    }
  };
  for (const archive of packageArchives) installFiles(unpackZstdArchive(pyodide, archive));
  pyodide.runPython("import importlib; importlib.invalidate_caches()");
  const { start_engine: startPythonEngine } = pyodide.pyimport("streamglass.app.site.worker.engine");
  engine = { handleMessage: startPythonEngine(`${directory}/${DATA_DIRECTORY_NAME}`, rootUrl), installFiles };
  postMessage({ type: "ready" });
}

/** @param {any} message */
async function receiveMessage(message) {
  if (message.type === "start") await startEngine(message);
  else if (message.type === "install") engine?.installFiles(await unpackGzipArchive(message.archive));
  else {
    // A request that is canceled while it waits is never executed.
    if (message.type === "cancel") queue = queue.filter(({ id }) => id !== message.id);
    queue.push(message);
    scheduleMessage();
  }
}

function scheduleMessage() {
  if (isScheduled || !queue.length) return;
  isScheduled = true;
  scheduler.port2.postMessage(null);
}

/** A new request overtakes the next steps of jobs. */
function handleNextMessage() {
  isScheduled = false;
  const interactiveIndex = queue.findIndex(({ type }) => type !== "next");
  const [message] = queue.splice(Math.max(0, interactiveIndex), 1);
  try {
    const reply = JSON.parse(engine?.handleMessage(JSON.stringify(message)) ?? "null");
    if (reply) postMessage(reply);
    scheduleMessage();
  } catch (error) {
    reportCrash(error);
  }
}

/** @param {unknown} error */
function reportCrash(error) {
  console.error(error);
  postMessage({ type: "crashed", detail: String(error) });
  close();
}

scheduler.port1.onmessage = handleNextMessage;
addEventListener("message", ({ data }) => {
  lastReceipt = lastReceipt.then(() => receiveMessage(data)).catch(reportCrash);
});
