// The rows and columns of each tab.

import { family, label, settings } from "./sums.js";
import { drawTable } from "./table.js";
import { bar, button, count, duration, element, signed, size, userText } from "./text.js";

/** @import { Budget, Entry, Figure, Report, Variant } from "./report" */
/** @import { AxisSum, Shown, Sum } from "./sums.js" */
/** @import { Column, Order } from "./table.js" */

/**
 * @typedef {object} Scene
 * @property {Report} report
 * @property {Shown[]} shown
 * @property {AxisSum[]} axes
 * @property {(entry: Entry) => void} chooseEntry
 * @property {(text: string) => void} search
 *
 * @typedef {object} View
 * @property {Order} order
 * @property {(report: Report) => boolean} [applies]
 * @property {(holder: HTMLElement, scene: Scene, order: Order) => void} draw
 */

const ADDS = "Work or bytes that several variants share count for the first of them";

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number | null} value
 * @param {Partial<Column<Row>>} more
 * @returns {Column<Row>}
 */
function numbers(title, value, more = {}) {
  return { title, value, format: count, ...more };
}

/**
 * @template Row
 * @param {Report} report
 * @param {(row: Row) => { bytes: number, seconds: number }} cost
 * @param {(row: Row) => Record<Figure, number | null> | undefined} figures
 * @returns {Column<Row>[]}
 */
function costColumns(report, cost, figures) {
  /** @type {[string, Figure][]} */
  const all = [
    ["Registers", "registers"],
    ["Spills", "spills"],
    ["Instructions", "instructions"],
    ["Occupancy", "occupancy"],
  ];
  const ofGpu = all.flatMap(([title, figure]) => {
    const about = report.gpu?.names[figure];
    const value = (/** @type {Row} */ row) => figures(row)?.[figure] ?? null;
    return about ? [numbers(title, value, { about: `The driver's "${about}", at its worst` })] : [];
  });
  return [
    numbers("Archive", (row) => cost(row).bytes, { format: size, hasBars: true, about: ADDS }),
    numbers("Time", (row) => cost(row).seconds, { format: duration, hasBars: true, about: ADDS }),
    ...ofGpu,
  ];
}

/**
 * @template {{ sum: Sum }} Row
 * @param {Report} report
 * @returns {Column<Row>[]}
 */
function sumColumns(report) {
  const sum = (/** @type {Row} */ row) => row.sum;
  return [
    numbers("Variants", (row) => sum(row).variants),
    numbers("Duplicates", (row) => sum(row).duplicates),
    ...(report.logs.length > 0
      ? [numbers("Never used", (/** @type {Row} */ row) => sum(row).unused)]
      : []),
    ...costColumns(report, sum, sum),
  ];
}

/**
 * @param {string} text
 * @param {string} className
 */
function tag(text, className = "") {
  return element("span", `tag ${className}`, text);
}

/**
 * @template {{ entry: Entry }} Row
 * @param {Scene} scene
 * @returns {Column<Row>}
 */
function entryColumn(scene) {
  const cell = (/** @type {Row} */ { entry }) => {
    const dot = element("i", "dot");
    [dot.dataset.family, dot.title] = [family(entry.stage), entry.stage ?? "only in the base"];
    const link = button("link", () => scene.chooseEntry(entry), userText(label(entry)));
    return element("span", "", dot, link, entry.partial ? tag("not all variants", "plain") : "");
  };
  return { title: "Entry point", value: ({ entry }) => label(entry), cell };
}

/** @typedef {{ entry: Entry, variant: Variant }} VariantRow */

/** @param {VariantRow} row */
function variantCell({ entry, variant }) {
  const values = settings(entry, variant).map((text) => element("span", "tag", userText(text)));
  const cell = element("span", "tags", ...(values.length > 0 ? values : [tag("default", "plain")]));
  if (variant.duplicate) cell.append(tag("duplicate", "plain"));
  if (variant.unused) cell.append(tag("never used", "warning"));
  if (variant.change) cell.append(tag(variant.change, "plain"));
  if (variant.gpu_error) cell.append(tag(`not measured: ${variant.gpu_error}`, "bad"));
  return cell;
}

/** @type {View["draw"]} */
function drawVariantTable(holder, scene, order) {
  const { report, shown } = scene;
  const rows = shown.flatMap(({ entry, variants }) =>
    variants.map((variant) => ({ entry, variant })),
  );
  const about = "The axes that are not at their first value";
  /** @type {Column<VariantRow>[]} */
  const columns = [
    entryColumn(scene),
    { title: "Variant", about, value: () => 1, cell: variantCell },
    numbers("Code", (row) => row.variant.code, { format: size, about: "Before it is packed" }),
    ...costColumns(
      report,
      (/** @type {VariantRow} */ row) => row.variant,
      (row) => row.variant.gpu,
    ),
  ];
  const [inBytes, inRegisters] = [{ format: signed(size) }, { format: signed(count) }];
  if (report.base)
    columns.push(numbers("Δ Code", (row) => row.variant.code_growth ?? null, inBytes));
  if (report.base && report.gpu) {
    columns.push(numbers("Δ Registers", (row) => row.variant.register_growth ?? null, inRegisters));
  }
  drawTable(holder, rows, columns, order);
}

