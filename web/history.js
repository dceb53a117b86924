/** Keeps the draft over a reload, and each draft that was typed in after another takes its place. */

import { recall, remember } from "./memory.js";

/** @import {Draft} from "./draft.js" */
/** @typedef {{id: number, time: number, draft: Draft}} Entry */

const ENTRIES_MAX = 30;

/** @returns {Entry[]} those of all tabs, the newest first */
function entries() {
  const all = recall("localStorage", "drafts");
  return Array.isArray(all) ? all : [];
}

/** @returns {Partial<Draft>} this tab's own, else the latest of any tab */
export function recallDraft() {
  const kept = /** @type {Draft | null} */ (
    recall("sessionStorage", "draft") ?? recall("localStorage", "draft")
  );
  if (!kept) {
    return {};
  }
  // Where the browser has it from a page without an editor of rules, they are among the values.
  const { rules = "", ...values } = kept.values;
  return { ...kept, rules: kept.rules ?? rules, values };
}

export class DraftHistory {
  /** @type {number | undefined} of the entry that this tab's edits go into */ #id;

  /** From now on the draft on show is worth an entry. */
  noteTyping() {
    this.#id ??= Math.random();
  }

  /** Leaves that entry as it is. */
  close() {
    this.#id = undefined;
  }

  /**
   * @param {Draft} draft
   * @returns {boolean} whether a reload will bring it back
   */
  keep(draft) {
    if (this.#id !== undefined) {
      // A few long lists would fill the browser's storage.
      const strings = { ...draft.strings, files: [] };
      const patterns = { ...draft.patterns, files: [] };
      const entry = { id: this.#id, time: Date.now(), draft: { ...draft, strings, patterns } };
      remember("localStorage", "drafts", [entry, ...this.earlier()].slice(0, ENTRIES_MAX));
    }
    remember("localStorage", "draft", draft);
    return remember("sessionStorage", "draft", draft);
  }

  earlier() {
    return entries().filter(({ id }) => id !== this.#id);
  }
}
