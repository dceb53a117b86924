/** Tokens, numbers and rewinds as the page spells them. */

/** @import {Rewind, Token} from "./run.js" */

const PHASE_COLOURS = 6;

/** @param {number} phase */
export function phaseClass(phase) {
  return `p${(phase - 1) % PHASE_COLOURS}`;
}

/**
 * Spells out the characters that would be invisible, or would reorder the text around them.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    const hex = character.charCodeAt(0).toString(16).toUpperCase();
    return hex.length > 2 ? `\\u${hex}` : `\\x${hex.padStart(2, "0")}`;
  });
}

/** @param {string} text of a token */
export function isTag(text) {
  return /^<[^\s<>]+>$/.test(text);
}

/**
 * On one line, and with its white space showing.
 * @param {string} text
 */
export function spelled(text) {
  return visible(text).replaceAll(" ", "␣").replaceAll("\n", "\\n").replaceAll("\t", "\\t");
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun, plural = `${noun}s`) {
  return `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
}

/** @param {number} value */
export function short(value) {
  return String(Number.isInteger(value) ? value : Number(value.toPrecision(4))).replace("-", "−");
}

/** @param {number | null} delta null for a mask */
export function signed(delta) {
  return delta === null ? "masked" : `${delta > 0 ? "+" : ""}${short(delta)}`;
}

/** @param {number | null} logprob */
export function probability(logprob) {
  return logprob === null ? 0 : Math.exp(logprob);
}

/** @param {number | null} logprob */
export function percent(logprob) {
  const value = 100 * probability(logprob);
  return value > 0 && value < 0.01 ? "<0.01%" : `${value.toFixed(value < 1 ? 2 : 1)}%`;
}

/** @type {Map<string, string>} */
const CAUSES = new Map([
  ["seqrep", "repeat"],
  ["reuse", "reused"],
  ["reasoning", "misplaced tag"],
  ["dead_end", "dead end"],
  ["cancelled", "stopped"],
  ["length", "out of tokens"],
]);

/** @param {Rewind} rewind */
function reasonOf({ by, match, pattern, action, with: text = "" }) {
  if (action === "replace") {
    return text ? `replaced with “${text}”` : "removed";
  }
  if (action) {
    return action === "write" ? `writes “${text}”` : action === "end" ? "ends here" : "drawn again";
  }
  return pattern === undefined
    ? `${CAUSES.get(by) ?? by}${match === undefined ? "" : ` “${match}”`}`
    : `pattern ${pattern}`;
}

/** @param {Rewind} rewind */
export function causeOf(rewind) {
  const rule = rewind.rules?.[0] ? `rule ${rewind.rules[0].line}: ` : "";
  return visible(rule + reasonOf(rewind)).replaceAll("\n", "\\n");
}

/**
 * What is special about a token, if anything.
 * @param {Token} token
 */
export function traitsOf({ event, rewind, forcedBy, draftedBy }) {
  return [
    rewind && `${rewind.applied === false ? "would be rewound" : "rewound"}: ${causeOf(rewind)}`,
    forcedBy && `forced by ${forcedBy}`,
    event.written && `written by rule ${event.written.line}`,
    draftedBy && `drafted by ${draftedBy}`,
    event.reasoning && "reasoning",
    event.grammar && "under a grammar",
    event.allowlist && `allowlist stage ${event.allowlist}`,
    event.finish && "ends the output",
  ].filter((trait) => typeof trait === "string");
}

/**
 * A token in a sentence, for screen readers.
 * @param {Token} token
 */
export function summaryOf(token) {
  const { text, pos, phase, logprob, params } = token.event;
  return [
    text.trim() ? visible(text.trim()) : text.includes("\n") ? "new line" : "space",
    `position ${pos}`,
    `phase ${phase}`,
    ...(logprob === undefined ? [] : [percent(logprob)]),
    ...Object.entries(params).map(([name, value]) => `${name} ${short(value)}`),
    ...traitsOf(token),
  ].join(", ");
}
