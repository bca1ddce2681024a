// The page's single tooltip. It is a live region, so screen readers announce its changes.

import { clampNumber } from "../lib/collections.js";

const MARGIN = 8;
const tooltip = Object.assign(document.createElement("div"), { className: "tooltip", role: "status" });
document.body.append(tooltip);
let initialScrollY = 0;

/**
 * `anchorRect` is in client coordinates.
 * @param {string} text @param {{x: number, y: number, width: number, height: number}} anchorRect
 */
export function showTooltip(text, { x, y, width, height }) {
  if (tooltip.textContent !== text) tooltip.textContent = text;
  const topIfAbove = y - tooltip.offsetHeight - MARGIN;
  const left = clampNumber(
    x + (width - tooltip.offsetWidth) / 2,
    MARGIN,
    window.innerWidth - tooltip.offsetWidth - MARGIN,
  );
  initialScrollY = window.scrollY;
  tooltip.style.top = "0";
  tooltip.style.translate = `${Math.round(left)}px ${Math.round(topIfAbove > 0 ? topIfAbove : y + height + MARGIN)}px`;
}

export function hideTooltip() {
  tooltip.textContent = "";
}

// The tooltip follows its anchor when the page scrolls.
document.addEventListener("scroll", () => (tooltip.style.top = `${initialScrollY - window.scrollY}px`));
document.addEventListener("pointerdown", hideTooltip);
document.addEventListener("wheel", hideTooltip, { passive: true });
document.addEventListener("keydown", hideTooltip, { capture: true });
