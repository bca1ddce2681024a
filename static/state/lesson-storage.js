// Stores the draft lessons in localStorage.

import { localStore } from "../lib/storage.js";

export const draftLesson = {
  readSource: () => localStore.readText("draft"),
  writeSource: (/** @type {string} */ source) => localStore.writeText("draft", source),
  isPersisted: () => localStore.isPersisted("draft"),
};

/** A draft that another one replaced at `time`. @typedef {{title: string, source: string, time: number}} ArchivedDraft */

export const draftArchive = {
  /** Most recent first. @returns {ArchivedDraft[]} */
  listDrafts: () => localStore.readJson("draft-archive")?.drafts ?? [],
  writeDrafts: (/** @type {ArchivedDraft[]} */ drafts) => localStore.writeJson("draft-archive", { drafts }),
};
