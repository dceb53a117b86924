/** An editor of rules or of a script: a plain textarea whose own text is clear, over a coloured copy of it. */

import { button, byId, make } from "./dom.js";
import { isExit, ruleLexemes, scriptLexemes } from "./highlight.js";
import { phaseClass } from "./words.js";

/** @import {Finding} from "./api.js" */
/** @import {Lexeme} from "./highlight.js" */

/**
 * @param {Lexeme[]} lexemes
 * @param {Finding | undefined} finding
 */
function lineOf(lexemes, finding) {
  const node = make("div");
  let column = 1;
  for (const { kind, text: part } of lexemes) {
    const end = column + [...part].length;
    const isFaulty =
      finding?.column !== undefined && column <= finding.column && finding.column < end;
    const names = `${kind}${isFaulty ? " fault" : ""}`;
    node.append(names ? make("span", { class: names }, part) : part);
    column = end;
  }
  node.append(finding ? make("span", { class: "remark", "data-text": finding.message }) : "");
  return node;
}

export class Editor {
  #copy;
  #list;

  /** @type {Map<number, Finding>} the first on each line */ #findings = new Map();
  /** @type {{key: string, node: HTMLElement}[]} */ #lines = [];
  /** @type {HTMLElement[]} */ #lit = [];
  #listed = "";

  /** @param {"rules" | "script"} field */
  constructor(field) {
    this.field = field;
    this.input = byId(field, HTMLTextAreaElement);
    this.#copy = byId(`${field}-copy`, HTMLElement);
    this.#list = byId(`${field}-findings`, HTMLElement);
    this.input.addEventListener("input", () => {
      // On a line that has moved, a finding would be wrong until the next check.
      if (this.input.value.split("\n").length !== this.#lines.length) {
        this.#findings.clear();
      }
      this.#draw();
    });
  }

  /** @param {string} text */
  show(text) {
    this.input.value = text;
    this.report([]);
  }

  /** @param {Finding[]} findings */
  report(findings) {
    this.#findings = new Map(findings.toReversed().map((each) => [each.line ?? 0, each]));
    this.input.ariaInvalid = String(findings.some((each) => each.severity === "error"));
    this.#draw();
    const listed = JSON.stringify(findings);
    if (listed !== this.#listed) {
      this.#listed = listed;
      this.#list.replaceChildren(...findings.map((each) => this.#itemOf(each)));
    }
  }

  /**
   * @param {number} line
   * @param {number} column
   */
  goTo(line, column = 1) {
    const lines = this.input.value.split("\n");
    const before = [...(lines[line - 1] ?? "")].slice(0, column - 1).join("");
    const offset = [...lines.slice(0, line - 1), before].join("\n").length;
    this.input.focus({ preventScroll: true });
    this.input.setSelectionRange(offset, offset);
    this.#lines[line - 1]?.node.scrollIntoView({ block: "center" });
  }

  /**
   * Where a line of an earlier text stands now. Lines that read alike keep their order.
   * @param {string[]} earlier
   * @param {number} line
   * @returns {number | undefined} undefined if it has been changed or removed
   */
  find(earlier, line) {
    /** @param {string[]} lines */
    const alike = (lines) =>
      lines.flatMap((text, index) => (text === earlier[line - 1] ? [index + 1] : []));
    const [before, now] = [alike(earlier), alike(this.input.value.split("\n"))];
    return before.length === now.length ? now[before.indexOf(line)] : undefined;
  }

  /**
   * Points out lines of an earlier text, where they stand now.
   * @param {string[]} earlier
   * @param {number[]} lines
   */
  light(earlier, lines) {
    this.#lit.forEach((node) => node.removeAttribute("data-lit"));
    this.#lit = [...new Set(lines)].flatMap(
      (line) => this.#lines[(this.find(earlier, line) ?? 0) - 1]?.node ?? [],
    );
    this.#lit.forEach((node) => node.setAttribute("data-lit", ""));
  }

  /** @param {Finding} finding */
  #itemOf({ severity, message, line = 1, column }) {
    const link = button(`Line ${line}`, () => this.goTo(line, column), { class: "link" });
    const spoken = make("span", { class: "unseen" }, ` ${severity}:`);
    return make("li", { class: severity }, link, spoken, ` ${message}`);
  }

  /** Builds only the lines that are new. */
  #draw() {
    /** @type {Map<string, HTMLElement[]>} */
    const spare = new Map();
    for (const { key, node } of this.#lines.toReversed()) {
      const alike = spare.get(key) ?? [];
      alike.push(node);
      spare.set(key, alike);
    }
    const isScript = this.field === "script";
    const lexemesOf = isScript ? scriptLexemes : ruleLexemes;
    let phase = 1;
    this.#lines = this.input.value.split("\n").map((text, index) => {
      const finding = this.#findings.get(index + 1);
      const key = `${text}\n${finding?.column}\n${finding?.message}`;
      const node = spare.get(key)?.pop() ?? lineOf(lexemesOf(text), finding);
      const names = `${phaseClass(phase)} ${finding?.severity ?? ""}`;
      if (node.className !== names) {
        node.className = names;
      }
      phase += Number(isScript && isExit(text));
      return { key, node };
    });
    spare.forEach((nodes) => nodes.forEach((node) => node.remove()));
    let next = this.#copy.firstChild;
    for (const { node } of this.#lines) {
      if (node === next) {
        next = node.nextSibling;
      } else {
        this.#copy.insertBefore(node, next);
      }
    }
  }
}
