/** A fault in a user's text. The message is fit to show, after the place that `offset` gives within that text. */
export class InputError extends Error {
  constructor(
    message: string,
    readonly offset?: number,
  ) {
    super(message);
  }
}

/** Runs `read`, and puts `place` and the column, if any, before the message of an `InputError`. */
export function at<T>(place: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(
      `${place}: ${error.offset === undefined ? "" : `column ${error.offset + 1}: `}${error.message}`,
    );
  }
}

/** Runs `read` on a part of a text that starts at `start`, and makes the offset of an `InputError` one of the whole. */
export function from<T>(start: number, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof InputError ? new InputError(error.message, start + (error.offset ?? 0)) : error;
  }
}

export interface Token {
  kind: "name" | "quoted" | "number" | "sign" | "end";
  /** Of a quoted token, without its quotes and escapes. */
  text: string;
  start: number;
  end: number;
}

const numberPattern = /(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?/y;
const quotedPattern = /"(?:[^"\\\n]|\\.)*"/y;
const longSignPattern = /\/\/|\*\*|[=!<>]=/y;

const isDigit = (c: string) => c >= "0" && c <= "9";
const isBlank = (c: string) => c === " " || c === "\n" || c === "\t" || c === "\r" || c === "\u00a0";
const isLetter = (c: string) =>
  (c >= "a" && c <= "z") || (c >= "A" && c <= "Z") || c === "_" || (c >= "\u0080" && !isBlank(c));

/** Where a match at `start` ends, or 0. */
function matchEnd(pattern: RegExp, text: string, start: number): number {
  pattern.lastIndex = start;
  return pattern.test(text) ? pattern.lastIndex : 0;
}

function unescape(text: string): string {
  return text.replace(/\\(x[\da-fA-F]{2}|.)/g, (_, code: string) => {
    if (code.length > 1) return String.fromCharCode(parseInt(code.slice(1), 16));
    return code === "n" ? "\n" : code;
  });
}

/** Chooses by the first character: one pattern for all kinds takes most of the time of opening a large set. */
function scan(text: string, start: number): Token {
  const first = text.charAt(start);
  let kind: Token["kind"] = "sign";
  let end = start + 1;
  if (isLetter(first)) {
    kind = "name";
    while (end < text.length && (isLetter(text.charAt(end)) || isDigit(text.charAt(end)))) end++;
  } else if (isDigit(first) || (first === "." && isDigit(text.charAt(end)))) {
    kind = "number";
    end = matchEnd(numberPattern, text, start);
  } else if (first === '"') {
    const closed = matchEnd(quotedPattern, text, start);
    if (closed) return { kind: "quoted", text: unescape(text.slice(start + 1, closed - 1)), start, end: closed };
  } else if (text.charAt(end) === "=" || text.charAt(end) === first) {
    end = matchEnd(longSignPattern, text, start) || end;
  }
  return { kind, text: text.slice(start, end), start, end };
}

/** The tokens of the notation that terms, shapes and sizes share. */
export function tokenize(text: string): Token[] {
  const tokens = [];
  for (let start = 0; start < text.length; start++) {
    if (isBlank(text.charAt(start))) continue;
    const token = scan(text, start);
    tokens.push(token);
    start = token.end - 1;
  }
  return tokens;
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
    throw new InputError(`expected ${expected}, found ${found}`, start);
  }
}
