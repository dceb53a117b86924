/** The menu of presets, and opening and saving one as a file. */

import { builtIn } from "./api.js";
import { jsonOf } from "./command.js";
import { attempt, button, byId, make } from "./dom.js";
import { draftOf, parseFields, presetOf } from "./draft.js";
import { acceptFiles, readText, save } from "./files.js";

/** @import {Fields, Server} from "./api.js" */
/** @import {Form} from "./form.js" */

export const EXAMPLE = "example.json";

/** @param {string} name */
function titleOf(name) {
  const words = name.replace(/^.*\/|\.json$/g, "").replaceAll("-", " ");
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/**
 * @param {Form} form
 * @param {string} title
 * @param {Fields} preset
 * @param {Record<string, string | undefined>} kept values for the options that it leaves open
 */
export async function loadPreset(form, title, preset, kept = {}) {
  const draft = await draftOf(preset, form.server, form.draft.prompt);
  for (const [name, value] of Object.entries(kept)) {
    if (value) {
      draft.values[name] ??= value;
    }
  }
  form.replace(draft, title);
}

/** @param {Form} form */
function listEarlierDrafts(form) {
  const items = form.history.earlier().map(({ time, draft }) => {
    const { prompt, rules, script, strings } = draft;
    const asked = prompt.isRaw ? prompt.text : prompt.messages.at(-1)?.content;
    const title = `Draft of ${new Date(time).toLocaleString()}`;
    const item = button(title, () => form.replace(draft, title));
    const gist = [rules, script, strings.text, asked].filter(Boolean).join(" · ");
    item.append(make("span", { class: "hint" }, gist.slice(0, 100)));
    return item;
  });
  byId("earlier-drafts", HTMLElement).replaceChildren(...items);
}

/**
 * @param {Form} form
 * @param {Server} server
 */
export function offerPresets(form, server) {
  const menu = byId("preset-menu", HTMLElement);
  let fileName = "preset.json";
  const items = [EXAMPLE, ...server.presets].map((name) => {
    const about = make("span", { class: "hint" });
    const item = make("button", { type: "button" }, make("span", {}, titleOf(name)), about);
    const preset = builtIn(name);
    void attempt(async () => (about.textContent = String((await preset).description ?? "")));
    item.addEventListener("click", () =>
      attempt(async () => {
        // Trying one after another is a comparison only if these stay.
        const { seed, max_tokens } = form.draft.values;
        await loadPreset(form, titleOf(name), structuredClone(await preset), { seed, max_tokens });
      }),
    );
    return item;
  });
  menu.prepend(...items);
  menu.addEventListener(
    "beforetoggle",
    (event) => event.newState === "open" && listEarlierDrafts(form),
  );
  menu.addEventListener("click", () => menu.hidePopover());

  acceptFiles(byId("preset-open", HTMLElement), form.node, async (file) => {
    await loadPreset(form, file.name, parseFields(file.name, await readText(file)));
    fileName = file.name;
  });
  byId("preset-save", HTMLElement).addEventListener("click", () =>
    attempt(async () => save(fileName, [jsonOf(presetOf(form.draft, await form.read())), "\n"])),
  );
}
