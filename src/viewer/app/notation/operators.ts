import { counted } from "../ui/numbers";
import { InputError, type Token } from "./tokens";

/** How an operator is called, as page.cpp gives it. */
export interface Signature {
  least: number;
  most: number | null;
  /** Whether each is required. */
  attributes: Record<string, boolean>;
}

export type Operators = ReadonlyMap<string, Signature>;

export function signatureOf(operators: Operators, name: Token): Signature {
  const signature = operators.get(name.text);
  if (!signature) throw new InputError(`unknown operator '${name.text}'`, name.start);
  return signature;
}

/** Throws an `InputError` at the operator's name unless the call suits it. */
export function checkCall(
  name: Token,
  { least, most, attributes }: Signature,
  operands: number,
  given: string[],
): void {
  const fail = (cause: string) => {
    throw new InputError(`${name.text} ${cause}`, name.start);
  };
  const known = Object.keys(attributes);
  for (const [i, attribute] of given.entries()) {
    if (!known.includes(attribute)) fail(`has no attribute '${attribute}'; it has ${known.join(", ") || "none"}`);
    if (given.indexOf(attribute) < i) fail(`is given '${attribute}' twice`);
  }
  if (operands < least || operands > (most ?? operands)) {
    const wanted =
      least === most ? counted(least, "operand") : `${least} ${most === null ? "or more" : `to ${most}`} operands`;
    const cure = operands > least && known[0] ? `; attributes go by name, as in ${known[0]}=` : "";
    fail(`takes ${wanted}, not ${operands}${cure}`);
  }
  const missing = known.find((attribute) => attributes[attribute] && !given.includes(attribute));
  if (missing) fail(`needs the attribute '${missing}'`);
}
