// The top of the page: the whole project's totals, and what deserves a look. No filter changes them.

import { byAxis, KINDS, label, Sum, total } from "./sums.js";
import {
  button,
  count,
  counted,
  duration,
  element,
  percent,
  signed,
  size,
  userText,
} from "./text.js";

/** @import { Report } from "./report" */
/** @import { Filter, Shown } from "./sums.js" */

/** @typedef {(view: string, filter?: Partial<Filter>) => void} Go */

const MOST_IDLE_AXES = 3;

/**
 * @param {string} title
 * @param {string} figure
 * @param {string} detail
 */
function card(title, figure, detail) {
  const parts = [element("h2", "", title), element("b", "", figure), element("small", "", detail)];
  return element("div", "card", ...parts);
}

/** @param {Shown[]} all */
function sumOf(all) {
  const sum = new Sum();
  for (const { variants } of all) for (const variant of variants) sum.add(variant);
  return sum;
}

/**
 * @param {Report} report
 * @param {Shown[]} all
 */
export function cards(report, all) {
  const { bytes, shipped_bytes, base, gpu, logs } = report;
  const sum = sumOf(all);
  const targets = Object.entries(report.target_bytes);
  targets.push(["other", bytes - total(targets, ([, own]) => own)]);
  const shares = targets.map(([target, own]) => `${target}\u00a0${percent(own, bytes)}`);
  const made = [
    card("Archive", size(bytes), shares.join(" · ")),
    card("Bake time", duration(sum.seconds), "of all jobs, as they last ran"),
    card(
      "Variants",
      count(sum.variants),
      `${counted(report.outputs, "output")} · ${counted(sum.duplicates, "duplicate")}`,
    ),
  ];
  if (logs.length > 0) {
    const detail = `${size(shipped_bytes)} without them`;
    made.push(card("Never used", percent(sum.unused, sum.variants), detail));
  }
  if (base) {
    const files = base.files.join(" with ");
    const baked = report.entries.some(({ partial }) => partial) && logs.length === 0;
    const scope = `${base.targets.join(", ")}${baked ? " of the baked variants" : ""}`;
    const detail = `from ${size(base.bytes)}: ${scope} in ${files}, packed afresh`;
    made.push(
      base.targets.length > 0
        ? card("Growth", signed(size)(base.growth), detail)
        : card("Growth", "unknown", `no target in common with ${files}`),
    );
  }
  if (gpu && sum.registers !== null) {
    const owner = all.find((shown) => shown.sum.registers === sum.registers);
    made.push(card("Most registers", count(sum.registers), owner ? label(owner.entry) : ""));
  }
  return made;
}

/**
 * @param {Report} report
 * @param {Shown[]} all
 * @param {Go} go
 */
export function findings(report, all, go) {
  /** @type {HTMLElement[]} */
  const made = [];
  const over = report.budgets.filter(({ actual, limit }) => actual !== null && actual > limit);
  const unknown = report.budgets.filter(({ actual }) => actual === null);
  for (const [budgets, className, state] of /** @type {const} */ ([
    [over, "bad", "exceeded"],
    [unknown, "warning", "not measured"],
  ])) {
    const text = `${counted(budgets.length, "budget")} ${state}`;
    if (budgets.length > 0) made.push(button(className, () => go("Budgets"), text));
  }
  for (const [only, className, state] of /** @type {const} */ ([
    ["With spills", "bad", "with spills"],
    ["Not measured", "warning", "not measured"],
    ["Never used", "warning", "never used"],
  ])) {
    const isOfKind = KINDS[only] ?? (() => false);
    const number = total(all, ({ variants }) => variants.filter(isOfKind).length);
    const text = `${counted(number, "variant")} ${state}`;
    if (number > 0) made.push(button(className, () => go("Variants", { only }), text));
  }
  const idle = byAxis(all).filter((axis) => axis.idle.length > 0);
  idle.sort((a, b) => b.idle.length - a.idle.length);
  for (const { name, idle: entries } of idle.slice(0, MOST_IDLE_AXES)) {
    const only = entries.length === 1 ? entries[0] : undefined;
    const place = only ? userText(label(only)) : counted(entries.length, "entry point");
    const show = () => go("Shaders", { text: name });
    made.push(button("warning", show, userText(name), " changes nothing in ", place));
  }
  if (idle.length > MOST_IDLE_AXES) {
    const text = `${count(idle.length - MOST_IDLE_AXES)} more that change nothing`;
    made.push(button("warning", () => go("Axes"), text));
  }
  return made;
}
