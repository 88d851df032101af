import type { Value } from "../graph/value";
import { Cursor, InputError, isName, isSign, tokenize } from "./tokens";

/** The shape of each variable as text, in the order declared. */
export type Shapes = ReadonlyMap<string, string>;

/** `a=[*B,m,k] b=[k,n+p] s=[]`. Throws `InputError`. */
export function parseShapes(text: string): Shapes {
  const cursor = new Cursor(text);
  const shapes = new Map<string, string>();
  while (cursor.peek().kind !== "end") {
    if (!isName(cursor.peek())) cursor.fail("a variable");
    const name = cursor.take().text;
    cursor.expect("=");
    cursor.expect("[");
    const sizes = [];
    while (!cursor.accept("]")) {
      if (sizes.length > 0 && !cursor.accept(",")) cursor.fail("',' or ']'");
      sizes.push(cursor.takeItem("a size"));
    }
    if (shapes.has(name)) throw new InputError(`'${name}' is declared twice`);
    shapes.set(name, `[${sizes.join(", ")}]`);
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
  private readonly indices = new Map<string, number>();
  private readonly open: OpenCall[] = [];
  private closed = 0;

  constructor(
    text: string,
    private readonly shapes: Shapes,
    private readonly callShapes: readonly (string | null)[],
  ) {
    super(text);
  }

  /** Without recursion, since terms can nest 10,000 deep. */
  read(): void {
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
    this.expectEnd();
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
    const sizes = tokenize([...this.shapes.values(), "min max inf nan"].join(" ")).filter(isName);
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
    this.open.at(-1)?.operands.push(index);
  }
}

/**
 * The values of a term, the last being its result. A repeated subterm is one value. `callShapes` follows the order in
 * which the calls close. Throws `InputError`.
 */
export function parseTerm(text: string, shapes: Shapes, callShapes: readonly (string | null)[] = []): Value[] {
  const reader = new TermReader(text, shapes, callShapes);
  reader.read();
  return reader.values;
}
