// The hint of views that need the decoder's text of an encoder-decoder model.

/** @import { Snapshot } from "../../state/types.js" */
import { _ } from "../../lib/i18n.js";
import { buildNote } from "../../ui/controls.js";

/** Build a hint if the decoder has only its start token, or else return null. @param {Snapshot} snapshot */
export function buildEmptyTargetHint({ run }) {
  if (run.family !== "encoder-decoder" || run.tokens.decoder.length > 1) return null;
  return buildNote(_("This needs a translation to work on. Fill in Target, beside the text."), "hint");
}
