/** The input side. It holds the draft, and has the server check it as it changes. */

import { check, describe, Refusal } from "./api.js";
import { BanView } from "./bans.js";
import { byId, make, messageOf, notify, setText } from "./dom.js";
import { requestOf } from "./draft.js";
import { Editor } from "./editor.js";
import { acceptFiles, readText } from "./files.js";
import { DraftHistory } from "./history.js";
import { PromptView } from "./prompt.js";
import { SettingsView } from "./settings.js";

/** @import {Fields, Finding, Server} from "./api.js" */
/** @import {Draft} from "./draft.js" */
/** @import {Origin} from "./run.js" */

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
  editors = { rules: new Editor("rules"), script: new Editor("script") };
  history = new DraftHistory();

  #strings = new BanView("strings");
  #patterns = new BanView("patterns");
  #description = byId("description", HTMLTextAreaElement);
  #others = byId("others", HTMLTextAreaElement);
  #problems = byId("problems", HTMLElement);
  #settings;
  #timer = 0;
  #edits = 0;
  #isKept = true;
  /** @type {unknown} */ #pinnedSeed;

  /**
   * @param {Server} server
   * @param {Draft} draft
   */
  constructor(server, draft) {
    this.server = server;
    this.draft = draft;
    this.#settings = new SettingsView(server);
    this.#showServer();
    this.node.addEventListener("input", () => {
      this.history.noteTyping();
      this.#noteEdit();
    });
    addEventListener("pagehide", () => this.#keep());
    addEventListener("focus", () => this.#refreshServer().catch(() => this.#check()));
    for (const { field, input } of Object.values(this.editors)) {
      acceptFiles(byId(`${field}-open`, HTMLElement), input, async (file) => {
        const text = (await readText(file)).replace(/\r\n?/g, "\n");
        this.replace({ ...structuredClone(this.draft), [field]: text }, file.name);
      });
    }
    this.#show(draft);
  }

  /**
   * Shows another draft. If the one on show was typed in, it stays among the earlier drafts.
   * @param {Draft} draft
   * @param {string} title
   */
  replace(draft, title) {
    const before = this.draft;
    /** @param {Draft} next */
    const swap = (next) => {
      this.#keep();
      this.history.close();
      this.#show(next);
    };
    if (JSON.stringify(draft) !== JSON.stringify(before)) {
      swap(draft);
      notify(`Loaded “${title}”.`, { undo: () => swap(before) });
    }
  }

  /** @param {Draft} draft */
  #show(draft) {
    this.draft = draft;
    this.#description.value = draft.description;
    this.#others.value = draft.others;
    this.prompt.show(draft.prompt);
    this.editors.rules.show(draft.rules);
    this.editors.script.show(draft.script);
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
    this.#pinnedSeed = seed;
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
   * @returns {Promise<Origin | undefined>}
   */
  async submit() {
    if (!this.prompt.isReady()) {
      return undefined;
    }
    // If that fails, so does the check, which says why.
    await this.#refreshServer().catch(() => undefined);
    const { request, findings, control, rulesSource } = await this.#check();
    const error = findings.find((each) => each.severity === "error");
    const editor = error && this.#editorOf(error, rulesSource);
    if (editor) {
      editor.goTo(error.line ?? 1, error.column);
    } else if (error || !request) {
      const marked = control ?? this.node.querySelector("[aria-invalid=true]");
      marked?.closest("details")?.setAttribute("open", "");
      (marked instanceof HTMLElement ? marked : this.#problems).focus();
    } else {
      // The last is llama.cpp's "any".
      const isOpen = [undefined, -1, 2 ** 32 - 1].some((any) => request.seed === any);
      const fallback = request.seed === undefined ? this.#numberOf("seed") : undefined;
      const picked = this.#pinnedSeed ?? fallback ?? Math.floor(Math.random() * 1e6);
      const seed = isOpen ? picked : request.seed;
      // What the server has cached changes the logits a little, and so the text for a seed.
      const repeatable = { ...request, seed, cache_prompt: request.cache_prompt ?? false };
      return { request: repeatable, server: this.server, rulesSource };
    }
    return undefined;
  }

  /** It may have been started again, with other flags or another model. */
  async #refreshServer() {
    const now = await describe();
    if (JSON.stringify(now) !== JSON.stringify(this.server)) {
      this.server = now;
      this.#showServer();
      notify("The server has changed. Empty settings show its new defaults.");
    }
  }

  #showServer() {
    setText(byId("model", HTMLElement), this.server.model_alias);
    this.#settings.showDefaults(this.server);
    byId("max_tokens", HTMLInputElement).placeholder =
      this.#numberOf("max_tokens")?.toString() ?? "no limit";
    this.showPinnedSeed(this.#pinnedSeed);
  }

  /**
   * The editor whose line a finding is on. It may be on one of the server's own instead.
   * @param {Finding} finding
   * @param {number} rulesSource
   */
  #editorOf({ field, source }, rulesSource) {
    const isOwn = field === "script" || (field === "rules" && source === rulesSource);
    return isOwn && this.draft[field] ? this.editors[field] : undefined;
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
    this.draft.rules = this.editors.rules.input.value;
    this.draft.script = this.editors.script.input.value;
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
    this.#isKept = this.history.keep(this.draft);
  }

  async #check() {
    const edits = this.#edits;
    /** @type {{request?: Fields, findings: Finding[], control?: HTMLElement, rulesSource: number}} */
    const result = { findings: [], rulesSource: 1 };
    try {
      result.request = await this.read();
      const { findings, rule_sources = 1 } = await check(result.request);
      result.findings = findings;
      result.rulesSource = rule_sources;
    } catch (error) {
      if (error instanceof MarkedFault) {
        result.control = error.control;
      } else {
        const advice = error instanceof Refusal && error.status === 401 ? ". Reload the page." : "";
        result.findings = [{ severity: "error", message: messageOf(error) + advice }];
      }
    }
    if (edits === this.#edits) {
      this.#report(result.findings, result.rulesSource);
    }
    return result;
  }

  /**
   * @param {Finding[]} findings
   * @param {number} rulesSource
   */
  #report(findings, rulesSource) {
    const others = findings.filter((each) => !this.#editorOf(each, rulesSource));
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
    for (const editor of Object.values(this.editors)) {
      editor.report(findings.filter((each) => this.#editorOf(each, rulesSource) === editor));
    }
    const errors = others.filter((each) => each.severity === "error");
    this.#settings.blame(errors.map((each) => each.field ?? each.message));
    this.#others.ariaInvalid = String(errors.some((each) => each.message.includes("Other fields")));
  }
}
