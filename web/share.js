/** The dialog that gives a run as its text, as a command, as a request, or as a trace file. */

import { routeOf } from "./api.js";
import { commandOf, jsonOf } from "./command.js";
import { byId, notify, setText } from "./dom.js";
import { saveTrace } from "./trace_file.js";

/** @import {Run} from "./run.js" */

/**
 * @param {"answer" | "command" | "request"} kind
 * @param {string} text
 * @param {string} note
 */
function offer(kind, text, note) {
  const field = byId(`share-${kind}`, HTMLTextAreaElement);
  const status = byId("share-status", HTMLElement);
  field.value = text;
  setText(byId(`share-${kind}-note`, HTMLElement), note);
  byId(`copy-${kind}`, HTMLElement).onclick = async () => {
    try {
      await navigator.clipboard.writeText(text);
      setText(status, `Copied the ${kind}.`);
    } catch {
      // Browsers keep the clipboard from a page that came over plain HTTP from another machine.
      field.select();
      setText(status, `The ${kind} is selected. Copy it with the keyboard or the menu.`);
    }
  };
}

/** @param {Run} run */
export function share(run) {
  if (run.origin) {
    const { request, server } = run.origin;
    offer("answer", run.reply, "");
    const { command, unknown } = commandOf(request, server);
    const lacks = `The server has its own ${unknown.join(", ")}. Add the flags that set them there.`;
    offer("command", command, unknown.length > 0 ? lacks : "");
    offer("request", jsonOf(request), `POST ${new URL(routeOf(request), location.href)}`);
    setText(byId("share-status", HTMLElement), "");
    byId("save-trace", HTMLElement).onclick = () => saveTrace(run);
    byId("share", HTMLDialogElement).showModal();
  }
}

/** @param {Run} run */
export async function copyAnswer(run) {
  try {
    await navigator.clipboard.writeText(run.reply);
    notify("Copied the answer.");
  } catch {
    share(run);
    byId("copy-answer", HTMLElement).click();
  }
}
