/** Files on the user's side: choosing, reading and saving them. */

import { attempt, make } from "./dom.js";

const TEXT_MIB_MAX = 32;
const BUSY_MS_MAX = 12;

/**
 * Lets the button choose a file, and a file be dropped on `target`.
 * @param {HTMLElement} opener
 * @param {HTMLElement} target
 * @param {(file: File) => unknown} take
 */
export function acceptFiles(opener, target, take) {
  const chooser = make("input", { type: "file" });
  /** @param {FileList | null} files */
  const takeAll = (files) => {
    const all = [...(files ?? [])];
    void attempt(async () => {
      for (const file of all) {
        await take(file);
      }
    });
  };
  opener.addEventListener("click", () => chooser.click());
  chooser.addEventListener("change", () => {
    takeAll(chooser.files);
    chooser.value = ""; // or choosing the same file again would be no change
  });
  for (const type of /** @type {const} */ (["dragover", "drop"])) {
    target.addEventListener(type, (event) => {
      if (event.dataTransfer?.types.includes("Files") && !event.defaultPrevented) {
        event.preventDefault();
        takeAll(type === "drop" ? event.dataTransfer.files : null);
      }
    });
  }
}

/**
 * @param {File} file
 * @param {number} mebibytes
 */
export function limitSize(file, mebibytes) {
  if (file.size > mebibytes * 2 ** 20) {
    throw new Error(`${file.name} is larger than ${mebibytes} MiB`);
  }
}

/** @param {File} file */
export async function readText(file) {
  limitSize(file, TEXT_MIB_MAX);
  const bytes = await file.arrayBuffer();
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error(`${file.name} is not UTF-8 text; save the file as UTF-8`);
  }
}

/**
 * However fast the lines come, the browser gets its turn to draw.
 * @param {ReadableStream<Uint8Array>} stream
 */
export async function* linesOf(stream) {
  const PIECE_BYTES = 1 << 16;
  const reader = stream.getReader();
  const decoder = new TextDecoder("utf-8", { fatal: true });
  let open = "";
  let rested = performance.now();
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    for (let at = 0; at < part.value.length; at += PIECE_BYTES) {
      const text = decoder.decode(part.value.subarray(at, at + PIECE_BYTES), { stream: true });
      const lines = text.split(/(?<=\n|\r(?!\n))/);
      for (const line of lines) {
        open += line;
        if (/[\r\n]$/.test(line)) {
          yield open.trim();
          open = "";
        }
      }
      // A hidden tab draws nothing, and its timers are slowed down.
      if (performance.now() - rested > BUSY_MS_MAX && !document.hidden) {
        await new Promise((resume) => setTimeout(resume));
        rested = performance.now();
      }
    }
  }
  yield (open + decoder.decode()).trim();
}

/**
 * @param {string} name
 * @param {string[]} parts
 */
export function save(name, parts) {
  const url = URL.createObjectURL(new Blob(parts));
  make("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/**
 * @param {unknown} value
 * @returns {value is Record<string, unknown>}
 */
export function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/**
 * @param {unknown} value
 * @returns {value is string[]}
 */
export function isStrings(value) {
  return Array.isArray(value) && value.every((each) => typeof each === "string");
}
