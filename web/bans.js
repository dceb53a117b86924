/** A ban list: text that is typed or pasted, and files beside it, which may be long. */

import { readList, Refusal } from "./api.js";
import { attempt, button, byId, changed, make, messageOf, setText } from "./dom.js";
import { acceptFiles, readText } from "./files.js";
import { counted } from "./words.js";

/** @import {List} from "./draft.js" */

/** A textarea with more lines is slow to type in. */
const EDITABLE_ENTRIES_MAX = 2000;

/**
 * A list that reads as exactly these entries, in the plainest form that does.
 * @param {string[]} entries
 * @param {boolean} arePatterns
 * @returns {Promise<List>}
 */
export async function listOf(entries, arePatterns) {
  if (entries.length > EDITABLE_ENTRIES_MAX) {
    // What was typed comes first in a saved list, so that part stays in view.
    const { text } = await listOf(entries.slice(0, EDITABLE_ENTRIES_MAX), arePatterns);
    const rest = entries.slice(EDITABLE_ENTRIES_MAX);
    return { text, files: [{ name: "the rest of the preset's", entries: rest }] };
  }
  const text = entries.map((each) => (each === each.trim() ? each : `"${each}"`)).join("\n");
  const read = text ? await readList("", text, arePatterns).catch(() => undefined) : [];
  const isExact = JSON.stringify(read) === JSON.stringify(entries);
  return { text: isExact ? text : JSON.stringify(entries, null, 1), files: [] };
}

export class BanView {
  /** @type {List} */ #list = { text: "", files: [] };
  /** @type {{text: string, entries: string[]}} */ #lastRead = { text: "", entries: [] };

  /** @param {"strings" | "patterns"} kind */
  constructor(kind) {
    this.arePatterns = kind === "patterns";
    this.input = byId(kind, HTMLTextAreaElement);
    this.count = byId(`${kind}-count`, HTMLElement);
    this.fault = byId(`${kind}-fault`, HTMLElement);
    this.files = byId(`${kind}-files`, HTMLElement);
    this.opener = byId(`${kind}-open`, HTMLElement);
    this.input.addEventListener("input", () => (this.#list.text = this.input.value));
    acceptFiles(this.opener, this.input, async (file) =>
      this.#attach(file.name, await readText(file)),
    );
    this.input.addEventListener("paste", (event) => {
      const text = event.clipboardData?.getData("text/plain") ?? "";
      if (text.split("\n").length > EDITABLE_ENTRIES_MAX) {
        event.preventDefault();
        void attempt(() => this.#attach(`pasted at ${new Date().toLocaleTimeString()}`, text));
      }
    });
  }

  /** @param {List} list which the user's edits then change */
  show(list) {
    this.#list = list;
    this.input.value = list.text;
    this.#showFiles();
  }

  /** All the entries, or nothing if the text has a fault, which then shows beside it. */
  async read() {
    const { text, files } = this.#list;
    let fault = "";
    /** @type {string[] | undefined} */
    let all;
    try {
      if (text !== this.#lastRead.text) {
        this.#lastRead = { text, entries: await readList("", text, this.arePatterns) };
      }
      all = [this.#lastRead, ...files].flatMap((each) => each.entries);
    } catch (error) {
      if (!(error instanceof Refusal && error.status === 400)) {
        throw error; // the server's trouble, not the list's
      }
      fault = messageOf(error)
        .replace(/^:(\d+)(:\d+)?:/, "Line $1:")
        .replace(/^: /, "");
    }
    if (text === this.#list.text) {
      setText(this.fault, fault);
      setText(this.count, all?.length ? all.length.toLocaleString("en") : "");
      this.input.ariaInvalid = String(!all);
    }
    return all;
  }

  /**
   * @param {string} name
   * @param {string} text
   */
  async #attach(name, text) {
    const entries = await readList(name, text, this.arePatterns);
    if (entries.length === 0) {
      throw new Error(`${name} has no entries`);
    }
    const { files } = this.#list;
    const json = JSON.stringify(entries);
    if (!files.some((each) => each.name === name && JSON.stringify(each.entries) === json)) {
      let unique = name;
      for (let number = 2; files.some((each) => each.name === unique); number++) {
        unique = `${name} (${number})`;
      }
      files.push({ name: unique, entries });
    }
    this.#showFiles();
    changed(this.files);
  }

  #showFiles() {
    const rows = this.#list.files.map(({ name, entries }, index) => {
      const remove = () => {
        this.#list.files.splice(index, 1);
        this.#showFiles();
        this.opener.focus();
        changed(this.files);
      };
      return make(
        "li",
        {},
        make("span", {}, name),
        make("span", { class: "hint" }, counted(entries.length, "entry", "entries")),
        button("×", remove, { class: "quiet", "aria-label": `Remove ${name}` }),
      );
    });
    this.files.replaceChildren(...rows);
  }
}
