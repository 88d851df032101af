import { type Expression, parseSize } from "../notation/expression";
import { InputError } from "../notation/tokens";
import { readAddress, writeAddress } from "../ui/host";
import { exact } from "../ui/numbers";
import type { Report, Work } from "./format";

export type Measure = "flops" | "bytes_moved" | "operators";

export interface NamedSize {
  name: string;
  low: bigint;
  high: bigint | null;
  /** Where its first value is from. */
  origin: "assumed" | "pinned" | "example";
  first: bigint;
  dependsOnData: boolean;
}

const exampleSize = 64n;

export function rangeText(low: bigint | number, high: bigint | number | null): string {
  if (low === high) return exact(low);
  return high === null ? `${exact(low)} or more` : `${exact(low)} to ${exact(high)}`;
}

export const isWithin = ({ low, high }: NamedSize, value: bigint) => value >= low && (high === null || value <= high);

/** The values of the named sizes at which the page states a report's work. The address keeps them. */
export class Sizing {
  readonly named: NamedSize[];
  readonly values = new Map<string, bigint>();
  private readonly expressions = new Map<string, Expression | null>();
  private readonly listeners: (() => void)[] = [];

  constructor(report: Report) {
    const works = [report, ...report.rewrites, ...report.declined].flatMap(({ before, after }) => [before, after]);
    for (const work of works) for (const text of [work.flops, work.bytes_moved]) this.learn(text);
    for (const row of report.savings ?? []) for (const text of [row.flops, row.bytes_moved]) this.learn(text);

    for (const one of report.declined) for (const text of [one.cost_before, one.cost_after]) this.learn(text);

    const [dims, assumed] = [new Map(Object.entries(report.dims)), new Map(Object.entries(report.assumed))];
    const names = new Set([...this.expressions.values()].flatMap((expression) => expression?.names ?? []));
    const stated = new Map(report.sizes?.map((size) => [size.name, size]));
    const ordered = new Set([...[...stated.keys()].filter((name) => names.has(name)), ...[...names].sort()]);
    const address = readAddress();
    this.named = [...ordered].map((name): NamedSize => {
      const [from, to] = dims.get(name) ?? [0, null];
      const [low, high, typical] = [BigInt(from), to === null ? null : BigInt(to), assumed.get(name)];
      const example = high !== null && high < exampleSize ? high : low > exampleSize ? low : exampleSize;
      const first = BigInt(stated.get(name)?.value ?? typical ?? example);
      const typed = address.get(name) ?? "";
      this.values.set(name, /^\d{1,30}$/.test(typed) ? BigInt(typed) : first);
      const origin = typical !== undefined ? "assumed" : low === high ? "pinned" : "example";
      return { name, low, high, origin, first, dependsOnData: stated.get(name)?.depends_on_data ?? false };
    });
  }

  /** Null where the report gives no count, or one that has no value here. */
  amount(work: Work, measure: Measure): bigint | null {
    const stated = work[measure];
    return typeof stated === "number" ? BigInt(stated) : this.value(stated);
  }

  /** Of an expression of the report. */
  value(text: string | null | undefined): bigint | null {
    return text == null ? null : (this.expressions.get(text)?.value(this.values) ?? null);
  }

  set(name: string, value: bigint): void {
    this.values.set(name, value);
    writeAddress(
      new URLSearchParams(this.changed().map((size) => [size.name, String(this.values.get(size.name))])),
      "replace",
    );
    for (const listener of this.listeners) listener();
  }

  /** Those that the user has typed over. */
  changed(): NamedSize[] {
    return this.named.filter(({ name, first }) => this.values.get(name) !== first);
  }

  /** Calls `listener` now, and whenever a size changes. */
  watch(listener: () => void): void {
    this.listeners.push(listener);
    listener();
  }

  private learn(text: string | null | undefined): void {
    if (text == null || this.expressions.has(text)) return;
    try {
      this.expressions.set(text, parseSize(text));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      this.expressions.set(text, null);
    }
  }
}
