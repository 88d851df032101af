import type { Value } from "../graph/value";
import { parseSize } from "./expression";
import { checkCall, type Operators, signatureOf } from "./operators";
import { Cursor, from, InputError, isName, isSign, type Token, tokenize } from "./tokens";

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

/** The condition with `true` for each comparison of tensors, and with all else in its place. */
export function conditionOnSizes(text: string, shapes: Shapes): string {
  const ands = tokenize(text).filter((token) => token.kind === "name" && token.text === "and");
  const parts = [0, ...ands.map(({ end }) => end)].map((start, i) => text.slice(start, ands[i]?.start));
  return parts
    .map((part) => (shapes.has(tokenize(part)[0]?.text ?? "") ? " true ".padEnd(part.length) : part))
    .join("and");
}

/** The variables of `declarations` that are no tensors, each as it is written: `p>=0`, `q=perm(B)`. */
export const attributeVariables = (declarations: string): string[] =>
  declarations.match(/(?<![^\s,])[^\s,=[\]]+(?:\s*>=\s*\d+|=perm\([^)]*\))/g) ?? [];

/** `a=[*B,m,k] i=i64[] s=[] p>=0 q=perm(B)`. The result has the tensors alone. Throws `InputError`. */
export function parseShapes(text: string): Shapes {
  const cursor = new Cursor(text);
  const shapes = new Map<string, string>();
  while (cursor.peek().kind !== "end") {
    const isStar = cursor.accept("*");
    if (!isName(cursor.peek())) cursor.fail("a variable");
    const { text: name, start } = cursor.take();
    if (isStar || skipsAttributeVariable(cursor)) {
      cursor.accept(",");
      continue;
    }
    const element = ["i64", "bool"].includes(cursor.peek().text) ? cursor.take().text : "";
    cursor.expect("[");
    const sizes = [];
    while (!cursor.accept("]")) {
      if (sizes.length > 0 && !cursor.accept(",")) cursor.fail("',' or ']'");
      const { start: sizeStart } = cursor.peek();
      const size = cursor.takeItem("a size");
      from(sizeStart, () => parseSize(size.replace(/^\*/, " ")));
      sizes.push(size);
    }
    if (shapes.has(name)) throw new InputError(`'${name}' is declared twice`, start);
    shapes.set(name, `${element}[${sizes.join(", ")}]`);
    cursor.accept(",");
  }
  return shapes;
}

interface OpenCall {
  name: Token;
  operands: number[];
  /** Each as it is written, by its name. */
  attributes: [name: string, text: string][];
}

/** What a term is read against. */
export interface Context {
  shapes: Shapes;
  /** The text of `shapes`. */
  declarations: string;
  /** Null for a term that has been checked already. */
  operators: Operators | null;
  /** In the order in which the calls close. */
  callShapes?: readonly (string | null)[] | undefined;
}

/** Reads the structure of a term. Whether its shapes fit is for the C++ side to know. */
class TermReader extends Cursor {
  readonly values: Value[] = [];
  readonly results: number[] = [];
  private readonly indices = new Map<string, number>();
  private readonly open: OpenCall[] = [];
  private closed = 0;

  constructor(
    text: string,
    private readonly context: Context,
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
        if (this.context.operators) signatureOf(this.context.operators, this.peek());
        this.open.push({ name: this.take(), operands: [], attributes: [] });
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
      call.attributes.push([first.text, this.takeItem("an attribute")]);
      return;
    }
    if (call && call.attributes.length > 0) this.fail("an attribute (operands come first)");
    const type = isName(first) ? this.context.shapes.get(first.text) : undefined;
    if (type !== undefined) {
      this.add({ kind: "input", name: this.take().text, type, op: null, attributes: "", operands: [] });
      return;
    }
    const text = this.takeItem("a term");
    from(first.start, () => this.checkScalar(text));
    this.add({ kind: "constant", name: null, type: "", op: null, attributes: text, operands: [] });
  }

  private checkScalar(text: string): void {
    if (/^-?\s*(inf|nan|[\d.]+(e[-+]?\d+)?)$/i.test(text)) return;
    const { declarations, shapes } = this.context;
    const declared = new Set(tokenize(`${declarations} min max`).flatMap((token) => (isName(token) ? token.text : [])));
    for (const { text: name, start } of tokenize(text).filter(isName)) {
      if (shapes.has(name)) throw new InputError(`'${name}' is a tensor, and operators on tensors are calls`, start);
      if (!declared.has(name)) throw new InputError(`unknown name '${name}'`, start);
    }
    parseSize(text);
  }

  private close({ name, operands, attributes }: OpenCall): void {
    this.open.pop();
    const { operators, callShapes } = this.context;
    if (operators)
      checkCall(
        name,
        signatureOf(operators, name),
        operands.length,
        attributes.map(([key]) => key),
      );
    const type = callShapes?.[this.closed++] ?? "";
    const written = attributes.map(([, text]) => text).join(", ");
    this.add({ kind: "operation", name: null, type, op: name.text, attributes: written, operands });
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

/** A repeated subterm is one value. Throws `InputError`. */
export function parseTerm(text: string, context: Context): Term {
  const reader = new TermReader(text, context);
  reader.read();
  return { values: reader.values, results: reader.results };
}
