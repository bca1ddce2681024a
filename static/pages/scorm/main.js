// The launch page of a SCORM package. It frames the site, so that one LMS session spans all of the site's pages.

import { getElement } from "../../lib/dom.js";
import { LMS_SESSION_PROPERTY } from "../../state/lms-session.js";
import { initializeApi } from "./runtime.js";
import { ScormSession } from "./session.js";

const session = new ScormSession(JSON.parse(getElement("course").textContent), initializeApi());
Reflect.set(window, LMS_SESSION_PROPERTY, session);
const frame = /** @type {HTMLIFrameElement} */ (getElement("site"));
frame.src = session.resumeUrl ?? frame.dataset.courseUrl ?? "";

window.addEventListener("pagehide", () => session.finishSession());
// A page from the back/forward cache has a finished session.
window.addEventListener("pageshow", (event) => event.persisted && location.reload());
