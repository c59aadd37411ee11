// The data in the page, which `costs/command.rs` and `costs/ledger.rs` write.

export interface Report {
  project: string;
  outputs: number;
  /** The size of an archive of all that was baked. */
  bytes: number;
  /** What each target takes of that. The rest belongs to no one output. */
  target_bytes: Record<string, number>;
  /** What `bake pack` would write, which is less if there are logs. */
  shipped_bytes: number;
  logs: string[];
  base: Base | null;
  gpu: { device: string; names: Record<Figure, string | null> } | null;
  budgets: Budget[];
  entries: Entry[];
}

export interface Base {
  files: string[];
  /** The targets that both it and this bake have. Only these are compared. */
  targets: string[];
  /** The size of a new archive of its outputs that are compared. */
  bytes: number;
  /** How much larger an archive of this bake is, on those targets. */
  growth: number;
}

export type Figure = "registers" | "spills" | "instructions" | "occupancy";

export interface Budget {
  kind: "size" | "variants" | "registers";
  shader: string | null;
  limit: number;
  /** Null if it was not measured. */
  actual: number | null;
  file: string;
  line: number;
}

export interface Entry {
  name: string;
  entry: string;
  /** Null for an entry point that only the base has. */
  stage: string | null;
  axes: Axis[];
  idle_axes: string[];
  /** Whether only some of its variants were baked. */
  partial: boolean;
  variants: Variant[];
  /** The variants that only the base has. */
  removed?: { variants: number; code: number };
}

export interface Axis {
  name: string;
  values: string[];
}

export interface Variant {
  /** For each axis, an index into its values. */
  choices: number[];
  seconds: number;
  bytes: number;
  code: number;
  duplicate?: true;
  unused?: true;
  gpu?: Record<Figure, number | null>;
  gpu_error?: string;
  /** Against the base. */
  change?: "added" | "changed" | "removed";
  code_growth?: number;
  register_growth?: number;
}
