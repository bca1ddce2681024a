// Links from a term to its glossary entry, which opens in a popover.

/** @import { Child } from "../lib/dom.js" */
import { catchApiError } from "../api/errors.js";
import { buildElement, createDiv, renderChildren } from "../lib/dom.js";
import { _ } from "../lib/i18n.js";
import { getLessonUrl, loadGlossary } from "../state/lessons.js";
import { buildButton, buildNote } from "./controls.js";
import { buildProse } from "./prose.js";

const TERM_PATTERN = /\[([^\]]+)\]\((\w+)\)/;

const popover = Object.assign(createDiv("definition"), { popover: "auto", role: "status" });

/** Show the entry `id` below or above `link`, whichever has more space. @param {HTMLElement} link @param {string} id */
async function showDefinition(link, id) {
  const content = await loadGlossary().then(
    (glossary) => buildProse(glossary[id] ?? []),
    (error) => [buildNote(catchApiError(error)?.message, "error")],
  );
  const closeButton = buildButton(_("Close"), () => popover.hidePopover(), { class: "link" });
  renderChildren(popover, content, closeButton);
  const { left, top, bottom } = link.getBoundingClientRect();
  const edge = top < innerHeight / 2 ? `top: ${bottom}px` : `bottom: ${innerHeight - top}px`;
  popover.style.cssText = `--left: ${left}px; ${edge}`;
  document.body.append(popover);
  popover.showPopover({ source: link });
}

/** Build a link to the glossary entry `id`. @param {string} id @param {Child | Child[]} label */
export function buildGlossaryLink(id, label) {
  const onclick = (/** @type {any} */ event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return; // These open the glossary page.
    event.preventDefault();
    showDefinition(event.currentTarget, id);
  };
  return buildElement("a", { class: "term", href: getLessonUrl(`/glossary#${id}`), onclick }, label);
}

/**
 * Replace each `[label](id)` in `message` with a glossary link. `message` must not contain a user's text.
 * @param {string} message @returns {Child[]}
 */
export function linkGlossaryTerms(message) {
  return message.split(TERM_PATTERN).map((part, index, parts) => {
    if (index % 3 === 0) return part;
    return index % 3 === 2 && buildGlossaryLink(part, parts[index - 1]);
  });
}
