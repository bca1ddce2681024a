// What the Share dialog puts in its link. A page replaces the members that apply to it.

export const shareTarget = {
  /** The page's address may omit part of its state. */
  getFragment: () => location.hash,
  /** Whether the page shows a picture or sound of the user's, which its link omits. */
  hasUploads: () => false,
  /** The file of the draft lesson, if the page shows it. The link then contains that file. */
  getDraftSource: () => "",
  /** The title of the iframe for the whole page. */
  getTitle: () => document.title,
  /** The title of each view that can be embedded alone, by id. @returns {Record<string, string>} */
  getViewTitles: () => ({}),
};
