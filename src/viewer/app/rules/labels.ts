import type { Direction, Proof } from "./rule";

interface Label {
  text: string;
  meaning: string;
}

export const directionLabels: Record<Direction, Label> = {
  forward: { text: "Forward", meaning: "The second side is the cheaper once all sizes are 2 or more" },
  conditional: { text: "Conditional", meaning: "Which side is cheaper depends on the sizes" },
  both: { text: "Both ways", meaning: "The two sides cost the same" },
  unstated: { text: "No direction", meaning: "The file states no direction" },
};

export const proofLabels: Record<Proof, Label> = {
  "all-sizes": { text: "Proved for all sizes", meaning: "The file states that the rule is proved at every size" },
  bounded: { text: "Proved at some sizes", meaning: "The file states that a solver proved the rule at small sizes" },
  tested: { text: "Tested only", meaning: "The file states that the rule held on sample inputs" },
  unstated: { text: "No proof stated", meaning: "'tautomer rules check' can decide it" },
};
