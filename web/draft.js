/** What the form holds, as it was typed, and how that becomes a preset and comes from one. */

import { listOf } from "./bans.js";
import { messageOf } from "./dom.js";
import { isObject, isStrings } from "./files.js";
import { textOf, valueOf } from "./values.js";

/** @import {Fields, Option, Server} from "./api.js" */

/** @typedef {{role: string, content?: unknown}} Message */
/** @typedef {{isRaw: boolean, text: string, messages: Message[]}} Prompt */
/** @typedef {{text: string, files: {name: string, entries: string[]}[]}} List */

/**
 * @typedef {object} Draft
 * @property {string} description
 * @property {Prompt} prompt
 * @property {string} rules
 * @property {string} script
 * @property {List} strings
 * @property {List} patterns
 * @property {Record<string, string>} values by the option's name
 * @property {string} others as JSON, the fields that no control can hold
 */

/**
 * @param {string} name for messages
 * @param {string} json
 * @returns {Fields}
 */
export function parseFields(name, json) {
  let value;
  try {
    value = JSON.parse(json);
  } catch (error) {
    throw new Error(`${name}: not valid JSON: ${messageOf(error)}`, { cause: error });
  }
  if (!isObject(value)) {
    throw new Error(`${name}: the JSON must be an object`);
  }
  const rounded = Object.keys(value).find(
    (key) =>
      /seed$/i.test(key) && typeof value[key] === "number" && !Number.isSafeInteger(value[key]),
  );
  if (rounded) {
    throw new Error(
      `${name}: ${rounded} must be a whole number under 2^53, or a browser rounds it`,
    );
  }
  return value;
}

/**
 * The members of `fields` that stand for the option, the one that counts first.
 * @param {Fields} fields
 * @param {Option} option
 */
export function namesIn(fields, option) {
  /** @param {unknown} value */
  const isEmpty = (value) =>
    value === null || value === "" || (Array.isArray(value) && !value.length);
  const names = Object.keys(fields).filter((name) => !isEmpty(fields[name]));
  return option.fields.flatMap((spelling) =>
    names.filter((name) => name.toLowerCase().replaceAll("-", "_") === spelling),
  );
}

/**
 * @param {unknown} value
 * @returns {value is Message[]}
 */
function isMessages(value) {
  return Array.isArray(value) && value.every((each) => typeof each?.role === "string");
}

/**
 * Takes the prompt out of `rest`, if it has one.
 * @param {Fields} rest
 * @param {Prompt} current
 * @returns {Prompt}
 */
function takePrompt(rest, current) {
  const { messages, prompt } = rest;
  if (isMessages(messages)) {
    delete rest.messages;
    // As in `reins run`, system messages alone go before the user's own chat.
    const hasTurns = messages.some(({ role }) => role !== "system");
    const turns = hasTurns ? [] : current.messages.filter(({ role }) => role !== "system");
    return { ...current, isRaw: false, messages: [...messages, ...turns] };
  }
  if (typeof prompt === "string") {
    delete rest.prompt;
    return { ...current, isRaw: true, text: prompt };
  }
  // Token ids stay among the other fields.
  return prompt ? { ...current, isRaw: true, text: "" } : current;
}

/**
 * @param {Draft} draft
 * @param {Option} option
 * @param {unknown} value
 * @returns {Promise<boolean>} whether a control could hold it
 */
async function takeValue(draft, option, value) {
  if (option.name === "rules" || option.name === "script") {
    const text = isStrings(value) ? value.join("\n") : value;
    draft[option.name] = typeof text === "string" ? text.replace(/\r\n?/g, "\n") : "";
    return typeof text === "string";
  }
  if (option.name === "banned_strings" || option.name === "banned_regex") {
    const arePatterns = option.name === "banned_regex";
    const entries = isStrings(value) ? value.filter(Boolean) : [];
    draft[arePatterns ? "patterns" : "strings"] = await listOf(entries, arePatterns);
    return isStrings(value);
  }
  if (option.name === "extra_scripts") {
    return false; // a line of its control would be a whole script
  }
  const text = textOf(option, value);
  draft.values[option.name] = text ?? "";
  return text !== undefined;
}

/**
 * @param {Fields} preset
 * @param {Server} server
 * @param {Prompt} prompt to keep if the preset has none
 */
export async function draftOf(preset, server, prompt) {
  const rest = { ...preset };
  /** @type {Draft} */
  const draft = {
    description: "",
    prompt: takePrompt(rest, structuredClone(prompt)),
    rules: "",
    script: "",
    strings: { text: "", files: [] },
    patterns: { text: "", files: [] },
    values: {},
    others: "",
  };
  if (typeof rest.description === "string") {
    draft.description = rest.description;
    delete rest.description;
  }
  for (const option of server.options) {
    const names = namesIn(rest, option);
    const values = names.map((name) => rest[name]);
    // Bans under several names add up. Of anything else, the first counts.
    const value =
      option.name.startsWith("banned_") && values.length > 1 && option.type === "list"
        ? values.flat()
        : values[0];
    if (names.length > 0 && (await takeValue(draft, option, value))) {
      names.forEach((name) => delete rest[name]);
    }
  }
  draft.others = Object.keys(rest).length > 0 ? JSON.stringify(rest, null, 2) : "";
  return draft;
}

/**
 * The request that a draft stands for.
 * @param {Draft} draft
 * @param {Server} server
 * @param {Record<string, string[]>} bans its two lists as the server has read them, by field
 * @returns {Fields}
 */
export function requestOf({ prompt, rules, script, values, others }, server, bans) {
  const rest = others.trim() ? parseFields("Other fields", others) : {};
  /** @type {Fields} */
  const own = prompt.isRaw
    ? { prompt: prompt.text }
    : { messages: structuredClone(prompt.messages) };
  const twins = Object.keys(own).filter((name) => own[name] && name in rest);
  for (const option of server.options) {
    const { name } = option;
    const apart = name === "rules" ? rules : name === "script" ? script : bans[name];
    const value = apart?.length ? apart : valueOf(option, values[name] ?? "");
    if (value !== undefined) {
      own[name] = value;
      twins.push(...namesIn(rest, option));
      delete rest[name]; // where it was empty
    }
  }
  if (twins.length > 0) {
    throw new Error(
      `"${twins[0]}" is set twice: remove it from Other fields, or clear its control`,
    );
  }
  return { ...own, ...rest };
}

/**
 * @param {Draft} draft
 * @param {Fields} request what it stands for
 * @returns {Fields}
 */
export function presetOf({ description, rules, script }, request) {
  return {
    ...(description && { description }),
    ...request,
    ...(rules && { rules: rules.split("\n") }),
    ...(script && { script: script.split("\n") }),
  };
}
