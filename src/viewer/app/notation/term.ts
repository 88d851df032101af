import type { Value } from "../graph/value";
import { Cursor, InputError, isName, isSign, tokenize } from "./tokens";

/** The shape of each variable as text, in the order declared. */
export type Shapes = ReadonlyMap<string, string>;

/** After a name: takes `>=0` or `=perm(B)` and says so, or else takes `=`. */
function skipsAttributeVariable(cursor: Cursor): boolean {
  if (cursor.accept(">=")) {
    if (cursor.peek().kind !== "number") cursor.fail("0 or 1");
    cursor.take();
    return true;
  }
  cursor.expect("=");
  if (cursor.peek().text !== "perm") return false;
  cursor.take();
  cursor.expect("(");
  cursor.takeItem("a starred name");
  cursor.expect(")");
  return true;
}

/** The comparisons of a condition that are of sizes, not of tensors. */
export function conditionOnSizes(text: string, shapes: Shapes): string {
  const ands = tokenize(text).filter((token) => token.kind === "name" && token.text === "and");
  const parts = [0, ...ands.map(({ end }) => end)].map((start, i) => text.slice(start, ands[i]?.start));
  const onSizes = parts.filter((part) => !shapes.has(tokenize(part)[0]?.text ?? ""));
  return onSizes.length > 0 ? onSizes.join("and") : "true";
}

/** `a=[*B,m,k] i=i64[] s=[] p>=0 q=perm(B)`. The result has the tensors alone. Throws `InputError`. */
export function parseShapes(text: string): Shapes {
  const cursor = new Cursor(text);
  const shapes = new Map<string, string>();
  while (cursor.peek().kind !== "end") {
    const isStar = cursor.accept("*");
    if (!isName(cursor.peek())) cursor.fail("a variable");
    const name = cursor.take().text;
    if (isStar || skipsAttributeVariable(cursor)) {
      cursor.accept(",");
      continue;
    }
    const element = ["i64", "bool"].includes(cursor.peek().text) ? cursor.take().text : "";
    cursor.expect("[");
    const sizes = [];
    while (!cursor.accept("]")) {
      if (sizes.length > 0 && !cursor.accept(",")) cursor.fail("',' or ']'");
      sizes.push(cursor.takeItem("a size"));
    }
    if (shapes.has(name)) throw new InputError(`'${name}' is declared twice`);
    shapes.set(name, `${element}[${sizes.join(", ")}]`);
    cursor.accept(",");
  }
  return shapes;
}

interface OpenCall {
  op: string;
  operands: number[];
  attributes: string[];
}

/** Reads the structure of a term. What its operators mean is for the C++ side to know. */
class TermReader extends Cursor {
  readonly values: Value[] = [];
  readonly results: number[] = [];
  private readonly indices = new Map<string, number>();
  private readonly open: OpenCall[] = [];
  private closed = 0;

  constructor(
    text: string,
    private readonly shapes: Shapes,
    private readonly declarations: string,
    private readonly callShapes: readonly (string | null)[],
  ) {
    super(text);
  }

  read(): void {
    do this.output();
    while (this.accept(","));
    this.expectEnd();
  }

  /** Without recursion, since terms can nest 10,000 deep. */
  private output(): void {
    do {
      if (this.peek().kind === "name" && isSign(this.peek(1), "(")) {
        this.open.push({ op: this.take().text, operands: [], attributes: [] });
        this.take();
        if (!isSign(this.peek(), ")")) continue;
      } else {
        this.argument();
      }
      for (let call = this.open.at(-1); call && !this.accept(","); call = this.open.at(-1)) {
        if (!this.accept(")")) this.fail("',' or ')'");
        this.close(call);
      }
    } while (this.open.length > 0);
  }

  private argument(): void {
    const first = this.peek();
    const call = this.open.at(-1);
    if (call && isName(first) && isSign(this.peek(1), "=")) {
      call.attributes.push(this.takeItem("an attribute"));
      return;
    }
    const text = this.takeItem("a term");
    const type = isName(first) && text.length === first.end - first.start ? this.shapes.get(first.text) : undefined;
    if (type !== undefined) {
      this.add({ kind: "input", name: first.text, type, op: null, attributes: "", operands: [] });
      return;
    }
    this.checkScalar(text);
    this.add({ kind: "constant", name: null, type: "", op: null, attributes: text, operands: [] });
  }

  private checkScalar(text: string): void {
    const sizes = tokenize(`${this.declarations} min max inf nan`).filter(
      (token) => isName(token) && !this.shapes.has(token.text),
    );
    const unknown = tokenize(text).find((token) => isName(token) && !sizes.some((size) => size.text === token.text));
    if (unknown) throw new InputError(`'${unknown.text}' is no size of the shapes, and no variable on its own`);
  }

  private close({ op, operands, attributes }: OpenCall): void {
    this.open.pop();
    const type = this.callShapes[this.closed++] ?? "";
    this.add({ kind: "operation", name: null, type, op, attributes: attributes.join(", "), operands });
  }

  private add(value: Value): void {
    const key = `${value.kind} ${value.operands.join()} ${value.op ?? value.name ?? ""} ${value.attributes}`;
    const index = this.indices.get(key) ?? this.values.push(value) - 1;
    this.indices.set(key, index);
    (this.open.at(-1)?.operands ?? this.results).push(index);
  }
}

export interface Term {
  values: Value[];
  /** The position of each output. */
  results: number[];
}

/**
 * A repeated subterm is one value. `shapes` are those of `declarations`, and `callShapes` follows the order in which the
 * calls close. Throws `InputError`.
 */
export function parseTerm(
  text: string,
  shapes: Shapes,
  declarations: string,
  callShapes: readonly (string | null)[] = [],
): Term {
  const reader = new TermReader(text, shapes, declarations, callShapes);
  reader.read();
  return { values: reader.values, results: reader.results };
}
