// The glossary page.

import { buildElement, getElement, renderChildren } from "../../lib/dom.js";
import { loadGlossary } from "../../state/lessons.js";
import { buildProse } from "../../ui/prose.js";

const entries = Object.entries(await loadGlossary()).map(([id, definition]) =>
  buildElement("li", { id, class: "card" }, buildProse(definition)),
);
renderChildren(getElement("content"), buildElement("ul", { class: "cards" }, entries));
getElement("content").ariaBusy = "false";
document.getElementById(location.hash.slice(1))?.scrollIntoView({ block: "center" });
