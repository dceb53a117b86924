/** First contact with the server, which may want a key, or be loading its model. */

import { describe, Refusal, useKey } from "./api.js";
import { byId, messageOf, setText } from "./dom.js";
import { recall, remember } from "./memory.js";

/** @import {Server} from "./api.js" */

const RETRY_MS = 1000;

/**
 * @param {boolean} wasWrong
 * @returns {Promise<string>}
 */
function askForKey(wasWrong) {
  const form = byId("key-form", HTMLFormElement);
  const input = byId("key", HTMLInputElement);
  form.hidden = false;
  setText(byId("key-fault", HTMLElement), wasWrong ? "The server doesn't know that key." : "");
  input.select();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      resolve(input.value.trim());
    };
  });
}

/** @returns {Promise<Server>} once the server is ready */
export async function connect() {
  const status = byId("connecting", HTMLElement);
  let key = String(recall("sessionStorage", "key") ?? "");
  for (;;) {
    try {
      useKey(key);
      const server = await describe();
      remember("sessionStorage", "key", key);
      return server;
    } catch (error) {
      const wantsKey = error instanceof Refusal && error.status === 401;
      setText(status, wantsKey ? "" : messageOf(error));
      if (wantsKey) {
        key = await askForKey(key !== "");
      } else {
        byId("key-form", HTMLElement).hidden = true;
        await new Promise((resume) => setTimeout(resume, RETRY_MS));
      }
    }
  }
}
