/** Trace files, as `reins run --trace` and `reins explain --json` write them. */

import { isObject, limitSize, linesOf, save } from "./files.js";

/** @import {Run, TraceEvent} from "./run.js" */
/** @typedef {(value: unknown) => boolean} Test */

const TRACE_MIB_MAX = 256;

/** @type {Test} */
const text = (value) => typeof value === "string";
/** @type {Test} */
const number = (value) => typeof value === "number";
/** @type {Test} */
const count = (value) => Number.isInteger(value) && Number(value) >= 0;
/** @type {Test} */
const numbers = (value) => isObject(value) && Object.values(value).every(number);
/** @type {(test: Test) => Test} */
const maybe = (test) => (value) => value === undefined || test(value);
/** @type {Test} */
const numberOrNull = (value) => value === null || number(value);
/** @type {(test: Test) => Test} */
const listOf = (test) => (value) => Array.isArray(value) && value.every(test);

/** @type {(members: Record<string, Test>) => Test} */
const object = (members) => {
  const tests = Object.entries(members);
  return (value) => isObject(value) && tests.every(([name, test]) => test(value[name]));
};
/** @type {(members: Record<string, Test>) => Test} */
const pieces = (members) => listOf(object({ id: count, text, ...members }));
/** @type {(members: Record<string, Test>) => Test} */
const places = (members) => maybe(listOf(object({ line: count, ...members })));

/** What the page relies on in each event. It passes over other events and fields. */
const SHAPES = new Map(
  Object.entries({
    token: {
      id: count,
      text,
      phase: count,
      params: numbers,
      base: maybe(numbers),
      bytes: maybe(listOf(count)),
      adjust: pieces({ by: text, delta: numberOrNull, divisor: maybe(number) }),
      written: maybe(object({ line: count })),
      rules: places({ params: listOf(text) }),
      deltas: places({ param: text, delta: number }),
      logprob: maybe(numberOrNull),
      top: maybe(pieces({ logprob: numberOrNull })),
    },
    rewind: {
      by: text,
      match: maybe(text),
      pattern: maybe(text),
      with: maybe(text),
      rules: places({}),
    },
    phase: { phase: count, line: count },
    draft: { tokens: pieces({ by: text }) },
  }).map(([event, members]) => [event, Object.entries({ pos: count, ...members })]),
);

/**
 * @param {unknown} event
 * @param {Run} run what came before it
 * @returns {string | undefined} what is wrong with it
 */
function faultOf(event, run) {
  if (!isObject(event) || typeof event.event !== "string") {
    return "this is no trace event; `reins run --trace FILE` writes one on each line";
  }
  const wrong = SHAPES.get(event.event)?.find(([name, test]) => !test(event[name]));
  if (wrong) {
    return `this ${event.event} event has no valid "${wrong[0]}"`;
  }
  return event.event === "token" && event.pos !== run.kept.length
    ? `expected position ${run.kept.length}, not ${event.pos}; a file holds one whole run`
    : undefined;
}

/**
 * The events of a line, which may also be a whole reply of the server.
 * @param {string} line
 * @returns {unknown[]}
 */
function eventsOf(line) {
  try {
    const value = JSON.parse(line);
    return [value?.events, value?.trace, value].find(Array.isArray) ?? [value];
  } catch {
    return [line];
  }
}

/**
 * Fills the run. What came before a fault stays in it.
 * @param {File} file
 * @param {Run} run
 * @param {() => boolean} goOn called after each line, from the first token on
 */
export async function readTrace(file, run, goOn) {
  limitSize(file, TRACE_MIB_MAX);
  let place = 0;
  try {
    for await (const line of linesOf(file.stream())) {
      place++;
      for (const event of line ? eventsOf(line) : []) {
        const fault = faultOf(event, run);
        if (fault) {
          throw new Error(`${file.name}:${place}: ${fault}`);
        }
        run.add(/** @type {TraceEvent} */ (event));
      }
      if (run.tokens.length > 0 && !goOn()) {
        return;
      }
    }
  } catch (error) {
    throw error instanceof TypeError
      ? new Error(`${file.name} is not UTF-8 text; save the file as UTF-8`)
      : error;
  }
  if (run.tokens.length === 0) {
    throw new Error(`${file.name} holds no tokens`);
  }
}

/** @param {Run} run */
export function saveTrace(run) {
  save(
    "trace.jsonl",
    run.events.map((event) => `${JSON.stringify(event)}\n`),
  );
}
