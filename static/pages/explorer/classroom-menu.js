// The explorer's items in the Classroom menu, and the tour prompt.

/** @import { Scene } from "../../state/scene.js" */
import { createLazyImport } from "../../api/lazy-import.js";
import { addClassroomItems } from "../../components/site-header.js";
import { getElement, renderChildren } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { getPreference, setPreference } from "../../state/preferences.js";
import { buildButton, buildIconButton } from "../../ui/controls.js";
import { buildMenuItem } from "../../ui/menu.js";

const loadTour = createLazyImport(() => import("./tour.js"));

function dismissTourPrompt() {
  setPreference("tour", "seen");
  renderChildren(getElement("tour-prompt"));
}

/** @param {Scene} scene @param {() => void} startFollowing */
export function installClassroomItems(scene, startFollowing) {
  const openTour = async () => {
    dismissTourPrompt();
    (await loadTour()).startTour(scene);
  };
  addClassroomItems(
    buildMenuItem(_("Follow a token"), _("Step by step, with a clicker or the arrow keys"), startFollowing),
    buildMenuItem(_("One-minute tour"), _("What each part of this page shows"), openTour),
  );
  if (!getPreference("tour")) {
    renderChildren(
      getElement("tour-prompt"),
      buildButton(_("New here? Take the tour"), openTour),
      buildIconButton("close", _("No tour, thanks"), dismissTourPrompt),
    );
  }
}
