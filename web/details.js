/** All that the trace knows of one token. */

import { button, make } from "./dom.js";
import { canGoOnFrom } from "./branch.js";
import { namesIn } from "./draft.js";
import { ruleLine, scriptLine } from "./lines.js";
import { percent, phaseClass, probability, short, signed, spelled, traitsOf } from "./words.js";

/** @import {Child} from "./dom.js" */
/** @import {Adjustment, Choice, Run, Token} from "./run.js" */
/** @import {Links} from "./links.js" */

/** With DRY or a long list of biases there can be thousands. The rest are a click away. */
const ROWS_AT_FIRST = 40;

/** Shown even where nothing has changed them. */
const USUAL_SETTINGS = ["temp", "top_k", "top_p", "min_p"];

/** @param {{id: number, text: string}} piece */
function chip({ id, text }) {
  return make("code", { class: "piece", title: `token ${id}` }, spelled(text) || `#${id}`);
}

/**
 * @param {boolean} isChosen
 * @param {Child[]} cells
 */
function row(isChosen, ...cells) {
  const [first, ...rest] = cells;
  return make(
    "tr",
    { class: isChosen && "chosen" },
    make("th", { scope: "row" }, first),
    ...rest.map((cell) => make("td", {}, cell)),
  );
}

/**
 * @param {string} title
 * @param {HTMLElement[]} rows
 * @param {string} ifNone
 */
function section(title, rows, ifNone) {
  return make(
    "section",
    { class: title.toLowerCase() },
    make("h3", {}, title),
    rows.length > 0
      ? make("table", { "aria-label": title }, make("tbody", {}, ...rows))
      : make("p", { class: "hint" }, ifNone),
  );
}

/**
 * @param {Token} token
 * @param {((choice: Choice) => void) | undefined} goOn
 */
function alternatives({ event }, goOn) {
  const { id, text, logprob, top = [] } = event;
  /** @type {Choice[]} */
  const own =
    logprob === undefined || top.some((each) => each.id === id) ? [] : [{ id, text, logprob }];
  const rows = [...top, ...own].map((choice) => {
    const bar = make("span", { class: "bar" });
    bar.style.width = `${100 * probability(choice.logprob)}%`;
    /** @type {HTMLElement} */
    let piece = chip(choice);
    if (goOn && canGoOnFrom(choice)) {
      const label = `Go on from ${spelled(choice.text)}`;
      piece = button("", () => goOn(choice), { class: "link", title: label, "aria-label": label });
      piece.append(chip(choice));
    }
    return row(choice.id === id, piece, bar, percent(choice.logprob));
  });
  return section("Alternatives", rows, "Not in this trace. They come with --n-probs.");
}

export class Details {
  /**
   * @param {HTMLElement} node
   * @param {Links} links
   * @param {(run: Run, token: Token, choice: Choice) => void} goOn
   */
  constructor(node, links, goOn) {
    this.node = node;
    this.links = links;
    this.goOn = goOn;
  }

  /**
   * @param {Run} run
   * @param {Token} token
   */
  show(run, token) {
    this.node.replaceChildren(
      this.#heading(run, token),
      this.#actingRules(run, token),
      make(
        "div",
        { class: "columns" },
        alternatives(token, run.origin && ((choice) => this.goOn(run, token, choice))),
        this.#adjustments(run, token, ROWS_AT_FIRST),
        this.#settings(run, token),
      ),
    );
  }

