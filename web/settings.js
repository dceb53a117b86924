/** A control for each row of the option table. An empty one leaves the server's default. */

import { byId, make, setText } from "./dom.js";

/** @import {Group, Option, Server} from "./api.js" */
/** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Control */

/** These have editors of their own, or go among the other fields. */
const EDITED_APART = ["rules", "script", "extra_scripts", "banned_strings", "banned_regex"];

/** These stand beside the Generate button. */
const AT_HAND = ["seed", "max_tokens"];

/**
 * @param {Option} option
 * @returns {Control}
 */
function controlOf(option) {
  const { name, type, choices = ["on", "off"] } = option;
  const common = { id: `set-${name}`, "aria-describedby": `help-${name}` };
  if (type === "switch" || type === "choice") {
    const fallback = make("option", { value: "" });
    return make("select", common, fallback, ...choices.map((each) => make("option", {}, each)));
  }
  const typed = { ...common, spellcheck: "false", autocapitalize: "off" };
  return type === "text" || type === "list"
    ? make("textarea", { ...typed, rows: 1 })
    : make("input", typed);
}

export class SettingsView {
  /** @type {Record<string, string>} */ #values = {};
  /** @type {Map<string, Control>} */ #controls = new Map();
  /** @type {{names: string[], count: HTMLElement}[]} */ #groups = [];

  #node = byId("settings", HTMLElement);

  /** @param {Server} server */
  constructor({ groups }) {
    AT_HAND.forEach((name) => this.#bind(name, byId(name, HTMLInputElement)));
    this.#node.append(...groups.map((group) => this.#sectionOf(group)));
    const filter = byId("filter", HTMLInputElement);
    filter.addEventListener("input", (event) => {
      event.stopPropagation();
      this.#filter(filter.value);
    });
  }

  /** @param {Server} server */
  showDefaults({ options }) {
    for (const { name, type, given, default: value } of options) {
      const control = this.#controls.get(name);
      if (control instanceof HTMLSelectElement) {
        control.options[0]?.replaceChildren(`${value} (default)`);
      } else if (control) {
        control.placeholder =
          value ?? (given ? "set by the server" : type === "list" ? "one a line" : "");
      }
    }
  }

  /** @param {Record<string, string>} values which the user's edits then change */
  show(values) {
    this.#values = values;
    this.#controls.forEach((control, name) => (control.value = values[name] ?? ""));
    this.#count();
  }

  /**
   * Marks the control that a message of the server starts with, if there is one.
   * @param {string[]} messages
   */
  blame(messages) {
    const names = messages.map((message) => /^\w*/.exec(message)?.[0]);
    this.#controls.forEach((control, name) => (control.ariaInvalid = String(names.includes(name))));
  }

  /**
   * @param {string} name
   * @param {Control} control
   */
  #bind(name, control) {
    this.#controls.set(name, control);
    control.addEventListener("input", () => {
      this.#values[name] = control.value;
      this.#count();
    });
    return control;
  }

  /** @param {Group} group */
  #sectionOf(group) {
    const options = group.options.filter(
      ({ name }) => !EDITED_APART.includes(name) && !AT_HAND.includes(name),
    );
    const count = make("span", { class: "count" });
    this.#groups.push({ names: options.map(({ name }) => name), count });
    const rows = options.map((option) =>
      make(
        "div",
        {
          class: `setting of-${option.type}`,
          "data-words": [...option.fields, option.help].join(" "),
        },
        make("label", { for: `set-${option.name}` }, option.name),
        this.#bind(option.name, controlOf(option)),
        make("p", { id: `help-${option.name}`, class: "hint" }, option.help),
      ),
    );
    return make("details", {}, make("summary", {}, group.title, count), ...rows);
  }

  #count() {
    for (const { names, count } of this.#groups) {
      const set = names.filter((name) => this.#values[name]);
      setText(count, set.join(", "));
    }
  }

  /** @param {string} query */
  #filter(query) {
    const words = query
      .toLowerCase()
      .split(/[\s_-]+/)
      .filter(Boolean);
    for (const section of this.#node.querySelectorAll("details")) {
      const rows = [...section.querySelectorAll("div")];
      for (const row of rows) {
        const known = row.dataset.words?.toLowerCase() ?? "";
        row.hidden = !words.every((word) => known.includes(word));
      }
      section.hidden = rows.every((row) => row.hidden);
      section.open = words.length > 0;
    }
  }
}
