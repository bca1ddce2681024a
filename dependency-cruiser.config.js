// Enforces the layers of static/, which docs/page.md describes.

/** Each layer may import only from itself and from the layers before it. */
const LAYERS = ["lib", "api", "state", "ui", "charts", "export", "panel", "views", "components", "pages", "site"];

const RULES = [
  ...LAYERS.map((layer, index) => ({
    name: `no-upward-import-from-${layer}`,
    from: { path: `^static/${layer}/` },
    to: { pathNot: `^static/(${LAYERS.slice(0, index + 1).join("|")})/` },
  })),
  { name: "no-import-outside-layers", from: { pathNot: `^static/(${LAYERS.join("|")})/` }, to: {} },
  { name: "no-module-cycle", from: {}, to: { circular: true } },
  { name: "no-directory-cycle", scope: "folder", from: {}, to: { circular: true } },
  // The directory cycle rule treats a subdirectory as part of its parent, so it cannot detect a cycle between them.
  { name: "no-import-from-parent-directory", from: { path: "^(static/[^/]+)/[^/]+/" }, to: { path: "^$1/[^/]+$" } },
  {
    name: "no-import-between-pages",
    from: { path: "^static/pages/([^/]+)/" },
    to: { path: "^static/pages/", pathNot: "^static/pages/$1/" },
  },
  { name: "no-unresolved-import", from: {}, to: { couldNotResolve: true } },
];

export default {
  forbidden: RULES.map((rule) => ({ ...rule, severity: "error" })),
  // Type-only imports count as dependencies. Parsing them requires the TypeScript 6 API: see docs/page.md.
  options: { parser: "tsc", detectJSDocImports: true, tsPreCompilationDeps: true },
};
