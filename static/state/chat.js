// The `chat` field of an experiment: its messages, and the updates that change them.

/** @import { Experiment } from "../api/types.js" */
/** @import { Scene, UpdateOptions } from "./scene.js" */
/** @import { SceneState } from "./types.js" */
import { fetchCached } from "../api/cache.js";
import { catchApiError } from "../api/errors.js";
import { isRecord } from "../lib/collections.js";
import { _ } from "../lib/i18n.js";

/** @typedef {NonNullable<Experiment["chat"]>} Chat */
/** @typedef {NonNullable<Chat["history"]>[number]} ChatMessage */

/** @type {Record<string, string>} */
export const ROLE_LABELS = { system: _("System"), user: _("User"), assistant: _("Assistant") };

/** Whether `value` has the structure that the page requires. @param {unknown} value @returns {value is Chat} */
export function isValidChat(value) {
  if (!isRecord(value)) return false;
  const { system, history = [] } = value;
  return (
    typeof (system ?? "") === "string" &&
    Array.isArray(history) &&
    history.every((message) => Object.hasOwn(ROLE_LABELS, message?.role) && typeof message.content === "string")
  );
}

/** Return the system message and the history. @param {Experiment["chat"]} chat @returns {ChatMessage[]} */
export function listEarlierMessages(chat) {
  if (!isValidChat(chat)) return []; // The `chat` of a patch's source comes unchecked from a link.
  const history = chat.history ?? [];
  return chat.system ? [{ role: "system", content: chat.system }, ...history] : history;
}

/** Return the text of each message, or only `text` without a chat. @param {Pick<Experiment, "text" | "chat">} input */
export function listInputTexts({ text, chat }) {
  return [...listEarlierMessages(chat).map(({ content }) => content), text ?? ""];
}

/**
 * Return the fields of `state` with the template on or off. While it is off, the selection keeps the earlier messages.
 * @param {SceneState} state @param {boolean} isEnabled
 */
export function toggleChat({ experiment, selection }, isEnabled) {
  const chat = experiment.chat ?? (isValidChat(selection.suspendedChat) ? selection.suspendedChat : {});
  return isEnabled
    ? { chat, suspendedChat: undefined }
    : { chat: undefined, suspendedChat: listEarlierMessages(chat).length ? chat : undefined };
}

/** @param {Scene} scene @param {boolean} isEnabled */
export function setChatEnabled(scene, isEnabled) {
  const { chat, suspendedChat } = toggleChat(scene.state, isEnabled);
  scene.updateState({ chat, continuation: undefined, patches: undefined }, { suspendedChat });
}

/** @param {Scene} scene @param {Chat} changes @param {UpdateOptions} [options] */
export function updateChat(scene, changes, options) {
  const { system, history } = { ...scene.state.experiment.chat, ...changes };
  const chat = { system: system || undefined, history: history?.length ? history : undefined };
  scene.updateState({ chat, continuation: undefined }, {}, options);
}

/** Move the user's message and the generated reply into the history. @param {Scene} scene */
export async function startNextTurn(scene) {
  const { experiment } = scene.state;
  try {
    // The reply keeps its whitespace, so that it has the same tokens and the server reuses their rows.
    const { text: reply } = await fetchCached("POST /api/decode", { body: { experiment } });
    if (JSON.stringify(experiment) !== JSON.stringify(scene.state.experiment)) return;
    /** @type {ChatMessage[]} */
    const turn = [
      { role: "user", content: experiment.text },
      { role: "assistant", content: reply },
    ];
    const chat = { ...experiment.chat, history: [...(experiment.chat?.history ?? []), ...turn] };
    scene.updateState({ chat, text: "", continuation: undefined, patches: undefined }, {}, { gesture: "load" });
  } catch (error) {
    scene.setNotice(catchApiError(error)?.message ?? "");
  }
}
