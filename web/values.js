/** Between an option's value in a request and the text in its control. */

import { isStrings } from "./files.js";

/** @import {Option} from "./api.js" */

/** @type {Record<string, string>} */
const ESCAPES = { n: "\n", r: "\r", t: "\t", "\\": "\\" };

/**
 * Text that is no number is sent as it is, for the server to take or to refuse.
 * @param {Option} option
 * @param {string} text
 * @returns {unknown} undefined for the server's default
 */
export function valueOf({ type, escapes }, text) {
  if (type === "list") {
    const lines = text.split("\n").filter(Boolean);
    /** @param {string} line */
    const unescaped = (line) => line.replace(/\\(.)/g, (whole, letter) => ESCAPES[letter] ?? whole);
    return lines.length === 0 ? undefined : escapes ? lines.map(unescaped) : lines;
  }
  if (type === "integer" || type === "real") {
    const number = /^\s*[+-]?[\d.]/.test(text) ? Number(text) : NaN;
    return Math.abs(number) <= Number.MAX_SAFE_INTEGER ? number : text.trim() || undefined;
  }
  return text === "" ? undefined : type === "switch" ? text === "on" : text;
}

/**
 * @param {Option} option
 * @param {unknown} value
 * @returns {string | undefined} undefined if its control can't hold exactly that
 */
export function textOf(option, value) {
  if (typeof value === "string" && (option.type === "integer" || option.type === "real")) {
    return value;
  }
  let text = String(value);
  if (typeof value === "boolean") {
    text = value ? "on" : "off";
  } else if (isStrings(value)) {
    /** @param {string} entry */
    const escaped = (entry) => entry.replace(/[\n\r\t\\]/g, (c) => JSON.stringify(c).slice(1, -1));
    text = (option.escapes ? value.map(escaped) : value).join("\n");
  }
  const isExact = JSON.stringify(valueOf(option, text)) === JSON.stringify(value);
  return isExact && (option.choices?.includes(text) ?? true) ? text : undefined;
}