  /**
   * @param {Run} run
   * @param {Token} token
   */
  #heading(run, token) {
    const { event, phaseLine: line, wrongGuess } = token;
    return make(
      "header",
      {},
      make("h2", {}, chip(event)),
      make("span", { class: "hint" }, `position ${event.pos} · id ${event.id}`),
      (line !== undefined || run.lines.script.length > 0) &&
        make(
          "span",
          { class: `pill ${phaseClass(event.phase)}` },
          `phase ${event.phase}`,
          ...(line ? [", after ", this.links.to(run, scriptLine(run, { line }))] : []),
        ),
      ...traitsOf(token).map((trait, index) =>
        make("span", { class: token.rewind && index === 0 ? "pill error" : "pill" }, trait),
      ),
      wrongGuess && make("span", { class: "pill" }, "the draft had ", chip(wrongGuess)),
    );
  }

  /**
   * Those that wrote the token, or took it back.
   * @param {Run} run
   * @param {Token} token
   */
  #actingRules(run, { event: { written }, rewind }) {
    const places = [...(written ? [written] : []), ...(rewind?.rules ?? [])];
    const lines = places.map((place) => this.links.quoting(run, ruleLine(run, place)));
    return make("ul", { class: "acting" }, ...lines.map((line) => make("li", {}, line)));
  }

  /**
   * @param {Run} run
   * @param {Adjustment} adjustment
   */
  #source(run, { by, line, count, divisor, length, ...place }) {
    if (line !== undefined) {
      const lineOf = by === "rule" ? ruleLine : scriptLine;
      return this.links.quoting(run, lineOf(run, { ...place, line }));
    }
    const facts = [
      by,
      count !== undefined && `seen ${count}×`,
      divisor !== undefined && `÷ ${short(divisor)}`,
      length !== undefined && `repeat of ${length}`,
    ];
    return facts.filter(Boolean).join(", ");
  }

  /**
   * @param {Run} run
   * @param {Token} token
   * @param {number} most
   * @returns {HTMLElement}
   */
  #adjustments(run, token, most) {
    const { id, adjust, top = [] } = token.event;
    // Those that mattered first: of the token itself, then of its rivals.
    const rivals = new Set(top.map((choice) => choice.id));
    /** @param {Adjustment} each */
    const rank = (each) => (each.id === id ? 0 : rivals.has(each.id) ? 1 : 2);
    const rows = adjust
      .toSorted((a, b) => rank(a) - rank(b))
      .slice(0, most)
      .map((each) => row(each.id === id, chip(each), signed(each.delta), this.#source(run, each)));
    const node = section("Adjustments", rows, "No logit was changed.");
    if (adjust.length > most) {
      const showAll = () => {
        node.replaceWith(this.#adjustments(run, token, Infinity));
        this.node.focus();
      };
      node.append(button(`Show all ${adjust.length}`, showAll, { class: "link" }));
    }
    return node;
  }

  /**
   * A file's run may have had other defaults than this server, so only what changed is known.
   * @param {Run} run
   * @param {Token} token
   */
  #settings(run, { event: { params, base, rules = [], deltas = [] } }) {
    const changes = [
      ...rules.flatMap((rule) =>
        rule.params.map((param) => ({ param, line: ruleLine(run, rule) })),
      ),
      ...deltas.map((delta) => ({ param: delta.param, line: scriptLine(run, delta) })),
    ];
    /** @param {string} name */
    const causes = (name) =>
      changes
        .filter(({ param }) => param === name)
        .map(({ line }) =>
          make("tr", {}, make("td", { colspan: 3 }, this.links.quoting(run, line))),
        );
    const moved = Object.entries(params).flatMap(([name, value]) => {
      const from = base?.[name];
      const head = row(true, name, short(value), from !== undefined && `base ${short(from)}`);
      return [head, ...causes(name)];
    });
    const { request = {}, server } = run.origin ?? {};
    const still = (server?.options ?? [])
      .filter(({ name, scriptable }) => scriptable && !(name in params))
      .flatMap((option) => {
        const [field] = namesIn(request, option);
        const value = String(field ? request[field] : option.default);
        // Changes that cancel out are shown too.
        const lines = causes(option.name);
        const isShown = field || option.given || lines[0] || USUAL_SETTINGS.includes(option.name);
        return isShown ? [row(false, option.name, value, ""), ...lines] : [];
      });
    return section("Settings", [...moved, ...still], "All at their base.");
  }
}
