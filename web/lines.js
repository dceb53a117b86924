/** The lines of rules and of the script that are behind what happened in a run. */

import { isExit, isRule } from "./highlight.js";

/** @import {Place, Run, Token} from "./run.js" */

/**
 * @typedef {object} Line
 * @property {"rules" | "script"} field
 * @property {number} number
 * @property {string} [text] if it is of the request, and not the server's or a trace file's
 */

/**
 * @param {Run} run
 * @param {Place} place
 * @returns {Line}
 */
export function ruleLine(run, { line, source = 1 }) {
  const text = source === run.origin?.rulesSource ? run.lines.rules[line - 1] : undefined;
  return { field: "rules", number: line, text };
}

/**
 * @param {Run} run
 * @param {Place} place
 * @returns {Line}
 */
export function scriptLine(run, { line, script }) {
  return { field: "script", number: line, text: script ? undefined : run.lines.script[line - 1] };
}

/**
 * All that bore on the token, or took it back.
 * @param {Run} run
 * @param {Token} token
 */
export function linesBehind(run, { event, rewind }) {
  const { adjust, deltas = [], rules = [], written } = event;
  /** @param {string} by */
  const biasing = (by) =>
    adjust.flatMap(({ line, ...rest }) => (rest.by === by && line ? [{ line, ...rest }] : []));
  const ruling = [
    ...rules,
    ...biasing("rule"),
    ...(written ? [written] : []),
    ...(rewind?.rules ?? []),
  ];
  return [
    ...ruling.map((place) => ruleLine(run, place)),
    ...[...deltas, ...biasing("script")].map((place) => scriptLine(run, place)),
  ];
}

/**
 * The request's rules that did nothing.
 * @param {Run} run
 */
export function idleRules(run) {
  const behind = run.tokens.flatMap((token) => linesBehind(run, token));
  const fired = new Set(
    behind.filter((each) => each.field === "rules" && each.text).map((each) => each.number),
  );
  return run.lines.rules.flatMap((text, index) =>
    isRule(text) && !fired.has(index + 1)
      ? [/** @type {Line} */ ({ field: "rules", number: index + 1, text })]
      : [],
  );
}

/**
 * The phases of the request's script that never started, each with the exit that leads to it.
 * @param {Run} run
 */
export function unreachedPhases(run) {
  const exits = run.lines.script.flatMap((text, index) => (isExit(text) ? [index + 1] : []));
  return exits
    .map((line, index) => ({ phase: index + 2, exit: scriptLine(run, { line }) }))
    .filter(({ phase }) => !run.phaseStarts.has(phase));
}
