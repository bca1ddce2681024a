// Popover menus.

/** @import { Child } from "../lib/dom.js" */
import { buildElement } from "../lib/dom.js";
import { buildButton } from "./controls.js";

let menuCount = 0;

/**
 * Build a button that opens a popover with `items`. `props` apply to the button.
 * @param {Child | Child[]} text @param {Child[]} items @param {Record<string, any>} props
 */
export function buildMenu(text, items, props = {}) {
  const id = `menu-${(menuCount += 1)}`;
  return buildElement(
    "div",
    { class: "menu" },
    buildElement(
      "button",
      { type: "button", popovertarget: id, ...props },
      text,
      buildElement("i", { "data-icon": "down" }),
    ),
    buildElement("div", { id, popover: "auto", onbeforetoggle: positionMenu }, items),
  );
}

/** @param {any} event */
function positionMenu({ target }) {
  const { left, bottom } = target.previousElementSibling.getBoundingClientRect();
  target.style.setProperty("--left", `${left}px`);
  target.style.setProperty("--top", `${bottom}px`);
}

export function closeMenus() {
  for (const popover of document.querySelectorAll(":popover-open")) /** @type {HTMLElement} */ (popover).hidePopover();
}

/**
 * @param {Child | Child[]} title
 * @param {Child | Child[]} description
 * @param {() => void} onActivate
 * @param {Record<string, any>} props
 */
export function buildMenuItem(title, description, onActivate, props = {}) {
  const handleClick = () => {
    closeMenus();
    onActivate();
  };
  return buildButton([buildElement("strong", {}, title), buildElement("span", {}, description)], handleClick, {
    class: "menu-item",
    ...props,
  });
}
