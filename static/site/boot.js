// Starts a page of a static site. app/site/pages.py inlines it, as a classic script, at the end of each page.
// It applies the preferences that a server would render, and loads the modules from one bundle through blob URLs,
// because a browser rejects a module whose media type is wrong.

{
  const SPECIFIER_PREFIX = "streamglass:";
  const RELOAD_KEY = "streamglass.reloadedBundle";
  const rootElement = document.documentElement;
  const options = JSON.parse(document.getElementById("site")?.textContent ?? "");
  const rootUrl = new URL(options.root, location.href);

  /** @param {string} name */
  const readPreference = (name) => {
    try {
      return document.cookie.match(`(?:^|; )streamglass_${name}=([^;]*)`)?.[1] ?? "";
    } catch {
      return ""; // A sandboxed frame has no cookies.
    }
  };

  /** Show the page in the preferred language, and return its code. */
  const applyLanguage = () => {
    const requestedCodes = [readPreference("language"), ...navigator.languages.map((tag) => tag.split("-")[0])];
    const code = requestedCodes.find((candidate) => Object.hasOwn(options.data, candidate)) ?? rootElement.lang;
    const template = document.querySelector(`body > template[lang="${code}"]`);
    if (template instanceof HTMLTemplateElement) {
      document.title = template.title;
      document.body.replaceChildren(template.content);
    }
    return (rootElement.lang = code);
  };

  const applyDisplayPreferences = () => {
    const darkStylesheet = /** @type {HTMLLinkElement} */ (document.getElementById("dark-theme"));
    const mediaQueries = JSON.parse(darkStylesheet.dataset.media ?? "{}");
    darkStylesheet.media = mediaQueries[readPreference("theme")] ?? mediaQueries.auto;
    if (readPreference("projector") === "on") rootElement.toggleAttribute("data-projector", true);
  };

  /** @param {string} path */
  const fetchCompressedJson = async (path) => {
    const response = await fetch(new URL(path, rootUrl));
    if (!response.ok) throw new Error(`${path}: HTTP ${response.status}`);
    return new Response(response.body?.pipeThrough(new DecompressionStream("gzip"))).json();
  };

  /** @param {{modules: Record<string, string>, files: string[]}} bundle */
  const installImportMap = ({ modules, files }) => {
    const getUrl = (/** @type {string} */ name) => new URL(options.static + name, location.href).href;
    const imports = Object.fromEntries(files.map((name) => [SPECIFIER_PREFIX + name, getUrl(name)]));
    for (const [name, source] of Object.entries(modules)) {
      const url = getUrl(name);
      const parts = [source.replaceAll("import.meta.url", () => JSON.stringify(url)), `\n//# sourceURL=${url}`];
      imports[SPECIFIER_PREFIX + name] = URL.createObjectURL(new Blob(parts, { type: "text/javascript" }));
    }
    const textContent = JSON.stringify({ imports });
    document.head.append(Object.assign(document.createElement("script"), { type: "importmap", textContent }));
  };

  /** Resolve when the transport is replaced. The page's own modules then start. */
  const startSite = async () => {
    rootElement.dataset.sitePath = rootUrl.pathname;
    applyDisplayPreferences();
    const [bundle, ...data] = await Promise.all(
      [options.bundle, ...options.data[applyLanguage()]].map(fetchCompressedJson),
    );
    /** @type {HTMLElement} */ (document.getElementById("catalog")).textContent = JSON.stringify(data[0].catalog);
    installImportMap(bundle);
    const { installSiteTransport } = await import(`${SPECIFIER_PREFIX}site/main.js`);
    installSiteTransport(options.engine, Object.assign({}, ...data.map(({ responses }) => responses)));
    // Import them concurrently, as script elements do: an entry's top-level await must not delay the next one.
    for (const name of options.entries) import(SPECIFIER_PREFIX + name);
  };

  /** A cached page may refer to files that a rebuild has removed, so it reloads once. @param {unknown} error */
  const handleFailure = (error) => {
    const notice = /** @type {HTMLElement} */ (document.getElementById("site-failure"));
    notice.hidden = false;
    if (location.protocol === "file:" || sessionStorage.getItem(RELOAD_KEY) === JSON.stringify(options)) throw error;
    sessionStorage.setItem(RELOAD_KEY, JSON.stringify(options));
    location.reload();
  };

  const startup = startSite();
  startup.catch(handleFailure);
  /** Until api/global-api.js replaces it. @param {string} path @param {unknown} [body] */
  const request = async (path, body) => {
    await startup;
    return (await import(`${SPECIFIER_PREFIX}api/global-api.js`)).request(path, body);
  };
  Object.assign(window, { streamglass: { request } });
}
