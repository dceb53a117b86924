/** The output side: the latest run, the one pinned beside it, and the details of a token. */

import { generate } from "./api.js";
import { branchOf } from "./branch.js";
import { Details } from "./details.js";
import { announce, button, byId, make, messageOf, setText } from "./dom.js";
import { acceptFiles } from "./files.js";
import { Links } from "./links.js";
import { Pane, statusOf } from "./pane.js";
import { Run, sharedStart } from "./run.js";
import { copyAnswer, share } from "./share.js";
import { readTrace } from "./trace_file.js";
import { counted } from "./words.js";

/** @import {Form} from "./form.js" */
/** @import {Origin, Piece, Token} from "./run.js" */
/** @typedef {{pane: Pane, token: Token}} Spot */

const RULES = [
  "rules",
  "script",
  "banned_strings",
  "banned_regex",
  "banned_regex_case_insensitive",
];

/**
 * @param {Run} a
 * @param {Run} b
 * @param {number} shared
 */
function comparisonOf(a, b, shared) {
  if (a.origin?.lead !== b.origin?.lead) {
    return "A branch goes on from its grey text, which ends in the token that you chose.";
  }
  const seeds =
    a.request && b.request && a.request.seed !== b.request.seed ? " Their seeds differ." : "";
  if (shared < Math.min(a.kept.length, b.kept.length)) {
    const start = shared > 0 ? `after ${counted(shared, "token")}` : "at the first token";
    return `The runs part ${start}.${seeds}`;
  }
  return a.kept.length === b.kept.length
    ? `The runs wrote the same tokens.${seeds}`
    : `The runs agree for all ${counted(shared, "token")} of the shorter.${seeds}`;
}

export class Stage {
  #node = byId("stage", HTMLElement);
  #panes = byId("panes", HTMLElement);
  #inspector = byId("inspector", HTMLElement);

  /** @type {Pane | undefined} */ #latest;
  /** @type {Pane | undefined} */ #pinned;
  /** @type {Spot | undefined} */ #selected;
  /** @type {Spot | undefined} */ #hovered;
  /** @type {Token | undefined} */ #detailed;
  /** @type {Map<Run, AbortController>} the runs still being filled */ #open = new Map();
  #isDrawDue = false;

  /** @param {Form} form */
  constructor(form) {
    this.form = form;
    this.links = new Links(form.editors);
    this.details = new Details(byId("details", HTMLElement), this.links, (...from) =>
      this.#branch(...from),
    );
    acceptFiles(byId("open-trace", HTMLElement), this.#node, (file) => this.#read(file));
    const showsRewinds = byId("show-rewinds", HTMLInputElement);
    showsRewinds.addEventListener("change", () =>
      this.#node.classList.toggle("hides-rewinds", !showsRewinds.checked),
    );
    byId("close-details", HTMLElement).addEventListener("click", () => this.deselect());
  }

  get isBusy() {
    return this.#open.size > 0;
  }

  /** The seed that the next run needs, to be compared with the pinned one. */
  get seed() {
    return this.#pinned?.run.request?.seed;
  }

  stop() {
    this.#open.forEach((controller) => controller.abort());
  }

  deselect() {
    const focusWasInside = this.#inspector.contains(document.activeElement);
    const pane = this.#selected?.pane;
    this.#select(undefined, undefined);
    if (focusWasInside) {
      pane?.scroller.focus();
    }
  }

  /** @param {Origin} origin */
  async generate(origin) {
    const pane = this.#paneOf(new Run("", origin));
    this.#arrange(this.#pinned, pane);
    this.#node.scrollIntoView({ block: "nearest" });
    await this.#stream(pane);
  }

  /**
   * @param {Run} run which is pinned beside its branch
   * @param {Token} token
   * @param {Piece} choice
   */
  async #branch(run, token, choice) {
    const { origin } = run;
    if (origin) {
      const { request, answer } = branchOf(origin.request, token, choice);
      const lead = (origin.lead ?? "") + answer;
      const pane = this.#paneOf(new Run("Branch", { ...origin, request, lead }));
      this.#arrange(run === this.#pinned?.run ? this.#pinned : this.#latest, pane);
      pane.scroller.focus();
      await this.#stream(pane);
    }
  }

