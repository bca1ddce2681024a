// The first module of the explorer in a notebook's iframe. It connects the page to the kernel, and sets its scene.

/** @import { NotebookHost } from "./notebook-widget.js" */
import { createMessageTransport } from "../../api/message-transport.js";
import { setTransport } from "../../api/transport.js";
import { encodeUnfilteredFragment } from "../../state/link.js";

/** @type {NotebookHost} */
export const host = Reflect.get(frameElement ?? {}, "notebookHost");

const port = host.connect();
setTransport(createMessageTransport(port));
port.start();
history.replaceState(null, "", host.link.fragment || encodeUnfilteredFragment(host.initialState));
