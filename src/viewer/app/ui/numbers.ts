// Without Intl, which is slow to start.
export const exact = (number: bigint | number): string => String(number).replace(/\B(?=(\d{3})+$)/g, ",");

function threeDigits(number: number): string {
  const rounded = Number(number.toPrecision(3));
  return Number.isInteger(rounded) ? exact(rounded) : String(rounded);
}

export const counted = (count: bigint | number, noun: string): string =>
  `${exact(count)} ${noun}${Number(count) === 1 ? "" : "s"}`;

export const magnitude = (number: bigint): bigint => (number < 0n ? -number : number);

/** Three digits and an SI prefix, as in `33.6 M`, followed by `unit`. */
export function compact(number: bigint, unit = ""): string {
  if (magnitude(number) < 10_000n) return `${exact(number)} ${unit}`.trim();
  const rounded = Number(Number(number).toPrecision(3));
  const thousands = Math.floor(Math.log10(Math.abs(rounded)) / 3);
  const prefix = "kMGTPE"[thousands - 1];
  if (prefix === undefined) return `${rounded.toExponential()} ${unit}`.trim();
  return `${threeDigits(rounded / 1000 ** thousands)} ${prefix}${unit}`;
}

export function duration(nanoseconds: bigint): string {
  const [divisor, unit] =
    nanoseconds >= 999_500_000n ? [1e9, "s"] : nanoseconds >= 999_500n ? [1e6, "ms"] : [1e3, "µs"];
  return `${threeDigits(Number(nanoseconds) / divisor)} ${unit}`;
}

/** Keeps its precision where the operands are too large for a `number`. */
export function ratio(dividend: bigint, divisor: bigint): number {
  const scale = 10n ** 18n;
  return divisor === 0n ? 0 : Number((dividend * scale) / divisor) / Number(scale);
}

export function percent(fraction: number): string {
  return fraction > 0 && fraction < 1e-4 ? "<0.01%" : `${threeDigits(100 * fraction)}%`;
}

/** How `after` compares to `before`: "12% fewer", "227× fewer", "3% more" or "unchanged". */
export function change(before: bigint, after: bigint, less = "fewer"): string {
  if (before === after) return "unchanged";
  if (before === 0n || after === 0n) return after === 0n ? "none left" : "from none";
  const [word, factor] = after < before ? [less, ratio(before, after)] : ["more", ratio(after, before)];
  if (factor >= 2) return `${threeDigits(factor)}× ${word}`;
  return `${percent(ratio(magnitude(before - after), before))} ${word}`;
}
