/** Calls to the server. Paths are relative, so that the page works under any prefix. */

import { linesOf } from "./files.js";
import { startWaiting } from "./silence.js";

/** @import {TraceEvent} from "./run.js" */

/** @typedef {Record<string, unknown>} Fields */

/**
 * A row of the option table.
 * @typedef {object} Option
 * @property {string} name
 * @property {string[]} fields its spellings, of which the first that a request has counts
 * @property {"switch" | "integer" | "real" | "choice" | "text" | "list"} type
 * @property {string} help
 * @property {string[]} [choices]
 * @property {string} [default] the server's, as a flag would take it
 * @property {boolean} given by the server's flags or its model
 * @property {boolean} scriptable
 * @property {boolean} escapes whether its flag reads \n and the like
 */

/** @typedef {{title: string, in_run: boolean, options: Option[]}} Group */

/**
 * @typedef {object} Server
 * @property {Group[]} groups
 * @property {Option[]} options those of all groups
 * @property {string[]} presets
 * @property {string} model_alias
 * @property {string} model_path
 * @property {string} chat_template
 */

/**
 * @typedef {object} Finding
 * @property {"error" | "warning"} severity
 * @property {string} message
 * @property {string} [field]
 * @property {number} [line]
 * @property {number} [column]
 * @property {number} [source] which text of rules, from 1
 */

/**
 * An event of either of OpenAI's streams.
 * @typedef {object} Chunk
 * @property {TraceEvent[]} [trace]
 * @property {{text?: string, delta?: {content?: string}, finish_reason?: string}[]} [choices]
 * @property {{predicted_per_second: number}} [timings]
 * @property {{total: number, processed: number}} [prompt_progress]
 * @property {{message: string}} [error]
 */

export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

let key = "";

/** @param {string} value */
export function useKey(value) {
  // A header holds bytes, and the server compares them with its flag's UTF-8.
  key = String.fromCharCode(...new TextEncoder().encode(value));
}

/**
 * @param {string} path
 * @param {Fields} [body]
 * @param {AbortSignal} [signal]
 */
async function call(path, body, signal) {
  const stopWaiting = startWaiting();
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: {
      ...(body && { "Content-Type": "application/json" }),
      // Not Authorization, which a proxy in front may be using for its own login.
      ...(key && { "X-Api-Key": key }),
    },
    body: body && JSON.stringify(body),
    signal,
  })
    .catch(() => {
      throw new Error("The server doesn't answer. Is reins serve still running?");
    })
    .finally(stopWaiting);
  if (!response.ok) {
    /** @type {Chunk} */
    const { error } = await response.json().catch(() => ({}));
    throw new Refusal(response.status, error?.message ?? `The server said ${response.status}.`);
  }
  return response;
}

/** @returns {Promise<Server>} */
export async function describe() {
  /** @type {Pick<Server, "groups" | "presets">} */
  const table = await (await call("reins/options")).json();
  const { model_alias, model_path, chat_template } = await (await call("props")).json();
  const options = table.groups.flatMap((group) => group.options);
  return { ...table, options, model_alias, model_path, chat_template };
}

/**
 * @param {string} name of a preset in the program
 * @returns {Promise<Fields>}
 */
export async function builtIn(name) {
  return (await call(`playground/${name}`)).json();
}

/**
 * Checks the options only. This runs as the user types, when the prompt may be unfinished.
 * @param {Fields} request
 * @returns {Promise<{findings: Finding[], rule_sources?: number}>}
 */
export async function check(request) {
  const options = { ...request, prompt: undefined, messages: undefined };
  return (await call("reins/check", options)).json();
}

/**
 * The server reads ban lists, so that they mean here what they mean to its flags.
 * @param {string} name for messages
 * @param {string} text
 * @param {boolean} patterns
 * @returns {Promise<string[]>}
 */
export async function readList(name, text, patterns) {
  return (await (await call("reins/list", { name, text, patterns })).json()).entries;
}

/** @param {Fields} request */
export function routeOf(request) {
  return "messages" in request ? "v1/chat/completions" : "v1/completions";
}

/**
 * @param {Fields} request
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<Chunk>}
 */
export async function* generate(request, signal) {
  const watched = { stream: true, trace: true, return_progress: true, n: 1, n_cmpl: 1 };
  const response = await call(routeOf(request), { n_probs: 5, ...request, ...watched }, signal);
  let stopWaiting = startWaiting();
  try {
    for await (const line of linesOf(response.body ?? new Blob().stream())) {
      stopWaiting();
      stopWaiting = startWaiting();
      if (line === "data: [DONE]") {
        return;
      }
      if (line.startsWith("data: ")) {
        yield JSON.parse(line.slice("data: ".length));
      }
    }
  } catch {
    // However it broke off, the user needs to know only that.
  } finally {
    stopWaiting();
  }
  throw new Error("The connection to the server was lost.");
}
