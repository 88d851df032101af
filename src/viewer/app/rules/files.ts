// The two formats of docs/rule-files.md, to and from text.
import { parseShapes } from "../notation/term";
import { at, InputError, isName, isSign, type Token, tokenize } from "../notation/tokens";
import { checkDistinctNames, checkVersion, readRule, readRuleSet, type Rule } from "./rule";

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
  const all = declarations.match(new RegExp(String.raw`(?:${quoted}|[^\]"])+\]`, "g")) ?? [];
  const mentioned = all.filter((one) => wanted.has(namesIn(one)[0] ?? ""));
  const supplies = (one: string) => namesIn(one).filter((name) => wanted.delete(name)).length > 0;
  mentioned.forEach(supplies);
  return all
    .filter((one) => mentioned.includes(one) || supplies(one))
    .map((one) => one.trim())
    .join(" ");
}

function parseRule(name: string, body: string, shapes: string | null): Rule {
  const sides = new RegExp(String.raw`^((?:${quoted}|[^"])*?)<?=>(.*)$`, "s").exec(body);
  if (!sides) throw new InputError("the rule has no '=>' between its sides");
  const [, lhs = "", tail = ""] = sides;
  const tokens = tokenize(tail);
  const [own, when] = [keyword(tokens, "for"), keyword(tokens, "when")];
  const textFrom = (start: number) => {
    const ends = [own, when].flatMap((token) => (token && token.start >= start ? token.start : []));
    return tail.slice(start, Math.min(tail.length, ...ends)).trim();
  };
  const parts = { lhs: lhs.trim(), rhs: textFrom(0), when: when ? textFrom(when.end) : null };
  if (own) return readRule({ name, shapes: textFrom(own.end), ...parts });
  if (shapes === null) throw new InputError("the rule has no shapes: add 'for a=[m,n] ...', or a 'shapes' line above");
  return readRule({ name, shapes: shapesFor(shapes, Object.values(parts).join(" ")), ...parts });
}

function parseText(text: string): Rule[] {
  const plain = text.replace(new RegExp(`(${quoted})|#.*`, "g"), "$1");
  const rules: Rule[] = [];
  let shapes: string | null = null;
  const read = (statement: string) => {
    const [head, name] = ruleHead.exec(statement) ?? [];
    if (head && name) {
      rules.push(
        parseRule(plainName.test(name) ? name : String(parseJson(name)), statement.slice(head.length), shapes),
      );
    } else if (/^shapes\b/.test(statement)) {
      shapes = statement.slice("shapes".length);
      parseShapes(shapes);
    } else if (/^version\b/.test(statement)) {
      checkVersion(Number(statement.slice("version".length)));
    } else if (statement) {
      throw new InputError("expected 'NAME: LHS => RHS' or 'shapes ...'; indent a line to continue a rule");
    }
  };
  let line = 1;
  for (const statement of plain.split(/\n(?=\S)/)) {
    at(`line ${line}`, () => read(statement.replace(/\s*\n\s*/g, " ").trim()));
    line += statement.split("\n").length;
  }
  checkDistinctNames(rules);
  return rules;
}

/** Reads either format. Throws an `InputError` that names the file. */
export function parseRuleFile(fileName: string, text: string): Rule[] {
  return at(fileName, () => {
    if (text.includes("\0")) throw new InputError("not a text file in UTF-8");
    const isJson = /\.json$/i.test(fileName) || /^\s*\{/.test(text);
    return isJson ? readRuleSet(parseJson(text)) : parseText(text.replace(/\r\n?/g, "\n"));
  });
}

/** The rule as a `.tr` file has it. */
export function asText({ name, lhs, rhs, direction, shapesText, when }: Rule): string {
  const arrow = direction === "both" || direction === "conditional" ? "<=>" : "=>";
  const head = `${plainName.test(name) ? name : JSON.stringify(name)}: ${lhs.text} ${arrow} ${rhs.text}`;
  return `${head}\n  for ${shapesText}\n${when ? `  when ${when.text}\n` : ""}`;
}

export const asJson = (rule: Rule): string => JSON.stringify(rule.source, null, 2);
