// The Tools menu, built from the view registry.

/** @import { Scene } from "../../state/scene.js" */
/** @import { Snapshot } from "../../state/types.js" */
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { buildMenu, buildMenuItem } from "../../ui/menu.js";
import { MENU_GROUPS, findOpenTool, listTools } from "../../views/registry.js";

/** @param {Scene} scene @param {Snapshot} snapshot */
export function buildToolsMenu(scene, snapshot) {
  const tools = listTools(snapshot);
  const groups = Object.entries(MENU_GROUPS).map(([group, title]) => {
    const items = tools.flatMap((tool) => {
      if (tool.menu?.group !== group) return [];
      const isOpen = tool === findOpenTool(snapshot);
      const toggleTool = () => scene.updateSelection({ tool: isOpen ? undefined : tool.id });
      const toolTitle = tool.menu.formatTitle?.(snapshot.model) ?? tool.menu.title;
      return buildMenuItem(toolTitle, tool.menu.description, toggleTool, { "aria-pressed": isOpen });
    });
    return items.length > 0 && buildElement("div", {}, buildElement("h3", {}, title), items);
  });
  return buildMenu(_("Tools"), [buildElement("div", { class: "tool-groups" }, groups)]);
}
