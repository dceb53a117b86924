/** What outlasts a reload. Servers under different prefixes of one host each have their own. */

/** @typedef {"localStorage" | "sessionStorage"} Place */

/** @param {string} name */
function keyOf(name) {
  return `reins ${location.pathname} ${name}`;
}

/**
 * @param {Place} place
 * @param {string} name
 * @returns {unknown} null if there is nothing, or the browser forbids storage
 */
export function recall(place, name) {
  try {
    return JSON.parse(window[place].getItem(keyOf(name)) ?? "null");
  } catch {
    return null;
  }
}

/**
 * @param {Place} place
 * @param {string} name
 * @param {unknown} value
 * @returns {boolean} whether the browser kept it
 */
export function remember(place, name, value) {
  try {
    window[place].setItem(keyOf(name), JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}
