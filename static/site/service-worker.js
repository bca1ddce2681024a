// Stores a static site, so that it works offline. The build prepends `self.site`, and writes it to the site's root.
// It handles only its own site's files and caches, because other sites may share the origin or lie below its scope.

{
  /** The compiler has the types of a window, not of a service worker. */
  const scope = /** @type {any} */ (self);
  /** @type {{version: string, paths: string[]}} */
  const { version, paths } = scope.site;
  const ROOT_URL = new URL("./", location.href).href;
  const CACHE_PREFIX = `streamglass ${ROOT_URL} `;
  const CACHE_NAME = CACHE_PREFIX + version;
  /** These names contain a hash of the content. */
  const IMMUTABLE_PATH_PATTERN = /^(static|runtime|data)\//;
  const NETWORK_TIMEOUT_MS = 3000;
  const sitePaths = new Set(paths);

  /** @param {Cache} cache @param {string} path */
  const storeFile = async (cache, path) => {
    const url = ROOT_URL + path;
    const isImmutable = IMMUTABLE_PATH_PATTERN.test(path);
    const response =
      (isImmutable && (await caches.match(url))) || (await fetch(url, { cache: isImmutable ? "default" : "no-cache" }));
    if (!response.ok) throw new Error(`${path}: HTTP ${response.status}`);
    // A navigation rejects a response that was redirected, as some hosts do with `index.html`.
    await cache.put(url, new Response(response.body, { headers: response.headers }));
  };

  const storeSite = async () => {
    const cache = await caches.open(CACHE_NAME);
    const pendingPaths = [...sitePaths];
    // Few connections, so that the page's own requests do not wait, and a small server drops none.
    const storePendingFiles = async () => {
      for (let path; (path = pendingPaths.shift());) await storeFile(cache, path);
    };
    await Promise.all([storePendingFiles(), storePendingFiles(), storePendingFiles()]);
    await scope.skipWaiting();
  };

  const removeEarlierVersions = async () => {
    for (const name of await caches.keys())
      if (name.startsWith(CACHE_PREFIX) && name !== CACHE_NAME) await caches.delete(name);
    await scope.clients.claim();
  };

  /** Return the site's file for `path`, which may name its directory. @param {string} path */
  const findSitePath = (path) =>
    [path, `${path}index.html`, `${path}/index.html`].find((candidate) => sitePaths.has(candidate));

  /** A page comes from the network if possible, so a rebuild shows at once. @param {Request} request @param {string} path */
  const respondToRequest = async (request, path) => {
    const stored = await caches.match(ROOT_URL + path, { cacheName: CACHE_NAME, ignoreVary: true });
    if (!stored) return fetch(request);
    if (IMMUTABLE_PATH_PATTERN.test(path)) return request.cache === "reload" ? fetch(request) : stored;
    const timeout = new Promise((resolve) => setTimeout(resolve, NETWORK_TIMEOUT_MS));
    const response = await Promise.race([fetch(request, { cache: "no-cache" }).catch(() => undefined), timeout]);
    if (response && response.status < 500) return response;
    const url = new URL(request.url);
    // The page's URLs are relative, so its directory needs the trailing slash.
    if (`${url.origin}${url.pathname}/index.html` !== ROOT_URL + path) return stored;
    return Response.redirect(`${url.origin}${url.pathname}/${url.search}`);
  };

  scope.addEventListener("install", (/** @type {any} */ event) => event.waitUntil(storeSite()));
  scope.addEventListener("activate", (/** @type {any} */ event) => event.waitUntil(removeEarlierVersions()));
  scope.addEventListener("fetch", (/** @type {any} */ event) => {
    const [url] = event.request.url.split(/[?#]/);
    const path = event.request.method === "GET" && url.startsWith(ROOT_URL) && findSitePath(url.slice(ROOT_URL.length));
    if (path) event.respondWith(respondToRequest(event.request, path));
  });
}