/** @type {View["draw"]} */
function drawAxisTable(holder, { report, axes, search }, order) {
  const name = (/** @type {AxisSum} */ axis) => {
    const idle = axis.idle.length === axis.entries ? "" : ` in ${count(axis.idle.length)}`;
    const link = button("link", () => search(axis.name), userText(axis.name));
    return element(
      "span",
      "",
      link,
      axis.idle.length ? tag(`changes nothing${idle}`, "warning") : "",
    );
  };
  const about = "Its row adds up the variants in which it is not at its first value";
  /** @type {Column<AxisSum>[]} */
  const columns = [
    { title: "Axis", about, value: (axis) => axis.name, cell: name },
    numbers("Entry points", (axis) => axis.entries),
    ...sumColumns(report),
  ];
  drawTable(holder, axes, columns, order);
}

/** @type {View["draw"]} */
function drawValueTable(holder, { report, axes, search }, order) {
  const rows = axes.flatMap(({ name, values }) =>
    [...values].flatMap(([value, sum]) =>
      sum.variants ? [{ text: `${name}=${value}`, sum }] : [],
    ),
  );
  /** @type {Column<{ text: string, sum: Sum }>} */
  const first = {
    title: "Value",
    value: ({ text }) => text,
    cell: ({ text }) => button("link", () => search(text), userText(text)),
  };
  drawTable(holder, rows, [first, ...sumColumns(report)], order);
}

/** @type {View["draw"]} */
function drawGrowthTable(holder, scene, order) {
  const rows = scene.shown.filter(({ sum }) => sum.added + sum.changed + sum.removed > 0);
  const about = "Of all its variants, before they are packed";
  /** @type {Column<Shown>[]} */
  const columns = [
    entryColumn(scene),
    numbers("Added", ({ sum }) => sum.added),
    numbers("Changed", ({ sum }) => sum.changed),
    numbers("Removed", ({ sum }) => sum.removed),
    numbers("Δ Code", ({ sum }) => sum.growth, { format: signed(size), hasBars: true, about }),
  ];
  if (scene.report.gpu) {
    columns.push(
      numbers("Δ Registers", ({ sum }) => sum.registerGrowth, { format: signed(count) }),
    );
  }
  drawTable(holder, rows, columns, order);
}

/** @type {View["draw"]} */
function drawBudgetTable(holder, { report }, order) {
  const share = (/** @type {Budget} */ { actual, limit }) =>
    actual && actual / Math.max(limit, 0.5);
  const use = (/** @type {Budget} */ budget) => {
    const { kind, actual, limit } = budget;
    if (actual === null) return tag("not measured", "warning");
    const format = kind === "size" ? size : count;
    const filled = bar(share(budget) ?? 0, actual > limit ? "bad" : "good");
    return element("span", "", `${format(actual)} of ${format(limit)}`, filled);
  };
  const owner = (/** @type {Budget} */ { shader }) => (shader ? userText(shader) : "the project");
  /** @type {Column<Budget>[]} */
  const columns = [
    { title: "Shader", value: ({ shader }) => shader ?? " ", cell: owner },
    { title: "Budget", value: ({ kind }) => kind },
    { title: "Set in", value: ({ file, line }) => `${file}:${line}` },
    numbers("Used", share, { cell: use }),
  ];
  drawTable(holder, report.budgets, columns, order);
}

/** @param {string} by */
function largestFirst(by) {
  return { by, isDescending: true, page: 0 };
}

/** @param {Report} report */
function hasAxes(report) {
  return report.entries.some((entry) => entry.axes.length > 0);
}

/** @type {Record<string, View>} */
export const VIEWS = {
  Shaders: {
    order: largestFirst("Archive"),
    draw: (holder, scene, order) =>
      drawTable(holder, scene.shown, [entryColumn(scene), ...sumColumns(scene.report)], order),
  },
  Axes: { order: largestFirst("Archive"), draw: drawAxisTable, applies: hasAxes },
  Values: { order: largestFirst(""), draw: drawValueTable, applies: hasAxes },
  Variants: { order: largestFirst("Archive"), draw: drawVariantTable },
  Growth: { order: largestFirst("Δ Code"), draw: drawGrowthTable, applies: ({ base }) => !!base },
  Budgets: {
    order: largestFirst("Used"),
    draw: drawBudgetTable,
    applies: ({ budgets }) => budgets.length > 0,
  },
};
