/** One generation as its trace tells it. docs/reference/trace.md has the events. */

/** @import {Chunk, Fields, Server} from "./api.js" */

/** @typedef {{id: number, text: string}} Piece */
/** @typedef {Piece & {logprob: number | null}} Choice */
/** @typedef {Piece & {by: string}} Guess */
/** @typedef {{line: number, source?: number, script?: number}} Place */

/**
 * @typedef {Piece & Partial<Place> & {by: string, delta: number | null,
 *   count?: number, divisor?: number, length?: number}} Adjustment
 */

/**
 * @typedef {Piece & {event: "token", pos: number, phase: number, params: Record<string, number>,
 *   adjust: Adjustment[], base?: Record<string, number>, bytes?: number[], top?: Choice[],
 *   logprob?: number | null, forced?: number, reasoning?: boolean, grammar?: boolean,
 *   written?: Place, rules?: (Place & {params: string[]})[], allowlist?: number, finish?: string,
 *   deltas?: (Place & {param: string, delta: number})[]}} TokenEvent
 */

/**
 * @typedef {{event: "rewind", pos: number, by: string, match?: string, pattern?: string,
 *   rules?: Place[], action?: string, with?: string, applied?: boolean}} Rewind
 */

/**
 * @typedef {TokenEvent | Rewind | Place & {event: "phase", pos: number, phase: number}
 *   | {event: "draft", pos: number, tokens: Guess[]}} TraceEvent
 */

/**
 * @typedef {object} Token
 * @property {TokenEvent} event
 * @property {number} index among all the run's tokens, rewound ones included
 * @property {Token} [previous] the one that it followed
 * @property {string} text the characters that it finishes
 * @property {number[]} open the bytes of one that it leaves unfinished
 * @property {boolean} startsPhase
 * @property {number} [phaseLine] of the exit that led to its phase
 * @property {string} [forcedBy]
 * @property {string} [draftedBy]
 * @property {Guess} [wrongGuess] what a drafter had put here instead
 * @property {Rewind} [rewind] the one that took it back
 */

/** @typedef {{rewind: Rewind, taken: Token[]}} Retreat */

/**
 * What a run was made from.
 * @typedef {object} Origin
 * @property {Fields} request
 * @property {Server} server as it was then
 * @property {number} rulesSource which text of rules the request's is; the server's come first
 * @property {string} [lead] in a branch, the start of the answer, which the prompt holds
 */

/** A script's bias from here up is taken to force its token, as `reins check` takes it. */
const FORCING_BIAS = 100;

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/**
 * @param {TokenEvent} event
 * @param {number[]} before what the last token left open
 */
function decode(event, before) {
  if (!event.bytes && before.length === 0) {
    return { text: event.text, open: before };
  }
  const bytes = [...before, ...(event.bytes ?? encoder.encode(event.text))];
  const start = bytes.findLastIndex((byte) => byte >> 6 !== 0b10);
  const size = Math.clz32(~((bytes[start] ?? 0) << 24)); // a character's, by its leading ones
  const open = bytes.length - start < size ? bytes.splice(start) : [];
  return { text: decoder.decode(Uint8Array.from(bytes)), open };
}

/** @param {TokenEvent} event */
function forcerOf({ id, forced, adjust }) {
  if (forced === id) {
    return "the reasoning budget";
  }
  const biases = adjust.filter((each) => each.id === id && each.by === "script");
  const total = biases.reduce((sum, each) => sum + (each.delta ?? 0), 0);
  return total >= FORCING_BIAS ? "the script" : undefined;
}

/** @param {unknown} text */
function splitLines(text) {
  return typeof text === "string" ? text.split("\n") : [];
}

export class Run {
  /** @type {TraceEvent[]} */ events = [];
  /** @type {Token[]} all that were ever chosen */ tokens = [];
  /** @type {Token[]} those that stand, by position */ kept = [];
  /** @type {Retreat[]} */ retreats = [];
  /** @type {(Token | Retreat)[]} both of those, as they happened */ steps = [];

  /** @type {Map<number, {pos: number, line: number}>} by phase */ phaseStarts = new Map();

  isRunning = true;
  /** @type {string | undefined} */ finish;
  /** @type {string | undefined} */ error;
  /** @type {Chunk["timings"]} */ timings;
  /** @type {Chunk["prompt_progress"]} */ progress;

  /** @type {Guess[]} those still to be verified, the next one first */ #guesses = [];

  /**
   * @param {string} title may be empty
   * @param {Origin} [origin] none for a trace from a file
   */
  constructor(title, origin) {
    this.title = title;
    this.origin = origin;
    this.request = origin?.request;
    this.reply = origin?.lead ?? "";
    this.lines = {
      rules: splitLines(this.request?.rules),
      script: splitLines(this.request?.script),
    };
  }

  /** @param {TraceEvent} event */
  add(event) {
    this.events.push(event);
    if (event.event === "token") {
      this.#push(event);
    } else if (event.event === "rewind") {
      this.#rewind(event);
    } else if (event.event === "phase" && !event.script) {
      this.phaseStarts.set(event.phase, event);
    } else if (event.event === "draft") {
      this.#guesses = [...event.tokens];
    }
  }

  /** @param {Chunk} chunk */
  take({ trace = [], choices = [], timings, prompt_progress, error }) {
    trace.forEach((event) => this.add(event));
    for (const choice of choices) {
      this.reply += choice.text ?? choice.delta?.content ?? "";
      this.finish = choice.finish_reason ?? this.finish;
    }
    this.timings = timings ?? this.timings;
    this.progress = prompt_progress ?? this.progress;
    this.error = error?.message ?? this.error;
  }

  /** @param {TokenEvent} event */
  #push(event) {
    const last = this.kept.at(-1);
    const startsPhase = event.phase !== (last?.event.phase ?? 1);
    const guess = this.#guesses.shift();
    const isMiss = guess?.id !== event.id;
    /** @type {Token} */
    const token = {
      event,
      index: this.tokens.length,
      previous: last,
      ...decode(event, last?.open ?? []),
      startsPhase,
      phaseLine: startsPhase ? this.phaseStarts.get(event.phase)?.line : last?.phaseLine,
      forcedBy: forcerOf(event),
      draftedBy: isMiss || guess?.by === "forced" ? undefined : guess?.by,
      wrongGuess: isMiss ? guess : undefined,
      rewind: undefined,
    };
    if (isMiss) {
      this.#guesses = [];
    }
    this.tokens.push(token);
    this.kept.push(token);
    this.steps.push(token);
  }

  /** @param {Rewind} rewind */
  #rewind(rewind) {
    // `explain` only points out what a run would take back.
    const taken =
      rewind.applied === false ? this.kept.slice(rewind.pos) : this.kept.splice(rewind.pos);
    this.#guesses = [];
    for (const [phase, { pos }] of this.phaseStarts) {
      if (pos > rewind.pos && rewind.applied !== false) {
        this.phaseStarts.delete(phase);
      }
    }
    if (taken.length > 0) {
      taken.forEach((token) => (token.rewind = rewind));
      this.retreats.push({ rewind, taken });
      this.steps.push({ rewind, taken });
    }
  }
}

/**
 * How many tokens both runs start with.
 * @param {Run} a
 * @param {Run} b
 */
export function sharedStart(a, b) {
  const first = a.kept.findIndex((token, pos) => token.event.id !== b.kept[pos]?.event.id);
  return first < 0 ? a.kept.length : first;
}
