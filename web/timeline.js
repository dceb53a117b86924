/** Plots by position: the phases and rewinds, each setting that changes, and the probability. */

import { make, shape } from "./dom.js";
import { phaseClass, probability, short, summaryOf } from "./words.js";

/** @import {Run, Token} from "./run.js" */

/** A plot is this high, and as wide as there are positions. CSS stretches it. */
const HEIGHT = 100;
const BARS_MAX = 400;
/** With more lanes, each is drawn lower. */
const ROOMY_LANES_MAX = 5;

/**
 * The stretches of positions over which a value stays the same.
 * @template T
 * @param {Token[]} tokens
 * @param {(token: Token) => T} valueOf
 */
function stretches(tokens, valueOf) {
  /** @type {{from: number, to: number, value: T}[]} */
  const all = [];
  tokens.forEach((token, pos) => {
    const value = valueOf(token);
    const last = all.at(-1);
    if (last && last.value === value) {
      last.to = pos + 1;
    } else {
      all.push({ from: pos, to: pos + 1, value });
    }
  });
  return all;
}

/**
 * @typedef {object} Lane
 * @property {string} name
 * @property {string} kind its class
 * @property {SVGElement[]} shapes
 * @property {string} range shown while no token is
 * @property {(token: Token) => string} read
 */

/**
 * @param {Run} run
 * @returns {Lane}
 */
function phaseLane({ kept, retreats }) {
  /** @type {Map<string, string>} */
  const paths = new Map();
  for (const { from, to, value } of stretches(kept, (token) => token.event.phase)) {
    const colour = phaseClass(value);
    paths.set(colour, `${paths.get(colour) ?? ""}M${from} 30H${to}V${HEIGHT}H${from}Z`);
  }
  const ticks = retreats.map(({ rewind }) => `M${rewind.pos} 0V${HEIGHT}`).join("");
  const last = kept.at(-1)?.event.phase ?? 1;
  return {
    name: "phase",
    kind: "phases",
    shapes: [
      ...[...paths].map(([colour, d]) => shape("path", { class: `band ${colour}`, d })),
      shape("path", { class: "ticks", d: ticks }),
    ],
    range: last > 1 ? `1 to ${last}` : "1",
    read: (token) => String(token.event.phase),
  };
}

/**
 * @param {Token[]} kept
 * @param {string} name
 * @param {number | undefined} base
 * @returns {Lane}
 */
function settingLane(kept, name, base) {
  /** @param {Token} token */
  const valueOf = (token) => token.event.params[name] ?? base;
  const steps = stretches(kept, valueOf);
  const values = [base, ...steps.map((step) => step.value)].filter((each) => each !== undefined);
  const low = values.reduce((a, b) => Math.min(a, b), Infinity);
  const high = values.reduce((a, b) => Math.max(a, b), -Infinity);
  /** @param {number} value */
  const y = (value) => (HEIGHT * (0.9 - (0.8 * (value - low)) / (high - low || 1))).toFixed(1);
  let line = "";
  let area = "";
  steps.forEach(({ from, to, value }, index) => {
    if (value !== undefined) {
      line += `${steps[index - 1]?.value === undefined ? "M" : "L"}${from} ${y(value)}H${to}`;
      area += `M${from} ${y(base ?? value)}V${y(value)}H${to}V${y(base ?? value)}Z`;
    }
  });
  return {
    name,
    kind: "changes",
    shapes: [
      shape("path", { class: "area", d: area }),
      shape("path", { class: "base", d: base === undefined ? "" : `M0 ${y(base)}H${kept.length}` }),
      shape("path", { class: "line", d: line }),
    ],
    range: `${short(low)} to ${short(high)}`,
    read: (token) => {
      const value = valueOf(token);
      return value === undefined ? "base" : short(value);
    },
  };
}

/**
 * A bar for each token, or in a long run for the mean of several.
 * @param {Token[]} kept
 * @returns {Lane}
 */
