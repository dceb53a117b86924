/** The banner that says that the server is there, and doesn't answer. */

import { byId, setText } from "./dom.js";

/** A stream with nothing to say gets a comment every 2 s. */
const PATIENCE_MS = 5000;

/** @type {Set<number>} the timers of the waits that have lasted that long */
const overdue = new Set();

function show() {
  const text = "The server has gone silent. It may be overloaded, or stuck.";
  setText(byId("silence", HTMLElement), overdue.size > 0 ? text : "");
}

/** @returns {() => void} to call when the wait is over */
export function startWaiting() {
  const timer = setTimeout(() => {
    overdue.add(timer);
    show();
  }, PATIENCE_MS);
  return () => {
    clearTimeout(timer);
    if (overdue.delete(timer)) {
      show();
    }
  };
}
