/** The input side. It holds the draft, and has the server check it as it changes. */

import { check, Refusal } from "./api.js";
import { BanView } from "./bans.js";
import { byId, changed, make, messageOf, setText } from "./dom.js";
import { requestOf } from "./draft.js";
import { Editor } from "./editor.js";
import { acceptFiles, readText } from "./files.js";
import { remember } from "./memory.js";
import { PromptView } from "./prompt.js";
import { SettingsView } from "./settings.js";

/** @import {Fields, Finding, Server} from "./api.js" */
/** @import {Draft} from "./draft.js" */

const PAUSE_MS = 250;

/** A fault that is already shown at its control. */
class MarkedFault extends Error {
  /**
   * @param {string} message
   * @param {HTMLElement} control
   */
  constructor(message, control) {
    super(message);
    this.control = control;
  }
}

export class Form {
  node = byId("form", HTMLFormElement);
  prompt = new PromptView();
  editor = new Editor();

  #strings = new BanView("strings");
  #patterns = new BanView("patterns");
  #description = byId("description", HTMLTextAreaElement);
  #others = byId("others", HTMLTextAreaElement);
  #problems = byId("problems", HTMLElement);
  #settings;
  #timer = 0;
  #edits = 0;
  #isKept = true;

  /**
   * @param {Server} server
   * @param {Draft} draft
   */
  constructor(server, draft) {
    this.server = server;
    this.draft = draft;
    this.#settings = new SettingsView(server);
    byId("max_tokens", HTMLInputElement).placeholder =
      this.#numberOf("max_tokens")?.toString() ?? "no limit";
    this.showPinnedSeed(undefined);
    this.node.addEventListener("input", () => this.#noteEdit());
    addEventListener("pagehide", () => this.#keep());
    acceptFiles(byId("script-open", HTMLElement), this.editor.input, async (file) => {
      this.editor.show(await readText(file));
      changed(this.editor.input);
    });
    this.show(draft);
  }

  /** @param {Draft} draft */
  show(draft) {
    this.draft = draft;
    this.#description.value = draft.description;
    this.#others.value = draft.others;
    this.prompt.show(draft.prompt);
    this.editor.show(draft.script);
    this.#strings.show(draft.strings);
    this.#patterns.show(draft.patterns);
    this.#settings.show(draft.values);
    this.#noteEdit();
  }

  /** @param {boolean} isBusy */
  showBusy(isBusy) {
    setText(byId("go-label", HTMLElement), isBusy ? "Stop" : "Generate");
    this.node.classList.toggle("is-busy", isBusy);
  }

  /** @param {unknown} seed */
  showPinnedSeed(seed) {
    byId("seed", HTMLInputElement).placeholder = String(seed ?? this.#numberOf("seed") ?? "random");
  }

  /** The draft as a request, however the server would like it. */
  async read() {
    const [banned_strings, banned_regex] = await Promise.all([
      this.#strings.read(),
      this.#patterns.read(),
    ]);
    if (!banned_strings || !banned_regex) {
      const view = banned_strings ? this.#patterns : this.#strings;
      throw new MarkedFault(view.fault.textContent, view.input);
    }
    return requestOf(this.draft, this.server, { banned_strings, banned_regex });
  }

  /**
   * The request to run, with a seed, so that it can be run again. If it has an error, the cursor
   * goes there instead.
   * @param {unknown} pinnedSeed
   * @returns {Promise<Fields | undefined>}
   */
  async submit(pinnedSeed) {
    const { request, findings, control } = await this.#check();
    const error = findings.find((each) => each.severity === "error");
    if (error?.field === "script") {
      this.editor.goTo(error.line ?? 1, error.column);
    } else if (error || !request) {
      const marked = control ?? this.node.querySelector("[aria-invalid=true]");
      marked?.closest("details")?.setAttribute("open", "");
      (marked instanceof HTMLElement ? marked : this.#problems).focus();
    } else {
      // The last is llama.cpp's "any".
      const isOpen = [undefined, -1, 2 ** 32 - 1].some((any) => request.seed === any);
      const fallback = request.seed === undefined ? this.#numberOf("seed") : undefined;
      const picked = pinnedSeed ?? fallback ?? Math.floor(Math.random() * 1e6);
      return { ...request, seed: isOpen ? picked : request.seed };
    }
    return undefined;
  }

  /**
   * The server's default for an option in which a negative number stands for none.
   * @param {string} name
   */
  #numberOf(name) {
    const number = Number(this.server.options.find((each) => each.name === name)?.default);
    return number >= 0 ? number : undefined;
  }

  #noteEdit() {
    this.draft.description = this.#description.value;
    this.draft.others = this.#others.value;
    this.draft.script = this.editor.input.value;
    const hasOthers = this.draft.others.trim() !== "";
    setText(byId("others-count", HTMLElement), hasOthers ? "some are set" : "");
    this.#edits++;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#keep();
      void this.#check();
    }, PAUSE_MS);
  }

  #keep() {
    this.#isKept = remember("localStorage", "draft", this.draft);
  }

  async #check() {
    const edits = this.#edits;
    /** @type {{request?: Fields, findings: Finding[], control?: HTMLElement}} */
    const result = { findings: [] };
    try {
      result.request = await this.read();
      result.findings = await check(result.request);
    } catch (error) {
      if (error instanceof MarkedFault) {
        result.control = error.control;
      } else {
        const advice = error instanceof Refusal && error.status === 401 ? ". Reload the page." : "";
        result.findings = [{ severity: "error", message: messageOf(error) + advice }];
      }
    }
    if (edits === this.#edits) {
      this.#report(result.findings);
    }
    return result;
  }

  /** @param {Finding[]} findings */
  #report(findings) {
    const others = findings.filter((each) => each.field !== "script");
    if (!this.#isKept) {
      const message = "The browser can't keep this over a reload. Save it as a preset.";
      others.push({ severity: "warning", message });
    }
    const items = others.map(({ severity, message, field, line }) =>
      make("li", { class: severity }, field ? `${field}, line ${line}: ${message}` : message),
    );
    if (items.map((item) => item.textContent).join("") !== this.#problems.textContent) {
      this.#problems.replaceChildren(...items);
    }
    this.editor.report(findings.filter((each) => each.field === "script"));
    const errors = others.filter((each) => each.severity === "error");
    this.#settings.blame(errors.map((each) => each.field ?? each.message));
    this.#others.ariaInvalid = String(errors.some((each) => each.message.includes("Other fields")));
  }
}
