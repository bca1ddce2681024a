// The warning that an LMS has not stored the learner's progress.

import { buildElement, createDiv, renderChildren } from "../lib/dom.js";
import { _ } from "../lib/i18n.js";

/** @param {import("../state/lms-session.js").LmsSession} session */
export function installLmsWarning(session) {
  const container = Object.assign(createDiv("lms-warning"), { role: "alert" });
  const message = _(
    "Your course platform is not saving your progress. Before you leave, download your answers from the list of lessons.",
  );
  const renderWarning = () => renderChildren(container, !session.isSaved && buildElement("p", {}, message));
  document.body.prepend(container);
  session.addEventListener("change", renderWarning);
  // The session outlives this page.
  window.addEventListener("pagehide", () => session.removeEventListener("change", renderWarning));
  renderWarning();
}
