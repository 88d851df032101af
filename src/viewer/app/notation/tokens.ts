/** A fault in a user's text. The message is complete, and fit to show. */
export class InputError extends Error {}

/** Runs `read`, and puts `place` before the message of an `InputError`. */
export function at<T>(place: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof InputError ? new InputError(`${place}: ${error.message}`) : error;
  }
}

export interface Token {
  kind: "name" | "quoted" | "number" | "sign" | "end";
  /** Of a quoted token, without its quotes and escapes. */
  text: string;
  start: number;
  end: number;
}

const pattern = new RegExp(
  [
    /([A-Za-z_\u0080-\u009f\u00a1-\uffff][\w\u0080-\u009f\u00a1-\uffff]*)/,
    /"((?:[^"\\\n]|\\.)*)"/,
    /((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)/,
    /\/\/|\*\*|[=!<>]=|\S/,
  ]
    .map((part) => part.source)
    .join("|"),
  "g",
);

function unescape(text: string): string {
  return text.replace(/\\(x[\da-fA-F]{2}|.)/g, (_, code: string) => {
    if (code.length > 1) return String.fromCharCode(parseInt(code.slice(1), 16));
    return code === "n" ? "\n" : code;
  });
}

/** The tokens of the notation that terms, shapes and sizes share. */
export function tokenize(text: string): Token[] {
  return Array.from(text.matchAll(pattern), (match): Token => {
    const [whole, name, quoted, number] = match;
    const [start, end] = [match.index, match.index + whole.length];
    if (quoted !== undefined) return { kind: "quoted", text: unescape(quoted), start, end };
    return { kind: name ? "name" : number ? "number" : "sign", text: whole, start, end };
  });
}

export const isName = (token: Token): boolean => token.kind === "name" || token.kind === "quoted";
export const isSign = (token: Token, sign: string): boolean => token.kind === "sign" && token.text === sign;

export class Cursor {
  private readonly tokens: Token[];
  private position = 0;

  constructor(readonly text: string) {
    this.tokens = tokenize(text);
  }

  peek(ahead = 0): Token {
    const { length } = this.text;
    return this.tokens[this.position + ahead] ?? { kind: "end", text: "", start: length, end: length };
  }

  take(): Token {
    const token = this.peek();
    this.position++;
    return token;
  }

  accept(sign: string): boolean {
    const found = isSign(this.peek(), sign);
    if (found) this.position++;
    return found;
  }

  expect(sign: string): void {
    if (!this.accept(sign)) this.fail(`'${sign}'`);
  }

  expectEnd(): void {
    if (this.peek().kind !== "end") this.fail("the end");
  }

  /** Takes the text up to the next comma or closing bracket that is not within brackets of its own. */
  takeItem(what: string): string {
    const { start } = this.peek();
    let end = start;
    for (let depth = 0; this.peek().kind !== "end"; end = this.take().end) {
      const token = this.peek();
      const closes = isSign(token, ")") || isSign(token, "]");
      if (depth === 0 && (closes || isSign(token, ","))) break;
      depth += Number(isSign(token, "(") || isSign(token, "[")) - Number(closes);
    }
    if (end === start) this.fail(what);
    return this.text.slice(start, end);
  }

  fail(expected: string): never {
    const { kind, text, start } = this.peek();
    const found = kind === "end" ? "the end" : `'${text}'`;
    throw new InputError(`column ${start + 1}: expected ${expected}, found ${found}`);
  }
}
