/** A run's text, a span for each token. It only ever adds what is new. */

import { make } from "./dom.js";
import { causeOf, isTag, phaseClass, visible } from "./words.js";

/** @import {Retreat, Run, Token} from "./run.js" */

/** The browser lays out a whole block again for each token added, so a line is cut here. */
const BLOCK_TOKENS_MAX = 1000;

export class TextView {
  node = make("div", { class: "text" });

  /** @type {HTMLElement[]} by the token's index */ #spans = [];
  /** @type {WeakMap<EventTarget, Token>} */ #tokens = new WeakMap();
  /** @type {Map<string, HTMLElement | undefined>} */ #marked = new Map();
  /** @type {HTMLElement | undefined} the one that takes the next token */ #block;
  #blockSize = 0;
  #drawn = 0;

  /** @param {Run} run */
  constructor(run) {
    this.run = run;
    this.node.classList.toggle("phased", Boolean(run.request?.script));
    if (run.origin?.lead) {
      const lead = make("span", { class: "lead" }, visible(run.origin.lead));
      this.#block = this.node.appendChild(make("div", { dir: "auto" }, lead));
    }
  }

  draw() {
    for (const step of this.run.steps.slice(this.#drawn)) {
      if ("taken" in step) {
        this.#strike(step);
      } else {
        this.#append(step);
      }
    }
    this.#drawn = this.run.steps.length;
  }

  /** @param {EventTarget | null} target */
  tokenAt(target) {
    return target ? this.#tokens.get(target) : undefined;
  }

  /**
   * Moves a class to this token, or takes it away.
   * @param {string} name
   * @param {Token | undefined} token
   */
  mark(name, token) {
    const span = token && this.#spans[token.index];
    if (span !== this.#marked.get(name)) {
      this.#marked.get(name)?.classList.remove(name);
      span?.classList.add(name);
      this.#marked.set(name, span);
    }
    return span;
  }

  /** @param {Token} token */
  #append(token) {
    const { event, text } = token;
    const isFull = this.#blockSize >= BLOCK_TOKENS_MAX * (text.startsWith(" ") ? 1 : 2);
    if (!this.#block || isFull) {
      this.#block = this.node.appendChild(make("div", { dir: "auto" }));
      this.#blockSize = 0;
    }
    const traits = [
      phaseClass(event.phase),
      token.forcedBy && "forced",
      token.draftedBy && "drafted",
      event.reasoning && "reasoning",
      event.written && "written",
      isTag(text) && "tag",
      text.startsWith("\n") && "break",
    ];
    const span = make(
      "span",
      {
        class: `token ${traits.filter(Boolean).join(" ")}`,
        "data-phase": token.startsPhase && event.phase,
      },
      visible(text),
    );
    if (token.startsPhase) {
      this.node.classList.add("phased");
    }
    this.#spans.push(span);
    this.#tokens.set(span, token);
    this.#block.append(span);
    this.#blockSize++;
    if (text.endsWith("\n")) {
      this.#block = undefined;
    }
  }

  /** @param {Retreat} retreat */
  #strike({ rewind, taken }) {
    const spans = taken.flatMap((token) => this.#spans[token.index] ?? []);
    const block = spans[0]?.parentElement;
    if (!spans[0] || !block) {
      return;
    }
    const cause = causeOf(rewind);
    const kind = rewind.by === "rule" ? "by-rule" : rewind.by === "loop" ? "by-loop" : "";
    const note = make("span", { class: `cause ${kind}`, title: cause }, cause);
    this.#tokens.set(note, /** @type {Token} */ (taken[0]));
    if (rewind.applied === false) {
      spans.forEach((span) => span.classList.add("objected"));
      spans.at(-1)?.after(note);
      return;
    }
    // All from the first span on goes on one line, so that the text that stands keeps its shape.
    const struck = make("del", { class: kind });
    spans[0].before(struck);
    while (struck.nextSibling) {
      struck.append(struck.nextSibling);
    }
    for (let later; (later = block.nextSibling); later.remove()) {
      struck.append(...later.childNodes);
    }
    for (const span of spans) {
      span.textContent = span.textContent.replaceAll("\n", "↵");
      span.classList.remove("break");
    }
    block.append(note);
    this.#block = block;
  }
}
