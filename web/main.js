/** The playground: joins the form to the stage. */

import { builtIn } from "./api.js";
import { connect } from "./connect.js";
import { attempt, byId, notify } from "./dom.js";
import { draftOf } from "./draft.js";
import { Form } from "./form.js";
import { recallDraft } from "./history.js";
import { EXAMPLE, loadPreset, offerPresets } from "./presets.js";
import { Stage } from "./stage.js";

/** @import {Fields, Server} from "./api.js" */

const RAW_EXAMPLE = "A short story about a lighthouse keeper.\n\n";

/**
 * @param {Server} server
 * @returns {Promise<Fields>}
 */
async function exampleFor(server) {
  const { messages, ...rules } = await builtIn(EXAMPLE);
  return { ...rules, ...(server.chat_template ? { messages } : { prompt: RAW_EXAMPLE }) };
}

async function start() {
  const server = await connect();
  const blank = { isRaw: false, text: RAW_EXAMPLE, messages: [] };
  const example = await draftOf(await exampleFor(server), server, blank);
  const form = new Form(server, { ...example, ...recallDraft() });
  const stage = new Stage(form);
  offerPresets(form, server);

  async function generate() {
    const origin = await form.submit();
    if (origin) {
      await stage.generate(origin);
    }
  }

  // A notice has had its time once the user goes on, and its Undo would then lose their edits.
  form.node.addEventListener("input", () => notify(""));
  form.node.addEventListener("submit", (event) => {
    event.preventDefault();
    notify("");
    void attempt(() => (stage.isBusy ? stage.stop() : generate()));
  });
  byId("run-example", HTMLElement).addEventListener("click", () =>
    attempt(async () => {
      await loadPreset(form, "Example", await exampleFor(form.server));
      byId("go", HTMLElement).focus({ preventScroll: true });
      await generate();
    }),
  );
  addEventListener("keydown", (event) => {
    if (document.querySelector("dialog[open], :popover-open")) {
      return;
    }
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      notify("");
      void attempt(generate);
    } else if (event.key === "Escape") {
      stage.stop();
      stage.deselect();
    }
  });

  document.body.classList.add("is-ready");
}

void attempt(start);
