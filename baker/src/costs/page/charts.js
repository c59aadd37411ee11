// The charts. Each draws a bounded number of elements, however many variants there are.

import { label, total } from "./sums.js";
import { bar, button, count, counted, element, percent, userText } from "./text.js";

/** @import { Entry } from "./report" */
/** @import { AxisSum, Shown, Sum } from "./sums.js" */

/**
 * @typedef {{ title: string, of: (sum: Sum) => number, format: (number: number) => string }} Measure
 * @typedef {{ x: number, y: number, width: number, height: number }} Box
 * @typedef {{ entry: Entry | null, text: string, value: number }} Tile
 */

const MOST_TILES = 80;
const MOST_AXES = 7;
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
 * @param {HTMLElement} holder
 * @param {Shown[]} shown
 * @param {Measure} measure
 * @param {(entry: Entry) => void} choose
 */
export function drawTreemap(holder, shown, measure, choose) {
  /** @type {Tile[]} */
  const all = shown.map(({ entry, sum }) => ({
    entry,
    text: label(entry),
    value: measure.of(sum),
  }));
  const tiles = all.filter((tile) => tile.value > 0).sort((a, b) => b.value - a.value);
  const whole = total(tiles, (tile) => tile.value);
  const small = tiles.splice(MOST_TILES);
  if (small.length > 0) {
    const text = counted(small.length, "smaller entry point");
    tiles.push({ entry: null, text, value: total(small, (tile) => tile.value) });
  }
  const [width, height] = [holder.clientWidth || 1, holder.clientHeight || 1];
  const boxes = divide(tiles, { x: 0, y: 0, width, height }).map(([tile, box]) => {
    const { entry, text, value } = tile;
    const amount = `${measure.format(value)} · ${percent(value, whole)}`;
    const made = button("tile", () => entry && choose(entry));
    if (box.width > 56 && box.height > 38) {
      made.append(userText(text.slice(entry ? entry.name.lastIndexOf("/") + 1 : 0)));
      made.append(element("small", "", amount));
    }
    made.title = `${text}\n${amount}`;
    made.dataset.stage = entry?.stage ?? "";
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
 * @param {AxisSum[]} axes
 * @param {Measure} measure
 * @param {number} whole
 * @param {(axis: string) => void} choose
 */
export function drawAxes(holder, axes, measure, whole, choose) {
  const dearest = axes.toSorted((a, b) => measure.of(b.sum) - measure.of(a.sum));
  const rows = dearest.slice(0, MOST_AXES).map(({ name, sum }) => {
    const value = measure.of(sum);
    const amount = element("span", "number", measure.format(value));
    const row = button("", () => choose(name), userText(name), bar(value / whole || 0), amount);
    row.title = `${name} adds ${percent(value, whole)}`;
    return row;
  });
  holder.replaceChildren(...(rows.length > 0 ? rows : [element("p", "quiet", "No axes.")]));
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
    const [filled, top] = [element("i", spilling > 0 ? "bad" : ""), (at + 1) * step];
    filled.style.height = all > 0 ? `max(${(100 * all) / tallest}%, 2px)` : "0";
    const mark = element("small", "", (at + 1) % labelEvery === 0 ? count(top) : "");
    const column = element("span", "", filled, mark);
    const range = step > 1 ? `${top - step + 1} to ${top}` : `${top}`;
    column.title = `${range} registers: ${counted(all, "variant")}, ${count(spilling)} with spills`;
    return column;
  });
  holder.replaceChildren(...columns);
}
