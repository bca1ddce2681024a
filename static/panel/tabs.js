// Tabs inside a view.

/** @import { Child } from "../lib/dom.js" */
/** @import { ViewContext } from "./mount.js" */
import { resolveKey } from "../lib/collections.js";
import { _ } from "../lib/i18n.js";
import { buildChoiceGroup } from "../ui/controls.js";

/** @typedef {{name: string, caption: string, buildBody: () => Child[] | Promise<Child[]>}} Tab */

/**
 * Return the content of the tab that `selection.tab` selects, or else of `defaultTab`.
 * @param {ViewContext} context @param {Record<string, Tab>} tabs @param {string} defaultTab
 */
export async function renderTabs({ scene, selection }, tabs, defaultTab) {
  const names = Object.fromEntries(Object.entries(tabs).map(([id, tab]) => [id, tab.name]));
  const selectedId = resolveKey(tabs, selection.tab, defaultTab);
  const { caption, buildBody } = tabs[selectedId];
  return {
    tabs: buildChoiceGroup(_("Show"), names, selectedId, (tab) => scene.updateSelection({ tab }), "tabs"),
    key: selectedId,
    caption,
    body: await buildBody(),
  };
}
