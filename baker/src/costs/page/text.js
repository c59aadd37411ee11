// Numbers as words, and elements. Text enters the page only as text nodes, and never as markup.

const GROUPED = new Intl.NumberFormat("en");

/** @param {number} number */
export function count(number) {
  return GROUPED.format(number);
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function counted(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number} bytes */
export function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${(bytes / 1024 ** power).toFixed(power === 0 ? 0 : 1)} ${units[power]}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds >= 120) return `${(seconds / 60).toFixed(1)} min`;
  if (seconds >= 1) return `${seconds.toFixed(1)} s`;
  return `${(seconds * 1000).toFixed(seconds > 0 && seconds < 0.01 ? 1 : 0)} ms`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  const share = whole > 0 ? (100 * part) / whole : 0;
  return `${share.toFixed(share > 0 && share < 10 ? 1 : 0)}%`;
}

/**
 * @param {(number: number) => string} format
 * @returns {(number: number) => string}
 */
export function signed(format) {
  return (number) => (number === 0 ? "0" : (number > 0 ? "+" : "−") + format(Math.abs(number)));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {string} className
 * @param {() => void} act
 * @param {(Node | string)[]} children
 */
export function button(className, act, ...children) {
  const made = element("button", className, ...children);
  made.addEventListener("click", act);
  return made;
}

/**
 * A name of the user's. It cannot turn the direction of the text around it.
 * @param {string} text
 */
export function userText(text) {
  return element("bdi", "name", text);
}

/**
 * @param {number} share from 0 to 1
 * @param {string} className
 */
export function bar(share, className = "") {
  const filled = element("i", className);
  filled.style.width = `${100 * Math.min(share, 1)}%`;
  return element("span", "bar", filled);
}

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (found === null) throw new Error(`the page has no #${id}`);
  return found;
}
