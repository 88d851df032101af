import { type Expression, parseCondition, parseSize } from "../notation/expression";
import type { Operators } from "../notation/operators";
import { conditionOnSizes, parseShapes, parseTerm, type Shapes, type Term } from "../notation/term";
import { at, InputError } from "../notation/tokens";

export const directions = ["forward", "conditional", "both"] as const;
export const proofs = ["all-sizes", "bounded", "tested"] as const;
export type Direction = (typeof directions)[number] | "unstated";
export type Proof = (typeof proofs)[number] | "unstated";

/** What page.cpp worked out about a rule: its operators, and for each side the shapes of its calls. */
export interface Known {
  operators: string[];
  shapes: [(string | null)[], (string | null)[]];
}

/** A rule that is a program, and so has no two sides. */
export interface ComputedRule {
  name: string;
  summary: string;
}

export interface RuleSet {
  title: string;
  rules: Rule[];
  computed: ComputedRule[];
}

export interface Formula {
  text: string;
  parsed: () => Expression;
}

export interface Side {
  text: string;
  term: () => Term;
  flops: Formula | null;
}

export interface Rule {
  name: string;
  shapesText: string;
  shapes: () => Shapes;
  lhs: Side;
  rhs: Side;
  when: Formula | null;
  cheaperWhen: Formula | null;
  direction: Direction;
  proof: Proof;
  /** One entry for each operation on either side. */
  operators: string[];
  /** As a JSON rule file has it. */
  source: Members;
}

type Members = Record<string, unknown>;

export const version = 2;
const memberNames = "name shapes lhs rhs when lhs_flops rhs_flops direction cheaper_when proof".split(" ");

const isObject = (json: unknown): json is Members => typeof json === "object" && json !== null && !Array.isArray(json);

function optionalText(source: Members, key: string): string | null {
  const member = source[key] ?? null;
  if (Number.isInteger(member) && key.endsWith("_flops")) return JSON.stringify(member);
  if (member !== null && typeof member !== "string") throw new InputError(`'${key}' must be a string`);
  return member;
}

function requiredText(source: Members, key: string): string {
  const text = optionalText(source, key);
  if (text === null || (text === "" && key !== "shapes")) throw new InputError(`'${key}' is missing`);
  return text;
}

function choice<T extends string>(source: Members, key: string, choices: readonly T[]): T | "unstated" {
  const text = optionalText(source, key);
  const found = text === null ? "unstated" : choices.find((known) => known === text);
  if (!found) throw new InputError(`'${key}' must be one of ${choices.join(", ")}`);
  return found;
}

/**
 * Throws `InputError`. A rule that is `known` has been checked already, so its notation is parsed only when it is
 * shown. That is what lets thousands of rules open at once.
 */
export function readRule(source: unknown, table: Operators, known?: Known): Rule {
  if (!isObject(source)) throw new InputError("expected an object");
  const unknown = Object.keys(source).find((key) => !memberNames.includes(key));
  if (unknown !== undefined) throw new InputError(`unknown member '${unknown}'`);
  const parsing = <T>(key: string, parse: () => T): (() => T) => {
    let parsed = known ? undefined : at(key, parse);
    return () => (parsed ??= parse());
  };
  const formula = (key: string, parse: (text: string) => Expression): Formula | null => {
    const text = optionalText(source, key);
    return text === null ? null : { text, parsed: parsing(key, () => parse(text)) };
  };
  const name = requiredText(source, "name");
  const shapesText = requiredText(source, "shapes");
  const shapes = parsing("shapes", () => parseShapes(shapesText));
  const side = (key: string, flopsKey: string, callShapes?: (string | null)[]): Side => {
    const text = requiredText(source, key);
    const term = parsing(key, () =>
      parseTerm(text, { shapes: shapes(), declarations: shapesText, operators: known ? null : table, callShapes }),
    );
    return { text, term, flops: formula(flopsKey, parseSize) };
  };
  const [lhs, rhs] = [side("lhs", "lhs_flops", known?.shapes[0]), side("rhs", "rhs_flops", known?.shapes[1])];
  const direction = choice(source, "direction", directions);
  const cheaperWhen = formula("cheaper_when", parseCondition);
  if (direction === "conditional" && !cheaperWhen) throw new InputError("a conditional rule needs 'cheaper_when'");
  const when = formula("when", (text) => parseCondition(conditionOnSizes(text, shapes())));
  const proof = choice(source, "proof", proofs);
  const operators = known?.operators ?? [...lhs.term().values, ...rhs.term().values].flatMap(({ op }) => op ?? []);
  return { name, shapesText, shapes, lhs, rhs, when, cheaperWhen, direction, proof, operators, source };
}

export function checkVersion(found: unknown): void {
  if (found === 1 || found === version) return;
  const isNewer = typeof found === "number" && found > version;
  throw new InputError(
    isNewer
      ? `version ${found} of the rule format is newer than this page, which reads up to version ${version}`
      : `expected version 1 or ${version} of the rule format`,
  );
}

function checkDistinctNames(rules: readonly Rule[]): void {
  const names = new Set<string>();
  for (const { name } of rules) {
    if (names.has(name)) throw new InputError(`two rules are named '${name}'`);
    names.add(name);
  }
}

/** Reads a parsed JSON rule file. Throws `InputError`. */
export function readRuleSet(json: unknown, table: Operators, known: readonly Known[] = []): Rule[] {
  if (isObject(json) && json.format === "tautomer-optimize-report") {
    throw new InputError("this is a report, and 'tautomer view' makes a page of it");
  }
  if (!isObject(json) || json.format !== "tautomer-rules") {
    throw new InputError('not a rule set: it lacks "format": "tautomer-rules"');
  }
  checkVersion(json.version);
  if (!Array.isArray(json.rules)) throw new InputError("'rules' must be a list");
  const rules = json.rules.map((source: unknown, index) => {
    const which = isObject(source) && typeof source.name === "string" ? `'${source.name}'` : index + 1;
    return at(`rule ${which}`, () => readRule(source, table, known[index]));
  });
  checkDistinctNames(rules);
  return rules;
}