function probabilityLane(kept) {
  const width = Math.ceil(kept.length / BARS_MAX);
  /** @param {Token} token */
  const shareOf = (token) => probability(token.event.logprob ?? null);
  let bars = "";
  for (let from = 0; from < kept.length; from += width) {
    const some = kept.slice(from, from + width);
    const mean = some.reduce((sum, token) => sum + shareOf(token), 0) / some.length;
    bars += `M${from} ${HEIGHT}v${(-HEIGHT * mean).toFixed(1)}h${0.8 * some.length}V${HEIGHT}Z`;
  }
  return {
    name: "probability",
    kind: "probability",
    shapes: [shape("path", { class: "bars", d: bars })],
    range: "0 to 1",
    read: (token) => shareOf(token).toFixed(2),
  };
}

/** To a screen reader it is a slider over the tokens. */
export class Timeline {
  #lanes = make("div", { class: "lanes" });
  #cursor = make("div", { class: "cursor", hidden: true });
  track = make("div", { class: "track" }, this.#cursor);
  node = make(
    "div",
    { class: "timeline", role: "slider", tabindex: 0, "aria-label": "Timeline", hidden: true },
    make("div", { class: "plots" }, this.#lanes, this.track),
  );

  /** @type {Map<string, number | undefined>} the settings that change */ #bases = new Map();
  /** @type {{lane: Lane, node: HTMLElement}[]} */ #readouts = [];
  /** @type {Token | undefined} */ #pointed;
  #seen = 0;
  #width = 1;

  /** @param {Run} run */
  constructor(run) {
    this.run = run;
  }

  /** @param {number} width in positions, which two runs side by side have in common */
  draw(width) {
    const { kept, tokens } = this.run;
    for (const { event } of tokens.slice(this.#seen)) {
      Object.keys(event.params).forEach((name) => this.#bases.set(name, event.base?.[name]));
    }
    this.#seen = tokens.length;
    this.#width = Math.max(width, 1);
    this.node.hidden = tokens.length === 0;
    const lanes = [
      phaseLane(this.run),
      ...[...this.#bases].map(([name, base]) => settingLane(kept, name, base)),
      ...(kept[0]?.event.logprob === undefined ? [] : [probabilityLane(kept)]),
    ];
    this.#lanes.classList.toggle("many", lanes.length > ROOMY_LANES_MAX);
    this.#readouts = lanes.map((lane) => ({ lane, node: make("span", { class: "readout" }) }));
    const frame = { viewBox: `0 0 ${this.#width} ${HEIGHT}`, preserveAspectRatio: "none" };
    this.#lanes.replaceChildren(
      ...this.#readouts.map(({ lane, node }) =>
        make(
          "div",
          { class: `lane ${lane.kind}` },
          make("span", { class: "name", title: lane.name }, lane.name),
          shape("svg", frame, ...lane.shapes),
          node,
        ),
      ),
    );
    this.node.setAttribute("aria-valuemin", "0");
    this.node.setAttribute("aria-valuemax", String(tokens.length - 1));
    this.point(this.#pointed);
  }

  /** @param {Token | undefined} token */
  point(token) {
    this.#pointed = token;
    this.#cursor.hidden = !token;
    const share = ((token?.event.pos ?? 0) + 0.5) / this.#width;
    this.#cursor.style.left = `${100 * Math.min(share, 1)}%`;
    for (const { lane, node } of this.#readouts) {
      node.textContent = token ? lane.read(token) : lane.range;
    }
    this.node.setAttribute("aria-valuenow", String(token?.index ?? 0));
    this.node.setAttribute("aria-valuetext", token ? summaryOf(token) : "no token chosen");
  }

  /** @param {number} x in the window */
  tokenAt(x) {
    const { left, width } = this.track.getBoundingClientRect();
    const pos = Math.floor(((x - left) / width) * this.#width);
    return this.run.kept[Math.max(0, Math.min(pos, this.run.kept.length - 1))];
  }
}
