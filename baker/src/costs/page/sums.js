// Filters the variants, and adds up those that pass by entry point and by axis.

/** @import { Axis, Entry, Variant } from "./report" */

/**
 * @typedef {object} Filter
 * @property {string} text words that a name must hold, and pairs of AXIS=VALUE
 * @property {string} stage
 * @property {string} only a key of KINDS
 * @property {Entry | null} entry
 *
 * @typedef {{ entry: Entry, variants: Variant[], sum: Sum }} Shown
 * @typedef {{ name: string, sum: Sum, idle: Entry[], entries: number, values: Map<string, Sum> }} AxisSum
 */

/** @type {Record<string, (variant: Variant) => boolean>} */
export const KINDS = {
  "All variants": () => true,
  "Never used": (variant) => variant.unused === true,
  Duplicates: (variant) => variant.duplicate === true,
  "Changed since the base": (variant) => variant.change !== undefined,
  "With spills": (variant) => (variant.gpu?.spills ?? 0) > 0,
  "Not measured": (variant) => variant.gpu_error !== undefined,
};

/** A count of the GPU's is the worst among the variants, or null if none has it. */
export class Sum {
  variants = 0;
  duplicates = 0;
  unused = 0;
  unusedBytes = 0;
  bytes = 0;
  seconds = 0;
  added = 0;
  changed = 0;
  removed = 0;
  growth = 0;
  /** @type {number | null} */ registers = null;
  /** @type {number | null} */ spills = null;
  /** @type {number | null} */ instructions = null;
  /** @type {number | null} */ occupancy = null;
  /** @type {number | null} */ registerGrowth = null;

  /** @param {Variant} variant */
  add(variant) {
    this.variants += 1;
    this.bytes += variant.bytes;
    this.seconds += variant.seconds;
    this.growth += variant.code_growth ?? 0;
    if (variant.duplicate) this.duplicates += 1;
    if (variant.change) this[variant.change] += 1;
    if (variant.unused) {
      this.unused += 1;
      this.unusedBytes += variant.bytes;
    }
    if (variant.gpu) {
      this.registers = worst(Math.max, this.registers, variant.gpu.registers);
      this.spills = worst(Math.max, this.spills, variant.gpu.spills);
      this.instructions = worst(Math.max, this.instructions, variant.gpu.instructions);
      this.occupancy = worst(Math.min, this.occupancy, variant.gpu.occupancy);
      this.registerGrowth = worst(Math.max, this.registerGrowth, variant.register_growth ?? null);
    }
  }
}

/**
 * @param {(a: number, b: number) => number} choose
 * @param {number | null} a
 * @param {number | null} b
 */
function worst(choose, a, b) {
  return a === null || b === null ? (a ?? b) : choose(a, b);
}

/** @param {Entry} entry */
export function label(entry) {
  return `${entry.name}:${entry.entry}`;
}

/**
 * Without its folders.
 * @param {Entry} entry
 */
export function shortLabel(entry) {
  return label(entry).slice(entry.name.lastIndexOf("/") + 1);
}

/**
 * The stages of one family have one colour.
 * @param {string | null} stage
 */
export function family(stage) {
  if (stage === "task") return "mesh";
  if (stage?.startsWith("tess")) return "tessellation";
  return /hit|miss|ray|intersection|callable/.test(stage ?? "") ? "ray tracing" : (stage ?? "");
}

/**
 * The axes that are not at their first value, as AXIS=VALUE.
 * @param {Entry} entry
 * @param {Variant} variant
 */
export function settings(entry, variant) {
  return entry.axes.flatMap(({ name, values }, at) => {
    const choice = variant.choices[at];
    return choice ? [`${name}=${values[choice]}`] : [];
  });
}

/**
 * A word that names no axis of the entry point is looked for in its name.
 * @param {Entry} entry
 * @param {string[]} words in lower case
 * @returns {((variant: Variant) => boolean) | null} null if no variant can match
 */
function matcher(entry, words) {
  /** @type {[number, boolean[]][]} */
  const demands = [];
  for (const word of words) {
    const name = word.split("=", 1)[0] ?? "";
    const at = entry.axes.findIndex((axis) => axis.name.toLowerCase() === name);
    const axis = entry.axes[at];
    if (axis === undefined && !label(entry).toLowerCase().includes(word)) return null;
    const value = word.slice(name.length + 1);
    if (axis && value) demands.push([at, axis.values.map((own) => own.toLowerCase() === value)]);
  }
  return (variant) => demands.every(([at, fits]) => fits[variant.choices[at] ?? 0]);
}

/**
 * @param {Entry[]} entries
 * @param {Filter} filter
 * @returns {Shown[]}
 */
export function select(entries, filter) {
  const words = filter.text.toLowerCase().split(/\s+/).filter(Boolean);
  const isOfKind = KINDS[filter.only] ?? (() => true);
  // A variant that only the base has is known by no more than its entry point.
  const keepsRemoved = isOfKind({ choices: [], seconds: 0, bytes: 0, code: 0, change: "removed" });
  return (filter.entry ? [filter.entry] : entries).flatMap((entry) => {
    const matches = matcher(entry, words);
    if (matches === null || (filter.stage && filter.stage !== entry.stage)) return [];
    const variants = entry.variants.filter((variant) => isOfKind(variant) && matches(variant));
    const sum = new Sum();
    for (const variant of variants) sum.add(variant);
    if (entry.removed && keepsRemoved && !filter.text.includes("=")) {
      sum.removed += entry.removed.variants;
      sum.growth -= entry.removed.code;
    }
    return sum.variants + sum.removed > 0 ? [{ entry, variants, sum }] : [];
  });
}

/**
 * An axis's own sum is of the variants in which it is not at its first value: what it adds.
 * @param {Shown[]} shown
 */
export function byAxis(shown) {
  /** @type {Map<string, AxisSum>} */
  const all = new Map();
  for (const { entry, variants } of shown) {
    entry.axes.forEach((axis, at) => {
      const total = all.get(axis.name) ?? emptyAxis(axis);
      all.set(axis.name, total);
      total.entries += 1;
      if (entry.idle_axes.includes(axis.name)) total.idle.push(entry);
      const sums = axis.values.map((value) => {
        const sum = total.values.get(value) ?? new Sum();
        total.values.set(value, sum);
        return sum;
      });
      for (const variant of variants) {
        const choice = variant.choices[at] ?? 0;
        sums[choice]?.add(variant);
        if (choice > 0) total.sum.add(variant);
      }
    });
  }
  return [...all.values()];
}

/**
 * @param {Axis} axis
 * @returns {AxisSum}
 */
function emptyAxis(axis) {
  return { name: axis.name, sum: new Sum(), idle: [], entries: 0, values: new Map() };
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} number
 */
export function total(items, number) {
  return items.reduce((sum, item) => sum + number(item), 0);
}