  /** @param {Pane} pane */
  async #stream({ run, omissions }) {
    await this.#fill(run, async (signal) => {
      for await (const chunk of generate(run.request ?? {}, signal)) {
        run.take(chunk);
        this.#drawSoon();
      }
      omissions.append(...(run.error ? [] : this.links.omissions(run)));
    });
  }

  /** @param {File} file */
  async #read(file) {
    const run = new Run(file.name);
    await this.#fill(run, (signal) =>
      readTrace(file, run, () => {
        // Only now, so that the wrong file doesn't cost the run on the stage.
        if (this.#latest?.run !== run && !signal.aborted) {
          this.#arrange(this.#pinned, this.#paneOf(run));
          this.#node.scrollIntoView({ block: "nearest" });
        }
        this.#drawSoon();
        return !signal.aborted;
      }),
    );
    if (this.#latest?.run !== run && run.error) {
      throw new Error(run.error);
    }
  }

  /**
   * @param {Run} run
   * @param {(signal: AbortSignal) => Promise<void>} work
   */
  async #fill(run, work) {
    const controller = new AbortController();
    this.#open.set(run, controller);
    this.form.showBusy(true);
    await work(controller.signal).catch((error) => {
      run.error = controller.signal.aborted ? undefined : messageOf(error);
    });
    run.finish ??= controller.signal.aborted ? "cancelled" : undefined;
    run.isRunning = false;
    this.#open.delete(run);
    this.form.showBusy(this.isBusy);
    this.#drawSoon();
    if (!run.error) {
      announce(`${run.title || "Output"}: ${statusOf(run)}`);
    }
  }

  /** @param {Run} run */
  #paneOf(run) {
    const actions = make("div", { class: "actions" });
    const pane = new Pane(
      run,
      {
        hover: (over, token) => {
          this.#hovered = token && { pane: over, token };
          this.#point();
        },
        select: (over, token) => this.#select(over, token),
      },
      actions,
    );
    this.#offerActions(pane, actions);
    return pane;
  }

  /**
   * @param {Pane} pane
   * @param {HTMLElement} actions
   */
  #offerActions(pane, actions) {
    const { run } = pane;
    const { origin, request } = run;
    /** @type {(label: string, kind: string, title: string, action: () => unknown) => HTMLElement} */
    const add = (label, kind, title, action) =>
      actions.appendChild(button(label, action, { class: kind, title }));
    if (origin && RULES.some((name) => name in origin.request)) {
      add("Compare without rules", "alone", "The same seed, without rules, script and bans", () =>
        this.#compareWithoutRules(pane, origin),
      );
    }
    add("Pin", "alone", "Keep this run, and put the next one beside it, with the same seed", () => {
      this.#arrange(pane, undefined);
      pane.scroller.focus();
    });
    if (request && "messages" in request) {
      const replier = add("Reply", "answered", "Add this answer to the chat", () => {
        replier.remove();
        this.form.prompt.reply(run.reply);
      });
    }
    if (request) {
      add("Copy answer", "answered", "The text that stands, and no more", () => copyAnswer(run));
      add("Copy…", "", "As a command, as request JSON, or as a trace", () => share(run));
    }
    add("Close", "paired", "End the comparison", () => {
      const other = pane === this.#pinned ? this.#latest : this.#pinned;
      this.#arrange(undefined, other ?? pane);
      this.#latest?.scroller.focus();
    });
  }

  /**
   * @param {Pane} pane
   * @param {Origin} origin
   */
  async #compareWithoutRules(pane, origin) {
    const request = Object.fromEntries(
      Object.entries(origin.request).filter(([name]) => !RULES.includes(name)),
    );
    const plain = this.#paneOf(new Run("Without rules", { ...origin, request }));
    this.#arrange(plain, pane);
    plain.scroller.focus();
    await this.#stream(plain);
  }

  /**
   * @param {Pane | undefined} pinned
   * @param {Pane | undefined} latest
   */
  #arrange(pinned, latest) {
    this.#select(undefined, undefined);
    for (const pane of [this.#pinned, this.#latest]) {
      if (pane && pane !== pinned && pane !== latest) {
        this.#open.get(pane.run)?.abort();
        pane.node.remove();
      }
    }
    this.#pinned = pinned;
    this.#latest = latest;
    // One that is there stays put, and so keeps its place in its text.
    if (pinned && !pinned.node.isConnected) {
      this.#panes.prepend(pinned.node);
    }
    if (latest && !latest.node.isConnected) {
      this.#panes.append(latest.node);
    }
    this.#node.classList.add("has-run");
    this.#node.classList.toggle("compares", Boolean(pinned));
    this.form.showPinnedSeed(this.seed);
    this.#drawSoon();
  }

  #drawSoon() {
    if (!this.#isDrawDue) {
      this.#isDrawDue = true;
      requestAnimationFrame(() => {
        this.#isDrawDue = false;
        this.#draw();
      });
    }
  }

  #draw() {
    const panes = [this.#pinned, this.#latest].filter((pane) => pane !== undefined);
    const [a, b] = panes.map((pane) => pane.run);
    const lengths = panes.map((pane) => pane.run.kept.length);
    const shared = a && b && a.origin?.lead === b.origin?.lead ? sharedStart(a, b) : Infinity;
    for (const pane of panes) {
      const role = pane === this.#pinned ? "Pinned run" : this.#pinned ? "Latest run" : "Output";
      pane.draw(Math.max(...lengths), role);
      pane.showParting(shared < Math.min(...lengths) ? pane.run.kept[shared] : undefined);
    }
    if (!this.isBusy) {
      panes.forEach((pane) => pane.scrollToParting());
    }
    const waits = this.#pinned
      ? "Change something and generate: the next run goes beside this."
      : "";
    setText(byId("comparison", HTMLElement), a && b ? comparisonOf(a, b, shared) : waits);
  }

  /**
   * @param {Pane | undefined} pane
   * @param {Token | undefined} token
   */
  #select(pane, token) {
    this.#selected?.pane.select(undefined);
    this.#selected = pane && token && { pane, token };
    this.#hovered = undefined;
    this.#inspector.classList.toggle("has-selection", Boolean(this.#selected));
    this.#point();
    pane?.select(token);
  }

  #point() {
    const spot = this.#hovered ?? this.#selected;
    if (spot?.token === this.#detailed) {
      return;
    }
    this.#detailed = spot?.token;
    for (const pane of [this.#pinned, this.#latest]) {
      // The other run shows what it has at the same position.
      const token =
        pane === spot?.pane ? spot?.token : spot && pane?.run.kept[spot.token.event.pos];
      pane?.timeline.point(token);
      pane?.text.mark("pointed", token);
    }
    if (spot) {
      this.details.show(spot.pane.run, spot.token);
    } else {
      this.details.node.replaceChildren();
    }
    this.links.light(spot?.pane.run, spot?.token);
  }
}
