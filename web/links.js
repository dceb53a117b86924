/** Links from a run to the lines in the editors, which may have been edited since. */

import { button, make, notify } from "./dom.js";
import { idleRules, linesBehind, unreachedPhases } from "./lines.js";

/** @import {Form} from "./form.js" */
/** @import {Line} from "./lines.js" */
/** @import {Run, Token} from "./run.js" */

export class Links {
  /** @param {Form["editors"]} editors */
  constructor(editors) {
    this.editors = editors;
  }

  /**
   * @param {Run} run
   * @param {Line} line
   */
  to(run, { field, number, text }) {
    const label = `${field === "rules" ? "rule" : "line"} ${number}`;
    const go = () => {
      const now = this.editors[field].find(run.lines[field], number);
      return now
        ? this.editors[field].goTo(now)
        : notify(`That line has changed since the run. It was: ${text}`);
    };
    return text === undefined
      ? make("span", {}, run.request ? `${label} of another text` : label)
      : button(label, go, { class: "link" });
  }

  /**
   * The link, and what the line says.
   * @param {Run} run
   * @param {Line} line
   */
  quoting(run, line) {
    const text = line.text?.trim();
    const quoted = text && make("code", { class: "source", title: text }, text);
    return make("span", {}, this.to(run, line), " ", quoted);
  }

  /**
   * Lights the lines behind a token, or none.
   * @param {Run | undefined} run
   * @param {Token | undefined} token
   */
  light(run, token) {
    const lines = run && token ? linesBehind(run, token) : [];
    for (const editor of Object.values(this.editors)) {
      const own = lines.filter(({ field, text }) => field === editor.field && text);
      editor.light(
        run?.lines[editor.field] ?? [],
        own.map(({ number }) => number),
      );
    }
  }

  /**
   * What never happened in a run that has ended.
   * @param {Run} run
   */
  omissions(run) {
    return [
      ...idleRules(run).map((line) => make("li", {}, "Never fired: ", this.quoting(run, line))),
      ...unreachedPhases(run).map(({ phase, exit }) =>
        make("li", {}, `Phase ${phase} never started. It waited for `, this.quoting(run, exit)),
      ),
    ];
  }
}
