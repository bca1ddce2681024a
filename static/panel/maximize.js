// Maximizes one view at a time. In projector mode it also requests fullscreen.

function findMaximizedView() {
  return document.querySelector(".view.maximized");
}

/** Restore the maximized view, and return whether there was one. */
export function restoreView() {
  const view = findMaximizedView();
  view?.classList.remove("maximized");
  if (view) document.dispatchEvent(new Event("maximizechange"));
  if (view && document.fullscreenElement) document.exitFullscreen();
  return Boolean(view);
}

/** @param {Element | null} view */
export function toggleMaximized(view) {
  if (restoreView() || !view) return;
  view.classList.add("maximized");
  document.dispatchEvent(new Event("maximizechange"));
  // If the request is denied, the view still fills the window.
  if ("projector" in document.documentElement.dataset) document.documentElement.requestFullscreen?.().catch(() => {});
}

document.addEventListener("fullscreenchange", () => document.fullscreenElement || restoreView());
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !document.querySelector(":popover-open, dialog[open]") && restoreView())
    event.preventDefault();
});
// Focus must not move to an element that the maximized view covers.
document.addEventListener("focusin", ({ target }) => {
  if (target instanceof Element && !target.closest(".view.maximized, dialog")) restoreView();
});
