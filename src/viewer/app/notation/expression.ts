import { Cursor, InputError, isName, isSign } from "./tokens";

export type Sizes = ReadonlyMap<string, bigint>;

/** A Python expression over whole numbers. A condition gives 1 or 0. */
export interface Expression {
  names: string[];
  /** Null where a size is missing, a divisor is 0 or a power is out of bounds. */
  value(sizes: Sizes): bigint | null;
}

type Term = (sizes: Sizes) => bigint;
type Operators = ReadonlyMap<string, (a: bigint, b: bigint) => bigint>;

const deepestNesting = 100;
const largestPower = 64n;
const largestBase = 2n ** 1024n;

/** Python's, which has the sign of the divisor. */
const modulo = (a: bigint, b: bigint): bigint => ((a % b) + b) % b;

function power(base: bigint, exponent: bigint): bigint {
  if (exponent > largestPower || base > largestBase || -base > largestBase) throw new RangeError("too large a power");
  return base ** exponent;
}

const products: Operators = new Map([
  ["*", (a, b) => a * b],
  ["//", (a, b) => (a - modulo(a, b)) / b],
  ["%", modulo],
]);
const sums: Operators = new Map([
  ["+", (a, b) => a + b],
  ["-", (a, b) => a - b],
]);
const comparisons: Operators = new Map([
  ["<", (a, b) => BigInt(a < b)],
  ["<=", (a, b) => BigInt(a <= b)],
  [">", (a, b) => BigInt(a > b)],
  [">=", (a, b) => BigInt(a >= b)],
  ["==", (a, b) => BigInt(a === b)],
  ["!=", (a, b) => BigInt(a !== b)],
]);

class Parser extends Cursor {
  readonly names = new Set<string>();
  private depth = 0;

  condition(): Term {
    const parts = [this.comparison()];
    while (this.acceptWord("and")) parts.push(this.comparison());
    return (sizes) => BigInt(parts.every((part) => part(sizes) !== 0n));
  }

  sum(): Term {
    return this.chain(sums, () => this.chain(products, () => this.signed()));
  }

  private acceptWord(word: string): boolean {
    const found = this.peek().kind === "name" && this.peek().text === word;
    if (found) this.take();
    return found;
  }

  private operator(operators: Operators) {
    return this.peek().kind === "sign" ? operators.get(this.peek().text) : undefined;
  }

  private comparison(): Term {
    if (this.acceptWord("true") || this.acceptWord("True")) return () => 1n;
    const left = this.sum();
    const compare = this.operator(comparisons) ?? this.fail("a comparison");
    this.take();
    const right = this.sum();
    return (sizes) => compare(left(sizes), right(sizes));
  }

  /** A loop and not a tree, since a polynomial can have more terms than the stack has room for. */
  private chain(operators: Operators, operand: () => Term): Term {
    const first = operand();
    const rest: [(a: bigint, b: bigint) => bigint, Term][] = [];
    for (let apply = this.operator(operators); apply; apply = this.operator(operators)) {
      this.take();
      rest.push([apply, operand()]);
    }
    if (rest.length === 0) return first;
    return (sizes) => rest.reduce((total, [apply, term]) => apply(total, term(sizes)), first(sizes));
  }

  private signed(): Term {
    if (++this.depth > deepestNesting) throw new InputError(`a size may nest ${deepestNesting} deep`);
    const term = this.accept("-") ? this.negated() : this.raised();
    this.depth--;
    return term;
  }

  private negated(): Term {
    const operand = this.signed();
    return (sizes) => -operand(sizes);
  }

  private raised(): Term {
    const base = this.atom();
    if (!this.accept("**")) return base;
    const exponent = this.signed();
    return (sizes) => power(base(sizes), exponent(sizes));
  }

  private atom(): Term {
    const token = this.peek();
    if (this.accept("(")) {
      const inner = this.sum();
      this.expect(")");
      return inner;
    }
    if (token.kind === "number" && /^\d+$/.test(token.text)) {
      const number = BigInt(this.take().text);
      return () => number;
    }
    if (!isName(token)) this.fail("a size");
    if (isSign(this.peek(1), "(")) return this.extreme();
    this.names.add(this.take().text);
    return (sizes) => {
      const size = sizes.get(token.text);
      if (size === undefined) throw new RangeError("a size is missing");
      return size;
    };
  }

  private extreme(): Term {
    const isMin = this.acceptWord("min");
    if (!isMin && !this.acceptWord("max")) this.fail("'min' or 'max'");
    this.expect("(");
    const operands = [this.sum()];
    while (this.accept(",")) operands.push(this.sum());
    this.expect(")");
    return (sizes) => operands.map((operand) => operand(sizes)).reduce((a, b) => (a < b === isMin ? a : b));
  }
}

function parse(text: string, start: (parser: Parser) => Term): Expression {
  const parser = new Parser(text);
  const term = start(parser);
  parser.expectEnd();
  const value = (sizes: Sizes) => {
    try {
      return term(sizes);
    } catch (error) {
      if (error instanceof RangeError) return null;
      throw error;
    }
  };
  return { names: [...parser.names], value };
}

/** Integers, names, `+ - * // % **`, `min`, `max` and parentheses. Throws `InputError`. */
export const parseSize = (text: string): Expression => parse(text, (parser) => parser.sum());
/** `true`, or comparisons of sizes joined by `and`. Throws `InputError`. */
export const parseCondition = (text: string): Expression => parse(text, (parser) => parser.condition());
