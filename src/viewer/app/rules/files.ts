// The two formats of docs/rule-files.md, to and from text.
import { parseCondition } from "../notation/expression";
import type { Operators } from "../notation/operators";
import { conditionOnSizes, parseShapes, parseTerm } from "../notation/term";
import { at, from, InputError, isName, isSign, type Token, tokenize } from "../notation/tokens";
import { checkVersion, proofs, readRule, readRuleSet, type Rule, version } from "./rule";

const quoted = /"(?:[^"\\\n]|\\.)*"/.source;
const plainName = /^[\w./-]+$/;
const ruleHead = new RegExp(String.raw`^([\w./-]+|${quoted})\s*:`);

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new InputError(`not valid JSON (${error instanceof Error ? error.message : "unreadable"})`);
  }
}

/** The first `word` outside brackets. */
function keyword(tokens: Token[], word: string): Token | undefined {
  let depth = 0;
  return tokens.find((token) => {
    depth += Number(isSign(token, "(") || isSign(token, "[")) - Number(isSign(token, ")") || isSign(token, "]"));
    return depth === 0 && token.kind === "name" && token.text === word;
  });
}

/** The declarations of a `shapes` line that `uses` needs, for a variable or for a size. */
function shapesFor(declarations: string, uses: string): string {
  const namesIn = (text: string) => tokenize(text).flatMap((token) => (isName(token) ? token.text : []));
  const wanted = new Set(namesIn(uses));
  const declaration = String.raw`\s*\*\s*(?:\w+|${quoted})|(?:${quoted}|[^\]"])+?(?:\]|>=\s*\d+|=\s*perm\([^)]*\))`;
  const all = declarations.match(new RegExp(declaration, "g")) ?? [];
  const mentioned = all.filter((one) => wanted.has(namesIn(one)[0] ?? ""));
  const supplies = (one: string) => namesIn(one).filter((name) => wanted.delete(name)).length > 0;
  mentioned.forEach(supplies);
  return all
    .filter((one) => mentioned.includes(one) || supplies(one))
    .map((one) => one.trim())
    .join(" ");
}

/** A stretch of a statement. */
interface Part {
  start: number;
  text: string;
}

const oneLine = (text: string) => text.replace(/\s*\n\s*/g, " ").trim();

/** The parts of what follows a rule's name at `start`. */
function partsOf(statement: string, start: number): Record<"lhs" | "rhs", Part> & Record<"own" | "when", Part | null> {
  const [upToArrow, lhs] = new RegExp(String.raw`^((?:${quoted}|[^"])*?)<?=>`).exec(statement.slice(start)) ?? [];
  if (upToArrow === undefined || lhs === undefined) throw new InputError("the rule has no '=>' between its sides");
  const tailStart = start + upToArrow.length;
  const tail = statement.slice(tailStart);
  const tokens = tokenize(tail);
  const [own, when] = [keyword(tokens, "for"), keyword(tokens, "when")];
  const partFrom = (offset: number): Part => {
    const ends = [own, when].flatMap((token) => (token && token.start >= offset ? token.start : []));
    return { start: tailStart + offset, text: tail.slice(offset, Math.min(tail.length, ...ends)).trimEnd() };
  };
  return {
    lhs: { start, text: lhs.trimEnd() },
    rhs: partFrom(0),
    own: own ? partFrom(own.end) : null,
    when: when ? partFrom(when.end) : null,
  };
}

/** Each part is checked where it stands first, so that an error has its place in the file. */
function parseRule(name: string, statement: string, start: number, shared: string | null, operators: Operators): Rule {
  const level = new RegExp(String.raw`\sproof\s+(${proofs.join("|")})$`).exec(statement);
  const { lhs, rhs, own, when } = partsOf(statement.slice(0, level?.index), start);
  const declarations = own?.text ?? shared;
  if (declarations === null)
    throw new InputError("the rule has no shapes: add 'for a=[m,n] ...', or a 'shapes' line above");
  const shapes = from(own?.start ?? 0, () => parseShapes(declarations));
  for (const side of [lhs, rhs]) from(side.start, () => parseTerm(side.text, { shapes, declarations, operators }));
  if (when) {
    const { names } = from(when.start, () => parseCondition(conditionOnSizes(when.text, shapes)));
    const unknown = names.find((size) => !tokenize(declarations).some(({ text }) => text === size));
    if (unknown !== undefined)
      throw new InputError(`no shape has a size '${unknown}'`, when.start + when.text.search(/\S/));
  }
  const parts = { lhs: oneLine(lhs.text), rhs: oneLine(rhs.text), when: when && oneLine(when.text) };
  const used = own ? declarations : shapesFor(declarations, Object.values(parts).join(" "));
  return readRule({ name, shapes: oneLine(used), ...parts, ...(level && { proof: level[1] }) }, operators);
}

/** The offset of an `InputError` is one in `text`. */
function parseText(text: string, operators: Operators): Rule[] {
  const plain = text.replace(
    new RegExp(`(${quoted})|#.*`, "g"),
    (all, kept?: string) => kept ?? " ".repeat(all.length),
  );
  const rules = new Map<string, Rule>();
  let shapes: string | null = null;
  const read = (statement: string) => {
    const [head, written] = ruleHead.exec(statement) ?? [];
    if (head && written) {
      const name = plainName.test(written) ? written : String(parseJson(written));
      if (rules.has(name)) throw new InputError(`two rules are named '${name}'`);
      rules.set(name, parseRule(name, statement, head.length, shapes, operators));
    } else if (/^shapes\b/.test(statement)) {
      const declarations = (shapes = statement.slice("shapes".length));
      from("shapes".length, () => parseShapes(declarations));
    } else if (/^version\b/.test(statement)) {
      checkVersion(Number(statement.slice("version".length)));
    } else if (statement) {
      throw new InputError("expected 'NAME: LHS => RHS' or 'shapes ...'; indent a line to continue a rule");
    }
  };
  let start = 0;
  for (const statement of plain.split(/\n(?=\S)/)) {
    from(start + Math.max(0, statement.search(/\S/)), () => read(statement.trim()));
    start += statement.length + 1;
  }
  return [...rules.values()];
}

/** Reads either format. Throws an `InputError` that names the file and the place, as the command does. */
export function parseRuleFile(fileName: string, text: string, operators: Operators): Rule[] {
  if (text.includes("\0")) throw new InputError(`${fileName}: not a text file in UTF-8`);
  if (/\.json$/i.test(fileName) || /^\s*\{/.test(text))
    return at(fileName, () => readRuleSet(parseJson(text), operators));
  const lines = text.replace(/\r\n?/g, "\n");
  try {
    return parseText(lines, operators);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const before = lines.slice(0, error.offset).split("\n");
    throw new InputError(`${fileName}:${before.length}:${(before.at(-1) ?? "").length + 1}: ${error.message}`);
  }
}

/** The rule as a `.tr` file has it. */
export function asText({ name, lhs, rhs, direction, shapesText, when, proof }: Rule): string {
  const arrow = direction === "both" || direction === "conditional" ? "<=>" : "=>";
  const head = `${plainName.test(name) ? name : JSON.stringify(name)}: ${lhs.text} ${arrow} ${rhs.text}`;
  return `${head}\n  for ${shapesText}\n${when ? `  when ${when.text}\n` : ""}${proof === "unstated" ? "" : `  proof ${proof}\n`}`;
}

/** A JSON rule file with this one rule. */
export const asJson = (rule: Rule, indent = 2): string =>
  JSON.stringify({ format: "tautomer-rules", version, rules: [rule.source] }, null, indent);
