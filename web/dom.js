/** Building the page. Strings always become text nodes, never markup. */

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

/**
 * @template {Element} E
 * @param {E} node
 * @param {Attributes} attributes false and undefined leave one out
 * @param {Child[]} children
 */
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value !== undefined) {
      node.setAttribute(name, value === true ? "" : String(value));
    }
  }
  for (const child of children) {
    if (child) {
      node.append(child);
    }
  }
  return node;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function make(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function shape(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @param {string} label
 * @param {() => unknown} action
 * @param {Attributes} attributes
 */
export function button(label, action, attributes = {}) {
  const node = make("button", { type: "button", ...attributes }, label);
  node.addEventListener("click", action);
  return node;
}

/**
 * An element of index.html.
 * @template {HTMLElement} E
 * @param {string} id
 * @param {new () => E} type
 */
export function byId(id, type) {
  const node = document.getElementById(id);
  if (!(node instanceof type)) {
    throw new Error(`the page has no ${type.name} #${id}`);
  }
  return node;
}

/**
 * For a change that no key press made. The form hears of it as of any other.
 * @param {Element} node
 */
export function changed(node) {
  node.dispatchEvent(new Event("input", { bubbles: true }));
}

/**
 * Leaves the same text alone, so that a live region doesn't say it again.
 * @param {Element} node
 * @param {string} text
 */
export function setText(node, text) {
  if (node.textContent !== text) {
    node.textContent = text;
  }
}

/**
 * For screen readers.
 * @param {string} text
 */
export function announce(text) {
  byId("announcer", HTMLElement).textContent = text;
}

/**
 * Shows a message until the next one, or until it is dismissed.
 * @param {string} text empty for none
 * @param {{isError?: boolean, undo?: () => void}} extras
 */
export function notify(text, { isError = false, undo } = {}) {
  const notice = byId("notice", HTMLElement);
  const dismiss = () => notice.replaceChildren();
  dismiss();
  if (text) {
    const undoer = undo && button("Undo", () => (dismiss(), undo()));
    const closer = button("×", dismiss, { class: "quiet", "aria-label": "Dismiss" });
    notice.append(make("div", { class: isError && "error" }, make("p", {}, text), undoer, closer));
  }
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Runs what the user asked for, and shows them why if it fails.
 * @param {() => unknown} action
 */
export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    notify(messageOf(error), { isError: true });
  }
}
