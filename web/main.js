/** The playground: joins the form to the stage. */

import { builtIn } from "./api.js";
import { connect } from "./connect.js";
import { attempt, byId, notify } from "./dom.js";
import { draftOf } from "./draft.js";
import { Form } from "./form.js";
import { recall } from "./memory.js";
import { EXAMPLE, loadPreset, offerPresets } from "./presets.js";
import { Stage } from "./stage.js";

/** @import {Fields, Server} from "./api.js" */
/** @import {Draft} from "./draft.js" */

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
  const kept = /** @type {Draft | null} */ (recall("localStorage", "draft"));
  const form = new Form(server, { ...example, ...kept });
  const stage = new Stage(server, form);
  offerPresets(form, server);

  async function generate() {
    const request = await form.submit(stage.seed);
    if (request) {
      await stage.generate(request);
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
      await loadPreset(form, "Example", await exampleFor(server));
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

  byId("model", HTMLElement).textContent = server.model_alias;
  document.body.classList.add("is-ready");
}

void attempt(start);
