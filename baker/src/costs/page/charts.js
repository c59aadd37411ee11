// The charts. Each draws a bounded number of elements, however many variants there are.

import { family, label, settings, shortLabel, total } from "./sums.js";
import { bar, button, count, counted, element, percent, userText } from "./text.js";

/** @import { Entry, Variant } from "./report" */
/** @import { Shown } from "./sums.js" */

/**
 * @typedef {{ bytes: number, seconds: number }} Cost
 * @typedef {{ title: string, of: (cost: Cost) => number, format: (number: number) => string }} Measure
 * @typedef {{ x: number, y: number, width: number, height: number }} Box
 * @typedef {{ entry?: Entry, variant?: Variant, others?: number, value: number }} Tile
 */

const MOST_TILES = 400;
const MOST_RANKED = 7;
const MOST_COLUMNS = 24;

/**
 * Gives each tile a box in proportion to its value. It halves the list and cuts the longer side,
 * which keeps the boxes near square.
 * @param {Tile[]} tiles the largest first
 * @param {Box} box
 * @returns {[Tile, Box][]}
 */
function divide(tiles, box) {
  if (tiles.length < 2) return tiles.map((tile) => [tile, box]);
  const whole = total(tiles, (tile) => tile.value);
  let [taken, sum] = [0, 0];
  for (const tile of tiles.slice(0, -1)) {
    if (taken > 0 && sum + tile.value / 2 > whole / 2) break;
    [taken, sum] = [taken + 1, sum + tile.value];
  }
  const [start, length] = /** @type {["x", "width"] | ["y", "height"]} */ (
    box.width > box.height ? ["x", "width"] : ["y", "height"]
  );
  const cut = (box[length] * sum) / whole;
  const rest = { ...box, [start]: box[start] + cut, [length]: box[length] - cut };
  const first = divide(tiles.slice(0, taken), { ...box, [length]: cut });
  return [...first, ...divide(tiles.slice(taken), rest)];
}

/**
 * A tile for each entry point, or for each variant if only one entry point is shown.
 * @param {Shown[]} shown
 * @param {Measure} measure
 * @returns {Tile[]} the largest first
 */
function tilesOf(shown, measure) {
  const only = shown.length === 1 && shown[0]?.entry.axes.length ? shown[0] : undefined;
  /** @type {Tile[]} */
  const all = only
    ? only.variants.map((variant) => ({ entry: only.entry, variant, value: measure.of(variant) }))
    : shown.map(({ entry, sum }) => ({ entry, value: measure.of(sum) }));
  const tiles = all.filter((tile) => tile.value > 0).sort((a, b) => b.value - a.value);
  const small = tiles.splice(MOST_TILES);
  if (small.length > 0)
    tiles.push({ others: small.length, value: total(small, (tile) => tile.value) });
  return tiles;
}

/**
 * @param {Tile} tile
 * @returns {[string, string]} in full, and as it stands on the tile
 */
function captions({ entry, variant, others }) {
  if (entry && !variant) return [label(entry), shortLabel(entry)];
  const text =
    entry && variant
      ? settings(entry, variant).join(" ") || "default"
      : `${count(others ?? 0)} smaller`;
  return [text, text];
}

/**
 * @param {HTMLElement} holder
 * @param {Shown[]} shown
 * @param {Measure} measure
 * @param {(entry: Entry) => void} choose
 */
export function drawTreemap(holder, shown, measure, choose) {
  const tiles = tilesOf(shown, measure);
  const whole = total(tiles, (tile) => tile.value);
  const [width, height] = [holder.clientWidth || 1, holder.clientHeight || 1];
  const boxes = divide(tiles, { x: 0, y: 0, width, height }).map(([tile, box]) => {
    const { entry, value } = tile;
    const [text, caption] = captions(tile);
    const amount = `${measure.format(value)} · ${percent(value, whole)}`;
    const made = button("tile", () => entry && choose(entry));
    if (box.width > 56 && box.height > 38) {
      made.append(userText(caption));
      made.append(element("small", "", amount));
    }
    made.title = `${text}\n${amount}`;
    made.dataset.family = family(entry?.stage ?? null);
    made.style.left = `${(100 * box.x) / width}%`;
    made.style.top = `${(100 * box.y) / height}%`;
    made.style.width = `${(100 * box.width) / width}%`;
    made.style.height = `${(100 * box.height) / height}%`;
    return made;
  });
  holder.replaceChildren(...boxes);
}

/**
 * @param {HTMLElement} holder
 * @param {{ name: string, sum: Cost, choose: () => void }[]} items
 * @param {Measure} measure
 * @param {number} whole
 */
export function drawRanking(holder, items, measure, whole) {
  const dearest = items.toSorted((a, b) => measure.of(b.sum) - measure.of(a.sum));
  const rows = dearest.slice(0, MOST_RANKED).map(({ name, sum, choose }) => {
    const value = measure.of(sum);
    const amount = element("span", "number", measure.format(value));
    const share = element("span", "number quiet", percent(value, whole));
    const row = button("", choose, userText(name), bar(value / whole || 0), amount, share);
    row.title = name;
    return row;
  });
  holder.replaceChildren(...rows);
}

/**
 * @param {HTMLElement} holder
 * @param {Shown[]} shown
 */
export function drawRegisters(holder, shown) {
  const most = shown.reduce((most, { sum }) => Math.max(most, sum.registers ?? 0), 1);
  const step = 2 ** Math.ceil(Math.log2(Math.max(most / MOST_COLUMNS, 1)));
  const bins = Array.from({ length: Math.ceil(most / step) }, () => ({ all: 0, spilling: 0 }));
  for (const { variants } of shown) {
    for (const { gpu } of variants) {
      if (gpu === undefined || gpu.registers === null) continue;
      const bin = bins[Math.max(Math.ceil(gpu.registers / step) - 1, 0)];
      if (bin) bin.all += 1;
      if (bin && gpu.spills) bin.spilling += 1;
    }
  }
  const tallest = Math.max(1, ...bins.map((bin) => bin.all));
  const labelEvery = Math.ceil(bins.length / 8);
  const columns = bins.map(({ all, spilling }, at) => {
    const [filled, top] = [element("i", ""), (at + 1) * step];
    filled.style.height = all > 0 ? `max(${(100 * all) / tallest}%, 2px)` : "0";
    const mark = element("small", "", (at + 1) % labelEvery === 0 ? count(top) : "");
    const column = element("span", "", filled, mark);
    const range = step > 1 ? `${top - step + 1} to ${top}` : `${top}`;
    column.title = `${range} registers: ${counted(all, "variant")}, ${count(spilling)} with spills`;
    return column;
  });
  holder.replaceChildren(...columns);
}
