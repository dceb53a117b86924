/** The prompt: a chat's messages, or raw text. */

import { button, byId, changed, make, notify } from "./dom.js";

/** @import {Message, Prompt} from "./draft.js" */

const ROLES = ["system", "user", "assistant"];

export class PromptView {
  /** @type {Prompt} */ #prompt = { isRaw: false, text: "", messages: [] };

  /** @type {{message: Message, start: unknown} | undefined} the last reply, and its prefill */
  #replied;

  #node = byId("prompt", HTMLElement);
  #list = byId("messages", HTMLElement);
  #text = byId("raw-prompt", HTMLTextAreaElement);
  #asChat = byId("as-chat", HTMLInputElement);
  #asRaw = byId("as-raw", HTMLInputElement);
  #adder = byId("add-message", HTMLElement);

  constructor() {
    for (const choice of [this.#asChat, this.#asRaw]) {
      choice.addEventListener("input", () => {
        this.#prompt.isRaw = this.#asRaw.checked;
        this.show(this.#prompt);
      });
    }
    this.#text.addEventListener("input", () => (this.#prompt.text = this.#text.value));
    this.#adder.addEventListener("click", () => {
      const role = this.#prompt.messages.at(-1)?.role === "user" ? "assistant" : "user";
      this.#add({ role, content: "" });
    });
  }

  /** @param {Prompt} prompt which the user's edits then change */
  show(prompt) {
    this.#prompt = prompt;
    (prompt.isRaw ? this.#asRaw : this.#asChat).checked = true;
    this.#node.classList.toggle("is-raw", prompt.isRaw);
    this.#text.value = prompt.text;
    this.#list.replaceChildren(...prompt.messages.map((each, index) => this.#rowOf(each, index)));
  }

  /** Whether there is something to answer. If not, the cursor goes there. */
  isReady() {
    const { role, content } = this.#prompt.messages.at(-1) ?? {};
    const isBlank = role === "user" && typeof content === "string" && content.trim() === "";
    if (isBlank && !this.#prompt.isRaw) {
      this.#list.lastElementChild?.querySelector("textarea")?.focus();
      notify("The last message is empty. Write it, or remove it.", { isError: true });
      return false;
    }
    return true;
  }

  /** @param {string} answer */
  reply(answer) {
    this.#prompt.isRaw = false;
    // After the answer of another run, this one takes its place.
    const [before, end] = this.#prompt.messages.slice(-2);
    if (before === this.#replied?.message && end?.role === "user" && end.content === "") {
      this.#prompt.messages.splice(-2, 2, { role: "assistant", content: this.#replied?.start });
    }
    // A last message of the assistant's is one that the answer goes on with.
    const last = this.#prompt.messages.at(-1);
    const start = last?.role === "assistant" ? this.#prompt.messages.pop()?.content : "";
    const message = {
      role: "assistant",
      content: `${typeof start === "string" ? start : ""}${answer}`,
    };
    this.#replied = { message, start };
    this.#add(message, { role: "user", content: "" });
  }

  /** @param {Message[]} messages */
  #add(...messages) {
    this.#prompt.messages.push(...messages);
    this.show(this.#prompt);
    this.#list.lastElementChild?.querySelector("textarea")?.focus();
    changed(this.#node);
  }

  /**
   * @param {Message} message
   * @param {number} index
   */
  #rowOf(message, index) {
    const name = `message ${index + 1}`;
    const roles = [...new Set([...ROLES, message.role])].map((role) => make("option", {}, role));
    const role = make("select", { "aria-label": `Role of ${name}` }, ...roles);
    role.value = message.role;
    role.addEventListener("input", () => (message.role = role.value));

    // Content in parts, or none beside tool calls, is kept as the preset had it.
    const isText = typeof message.content === "string";
    const text = make("textarea", { rows: 2, "aria-label": `Text of ${name}`, readonly: !isText });
    text.value = isText ? String(message.content) : JSON.stringify(message);
    text.addEventListener("input", () => (message.content = text.value));

    const remove = () => {
      this.#prompt.messages.splice(index, 1);
      this.show(this.#prompt);
      this.#adder.focus();
      changed(this.#node);
    };
    const remover = button("×", remove, { class: "quiet", "aria-label": `Remove ${name}` });
    return make("li", {}, role, text, remover);
  }
}
