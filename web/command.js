/** A request as a `reins run` command for a POSIX shell. */

import { isObject, isStrings } from "./files.js";
import { valueOf } from "./values.js";

/** @import {Fields, Server} from "./api.js" */

/** @type {Record<string, string | undefined>} */
const SHORT_FLAGS = { banned_strings: "--ban", banned_regex: "--ban-regex", max_tokens: "-n" };

/** These read no escapes, so their backslashes need no --no-escape. */
const LITERAL_FLAGS = ["--ban-regex", "--rule"];

/** Beyond these, a preset reads better, and no system's limit on arguments comes near. */
const FLAGS_MAX = 40;
const ARGUMENT_LENGTH_MAX = 4000;

/** What a terminal could act on or hide when it is pasted there. */
const UNSAFE = /[^\P{Cc}\n]|[\u2028-\u202e\u2066-\u2069]/gu;

/** @param {string} word */
function quoted(word) {
  return /^[\w+.,:/@-][\w+.,:/@=-]*$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/**
 * JSON that is safe to paste anywhere.
 * @param {Fields} fields
 */
export function jsonOf(fields) {
  return JSON.stringify(fields, null, 2).replace(
    UNSAFE,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/**
 * @param {string[][]} flags each with its value, if it has one
 * @param {string} [input] for standard input
 */
function written(flags, input) {
  const lines = ["reins run", ...flags.map((flag) => flag.map(quoted).join(" "))].join(" \\\n  ");
  let end = "END";
  while (input?.includes(end)) {
    end += "_";
  }
  return input === undefined ? lines : `${lines} <<'${end}'\n${input.replace(/\n$/, "")}\n${end}`;
}

/**
 * @param {unknown} messages
 * @returns {string[][] | undefined} undefined if the flags can't say that
 */
function chatFlags(messages) {
  const all = Array.isArray(messages) ? messages.filter(isObject) : [];
  const roles = all.map(({ role }) => role).join();
  const arePlain = all.every(
    (each) => typeof each.content === "string" && Object.keys(each).length === 2,
  );
  return arePlain && (roles === "user" || roles === "system,user")
    ? all.map(({ role, content }) => [role === "user" ? "-p" : "-sys", String(content)])
    : undefined;
}

/**
 * The flags of rules and scripts name files, so rules go into one --rule.
 * @param {string} name
 * @param {string} flag
 * @param {unknown} value
 */
function listFlags(name, flag, value) {
  if (name === "rules" && typeof value === "string") {
    return [["--rule", value]];
  }
  if (!isStrings(value) || name === "extra_scripts") {
    return undefined;
  }
  // An empty entry is none to a request, and an error to a flag.
  return value.filter(Boolean).map((entry) => [flag, entry]);
}

/**
 * @param {string} name
 * @param {unknown} value
 * @param {Server} server
 * @returns {string[][] | undefined} undefined if the flags can't say that
 */
function flagsOf(name, value, { groups }) {
  if (name === "messages") {
    return chatFlags(value);
  }
  const flag = name === "prompt" ? "-p" : (SHORT_FLAGS[name] ?? `--${name.replaceAll("_", "-")}`);
  const option = groups
    .flatMap((group) => (group.in_run ? group.options : []))
    .find((each) => each.name === name);
  if (option?.type === "list") {
    return listFlags(name, flag, value);
  }
  if (option?.type === "switch") {
    return typeof value === "boolean" ? [[value ? flag : `${flag}=off`]] : undefined;
  }
  const isPlain = typeof value === "number" || (typeof value === "string" && value !== "");
  return isPlain && (option || name === "prompt") ? [[flag, String(value)]] : undefined;
}

/**
 * The request with the server's defaults in it, which `reins run` knows nothing of.
 * @param {Fields} request
 * @param {Server} server
 */
function withDefaults(request, { groups }) {
  /** @type {Fields} */
  const fields = {};
  /** @type {string[]} */
  const unknown = [];
  for (const option of groups.flatMap((group) => (group.in_run ? group.options : []))) {
    const isSet = option.fields.some((name) => name in request);
    const isReplaced =
      isSet && !/^banned_(str|regex)|^(logit_bias|rules|extra_scripts)$/.test(option.name);
    const hasOwnDrafter = option.name.startsWith("spec_") && "spec_type" in request;
    if (option.given && !isReplaced && !hasOwnDrafter) {
      if (option.default === undefined) {
        unknown.push(option.name);
      } else {
        fields[option.name] = valueOf(option, option.default);
      }
    }
  }
  return { fields: { ...request, ...fields }, unknown };
}

/**
 * Flags where they can say it all, and else a preset on standard input.
 * @param {Fields} request
 * @param {Server} server
 * @returns {{command: string, unknown: string[]}} `unknown` names the server's own rules
 */
export function commandOf(request, server) {
  const { fields, unknown } = withDefaults(request, server);
  delete fields.cache_prompt; // `reins run` has no cache
  if (!("messages" in fields)) {
    // The server has no use for these in a raw prompt, where `reins run` acts on them or objects.
    ["reasoning", "chat_template_kwargs"].forEach((name) => delete fields[name]);
  }
  const { script, ...rest } = fields;
  const start = [["-m", server.model_path], ...("messages" in fields ? [] : [["--raw"]])];
  const each = Object.entries(rest).map(([name, value]) => flagsOf(name, value, server));
  const flags = each.flatMap((some) => some ?? []);
  const words = flags.flat();
  const fits =
    each.every(Boolean) &&
    flags.length <= FLAGS_MAX &&
    words.every((word) => word.length <= ARGUMENT_LENGTH_MAX) &&
    (script === undefined || typeof script === "string") &&
    [...words, script].join("").search(UNSAFE) < 0;
  if (!fits) {
    return { command: written([...start, ["--preset", "/dev/stdin"]], jsonOf(fields)), unknown };
  }
  const escapes = flags.some(
    ([flag, value]) => !LITERAL_FLAGS.includes(flag ?? "") && value?.includes("\\"),
  );
  const literal = escapes ? [["--no-escape"]] : [];
  const scripted = script === undefined ? [] : [["--script", "/dev/stdin"]];
  return { command: written([...start, ...literal, ...flags, ...scripted], script), unknown };
}
