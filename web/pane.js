/** One run on the stage: its heading, text and timeline, and the ways to point at a token. */

import { announce, make, setText } from "./dom.js";
import { TextView } from "./text.js";
import { Timeline } from "./timeline.js";
import { counted, summaryOf } from "./words.js";

/** @import {Run, Token} from "./run.js" */

/**
 * @typedef {object} Pointing
 * @property {(pane: Pane, token: Token | undefined) => void} hover
 * @property {(pane: Pane, token: Token | undefined) => void} select
 */

/** @type {Map<string | undefined, string>} */
const ENDINGS = new Map([
  ["stop", "ended"],
  ["length", "at the limit"],
  ["dead_end", "dead end"],
  ["cancelled", "stopped"],
]);

/** @param {Run} run */
export function statusOf({ request, tokens, kept, retreats, timings, progress, ...state }) {
  if (state.isRunning && tokens.length === 0) {
    return progress
      ? `reading the prompt, ${progress.processed} of ${progress.total} tokens`
      : "waiting for the server";
  }
  const finish = state.finish ?? kept.at(-1)?.event.finish;
  const facts = [
    request && `seed ${request.seed}`,
    counted(kept.length, "token"),
    retreats.length > 0 && counted(retreats.length, "rewind"),
    timings && `${Math.round(timings.predicted_per_second)} tokens/s`,
    ENDINGS.get(finish) ?? finish,
  ];
  return facts.filter(Boolean).join(" · ");
}

export class Pane {
  /** @type {Token | undefined} */ selected;

  #title = make("h2");
  #status = make("p", { class: "status" });
  #error = make("p", { class: "failure", role: "alert" });
  omissions = make("ul", { class: "omissions", "aria-label": "What never happened" });
  #follows = true;
  /** @type {HTMLElement | undefined} */ #parting;

  /**
   * @param {Run} run
   * @param {Pointing} pointing
   * @param {HTMLElement} actions
   */
  constructor(run, pointing, actions) {
    this.run = run;
    this.pointing = pointing;
    this.text = new TextView(run);
    this.timeline = new Timeline(run);
    this.scroller = make(
      "div",
      { class: "scroller", role: "group", tabindex: 0, "aria-describedby": "keys" },
      this.text.node,
      this.omissions,
    );
    this.scroller.setAttribute("aria-label", "Generated text");
    this.node = make(
      "article",
      { class: "pane", "aria-busy": "true" },
      make("header", {}, this.#title, this.#status, actions),
      this.#error,
      this.scroller,
      this.timeline.node,
    );

    this.#listen();
  }

  /**
   * @param {number} width of the timeline, in positions
   * @param {string} role its heading, unless the run has a title
   */
  draw(width, role) {
    setText(this.#title, this.run.title || role);
    this.node.setAttribute("aria-label", this.run.title || role);
    this.text.draw();
    this.timeline.draw(width);
    setText(this.#status, statusOf(this.run));
    this.node.classList.toggle("has-answer", this.run.reply !== "" && !this.run.error);
    setText(this.#error, this.run.error ?? "");
    this.node.setAttribute("aria-busy", String(this.run.isRunning));
    if (this.#follows && this.run.request && !this.selected) {
      this.scroller.scrollTop = this.scroller.scrollHeight;
    }
    this.#follows &&= this.run.isRunning;
  }

  /** @param {Token | undefined} token */
  select(token) {
    this.selected = token;
    this.text.mark("selected", token)?.scrollIntoView({ block: "nearest" });
  }

  /** @param {Token | undefined} token the first in which this run differs from the other */
  showParting(token) {
    this.#parting = this.text.mark("parting", token);
  }

  scrollToParting() {
    const top = this.#parting?.getBoundingClientRect().top;
    if (top !== undefined && !this.selected) {
      const frame = this.scroller.getBoundingClientRect();
      this.scroller.scrollTop += top - frame.top - frame.height / 4;
    }
  }

  #listen() {
    const { text, timeline, scroller, pointing } = this;
    /** @type {[HTMLElement, (event: MouseEvent) => Token | undefined][]} */
    const surfaces = [
      [text.node, (event) => text.tokenAt(event.target)],
      [timeline.track, (event) => timeline.tokenAt(event.clientX)],
    ];
    for (const [node, tokenAt] of surfaces) {
      node.addEventListener("click", (event) => pointing.select(this, tokenAt(event)));
      node.addEventListener("pointerleave", () => pointing.hover(this, undefined));
      node.addEventListener("pointermove", (event) => {
        const token = tokenAt(event);
        // The gaps between lines would make the details flicker.
        if (token && event.pointerType !== "touch") {
          pointing.hover(this, token);
        }
      });
    }
    scroller.addEventListener("keydown", (event) => this.#press(event, false));
    timeline.node.addEventListener("keydown", (event) => this.#press(event, true));
    let lastTop = 0;
    scroller.addEventListener("scroll", () => {
      const { scrollTop, scrollHeight, clientHeight } = scroller;
      const isAtEnd = scrollHeight - scrollTop - clientHeight < 8;
      this.#follows = this.run.isRunning && (isAtEnd || (this.#follows && scrollTop >= lastTop));
      lastTop = scrollTop;
    });
  }

  /** The tokens that the keys can reach. */
  #shown() {
    return this.node.closest(".hides-rewinds") ? this.run.kept : this.run.tokens;
  }

  /**
   * @param {KeyboardEvent} event
   * @param {boolean} onSlider which speaks for itself, and has no use for scrolling
   */
  #press(event, onSlider) {
    const tokens = this.#shown();
    const at = this.selected?.index ?? -1;
    const firstTaken = new Set(
      event.shiftKey ? this.run.retreats.map(({ taken }) => taken[0]) : [],
    );
    /** @param {Token} token */
    const stopsAt = (token) => !event.shiftKey || token.startsPhase || firstTaken.has(token);
    const next = () => tokens.find((token) => token.index > at && stopsAt(token));
    const previous = () => tokens.findLast((token) => token.index < at && stopsAt(token));
    /** @type {Record<string, (() => Token | undefined) | undefined>} */
    const moves = {
      ArrowRight: next,
      ArrowLeft: previous,
      Home: () => tokens[0],
      End: () => tokens.at(-1),
      ...(onSlider && { ArrowUp: next, ArrowDown: previous }),
    };
    const move = moves[event.key];
    if (move && !event.altKey && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      const token = move() ?? this.selected ?? tokens[0];
      this.pointing.select(this, token);
      if (token && !onSlider) {
        announce(summaryOf(token));
      }
    }
  }
}
