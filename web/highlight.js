/** Colours for a script's lines. What is valid is for the server to say. */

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

/**
 * Whether the line ends a phase.
 * @param {string} line
 */
export function isExit(line) {
  return /^\s*[^\s#(]/.test(line);
}

/**
 * @param {string} line
 * @returns {Lexeme[]}
 */
export function lexemesOf(line) {
  return [...line.matchAll(/^\s*["(]/.test(line) ? QUOTED : BARE)].map((match) => ({
    kind: Object.entries(match.groups ?? {}).find(([, text]) => text)?.[0] ?? "",
    text: match[0],
  }));
}
