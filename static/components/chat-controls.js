// The controls of a chat model: the template's switch, the system message, the history, and the Reply button.

/** @import { Child } from "../lib/dom.js" */
/** @import { ChatMessage } from "../state/chat.js" */
/** @import { Scene } from "../state/scene.js" */
import { buildElement, getElement } from "../lib/dom.js";
import { _ } from "../lib/i18n.js";
import { ROLE_LABELS, listEarlierMessages, setChatEnabled, startNextTurn, updateChat } from "../state/chat.js";
import { buildButton, buildNote, buildSwitch } from "../ui/controls.js";
import { buildMenu } from "../ui/menu.js";

const TYPING = { gesture: "typing" };

/** @param {string} name @param {string} value @param {(value: string) => void} onInput @param {string} [placeholder] */
function buildMessageField(name, value, onInput, placeholder) {
  const oninput = (/** @type {any} */ event) => onInput(event.target.value);
  const props = { "aria-label": name, rows: 1, dir: "auto", spellcheck: "false", placeholder, value, oninput };
  return buildElement("label", {}, buildElement("span", {}, name), buildElement("textarea", props));
}

/** @param {Scene} scene @returns {Child[]} */
function buildMessageFields(scene) {
  const { system, history = [] } = scene.state.experiment.chat ?? {};
  const buildHistoryField = (/** @type {ChatMessage} */ { role, content }, /** @type {number} */ index) => {
    const setContent = (/** @type {string} */ value) =>
      updateChat(
        scene,
        { history: scene.state.experiment.chat?.history?.with(index, { role, content: value }) },
        TYPING,
      );
    return buildMessageField(ROLE_LABELS[role], content, setContent);
  };
  const setSystem = (/** @type {string} */ value) => updateChat(scene, { system: value }, TYPING);
  return [
    buildMessageField(ROLE_LABELS.system, system ?? "", setSystem, _("Optional instructions")),
    ...history.map(buildHistoryField),
    history.length
      ? buildButton(_("Delete the earlier turns"), () => updateChat(scene, { history: [] }), { class: "link" })
      : buildNote(_("Generate a reply, then press Reply to start another turn.")),
  ];
}

/** Return nothing unless the model has a chat template, or the experiment requests one. @param {Scene} scene */
export function buildChatControls(scene) {
  const { model, chat, continuation } = scene.state.experiment;
  if (!chat && !(scene.snapshot?.model.id === model && scene.snapshot.model.has_chat_template)) return [];
  const messageCount = listEarlierMessages(chat).length;
  const label = messageCount ? _("Chat ({count} earlier)", { count: messageCount }) : chat ? _("Chat") : _("Chat: off");
  const content = buildElement(
    "div",
    { class: "chat-settings" },
    buildSwitch(_("Chat template"), Boolean(chat), (isEnabled) => setChatEnabled(scene, isEnabled)),
    buildNote(
      chat
        ? _("The model reads one text: its template puts tokens that mark the speakers around your messages.")
        : _("Without its template, the model reads your words as a plain text to continue."),
    ),
    chat ? buildMessageFields(scene) : [],
  );
  const handleReply = () => startNextTurn(scene).then(() => getElement("text").focus());
  return [
    Boolean(chat && continuation?.length) &&
      buildButton(_("Reply"), handleReply, { title: _("Keep this turn, and type your next message") }),
    buildMenu(label, [content]),
  ];
}
