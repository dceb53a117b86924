/** Colours for the lines of rules and of scripts. What is valid is for the server to say. */

/** @typedef {{kind: string, text: string}} Lexeme */

const COMMENT = String.raw`(?<comment>#.*)`;
const PHRASE = String.raw`(?<phrase>"(?:[^"\\]|\\.?)*"?)`;
const NUMBER = String.raw`(?<number>[+-]?(?:inf\b|[\d.]+(?:e[+-]?\d+)?))`;
const NAME = String.raw`(?<name>[a-z][\w-]*)`;
const QUOTED = new RegExp(`${COMMENT}|${PHRASE}|${NUMBER}|${NAME}|(?<mark>>>|[():~,])|.`, "gisu");
const BARE = new RegExp(
  String.raw`${COMMENT}|(?<mark>>>(?=\s*(?:#|$)))|(?<phrase>[^#\s]+)|.`,
  "gsu",
);

const PATTERN = String.raw`(?<pattern>/(?:[^/\\]|\\.?)*(?:/[imsx]*)?)`;
const ACTION = String.raw`(?<action>\b(?:ban|favor|replace|with|by|write|(?<!(?:sentence|line|paragraph)s?\s+)end)\b)`;
const SETTING = String.raw`(?<name>[a-z][\w-]*(?=\s*[+-]?=))`;
const RULE = new RegExp(
  `${COMMENT}|${PHRASE}|${PATTERN}|${SETTING}|${ACTION}|[a-z_]+|${NUMBER}|(?<mark>[:;,=<>%+-])|.`,
  "gisu",
);

/**
 * Whether the line of rules does something itself, unlike a comment or the head of a block.
 * @param {string} line
 */
export function isRule(line) {
  const last = ruleLexemes(line).findLast(({ kind, text }) => kind !== "comment" && text.trim());
  return last !== undefined && last.text !== ":";
}

/**
 * Whether the line ends a phase.
 * @param {string} line
 */
export function isExit(line) {
  return /^\s*[^\s#(]/.test(line);
}

/**
 * @param {string} line
 * @param {RegExp} syntax
 * @returns {Lexeme[]}
 */
function lexemesOf(line, syntax) {
  return [...line.matchAll(syntax)].map((match) => ({
    kind: Object.entries(match.groups ?? {}).find(([, text]) => text)?.[0] ?? "",
    text: match[0],
  }));
}

/** @param {string} line */
export function scriptLexemes(line) {
  return lexemesOf(line, /^\s*["(]/.test(line) ? QUOTED : BARE);
}

/** @param {string} line */
export function ruleLexemes(line) {
  return lexemesOf(line, RULE);
}
