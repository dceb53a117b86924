/** Going on from another token than the one that a run chose. */

import { isObject } from "./files.js";
import { isTag } from "./words.js";

/** @import {Fields} from "./api.js" */
/** @import {Piece, Token} from "./run.js" */

/**
 * Whether a prompt can end with it. A tag or a part of a character can't be given as text.
 * @param {Piece} piece
 */
export function canGoOnFrom({ text }) {
  return text !== "" && !isTag(text) && !text.includes("\ufffd");
}

/**
 * @param {unknown} messages
 * @param {string} reasoning
 * @param {string} answer
 */
function continued(messages, reasoning, answer) {
  const turns = Array.isArray(messages) ? messages.filter(isObject) : [];
  const begun = turns.at(-1)?.role === "assistant" ? turns.pop() : undefined;
  const thought = `${begun?.reasoning_content ?? ""}${reasoning}`;
  const content = `${begun?.content ?? ""}${answer}`;
  return [...turns, { role: "assistant", content, ...(thought && { reasoning_content: thought }) }];
}

/**
 * The request whose reply so far is the text before `token`, and then `choice`. The controls read
 * that as if they had written it.
 * @param {Fields} request
 * @param {Token} token
 * @param {Piece} choice
 * @returns {{request: Fields, answer: string}} with what that adds to the answer
 */
export function branchOf(request, token, choice) {
  const parts = [{ text: choice.text, isReasoning: Boolean(token.event.reasoning) }];
  for (let each = token.previous; each; each = each.previous) {
    parts.push({ text: each.text, isReasoning: Boolean(each.event.reasoning) });
  }
  parts.reverse();
  /** @type {Fields} */
  const branch = { ...request, script_follows_prefill: true };
  if (Number(request.max_tokens) > 0) {
    branch.max_tokens = Math.max(Number(request.max_tokens) - parts.length, 1);
  }
  if (!("messages" in request)) {
    const answer = parts.map(({ text }) => text).join("");
    const size = Math.max(Number(request.prefill_bytes ?? 0), 0) + new Blob([answer]).size;
    const { prompt } = request;
    branch.prompt = Array.isArray(prompt) ? [...prompt, answer] : `${prompt}${answer}`;
    return { request: { ...branch, prefill_bytes: size }, answer };
  }
  // The template writes the tags.
  const [reasoning = "", answer = ""] = [true, false].map((wanted) =>
    parts
      .filter(({ text, isReasoning }) => isReasoning === wanted && !isTag(text))
      .map(({ text }) => text)
      .join(""),
  );
  return {
    request: { ...branch, messages: continued(request.messages, reasoning, answer) },
    answer,
  };
}
