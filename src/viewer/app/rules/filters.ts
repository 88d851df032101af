import { toggle } from "../ui/controls";
import { h } from "../ui/dom";
import { exact } from "../ui/numbers";
import { kindLabels } from "./kinds";
import { directionLabels, proofLabels } from "./labels";
import { type Facet, facetNames, facets, matching, type Query } from "./query";
import type { Rule } from "./rule";

const titles: Record<Facet, string> = { direction: "Direction", proof: "Proof", kind: "Kind", op: "Operators" };

function tally(rules: readonly Rule[], facet: Facet): Map<string, number> {
  const counts = new Map<string, number>();
  for (const rule of rules) {
    facets[facet](rule).forEach((choice, i, choices) => {
      if (choices.indexOf(choice) === i) counts.set(choice, (counts.get(choice) ?? 0) + 1);
    });
  }
  return counts;
}

/** The choices that occur or are chosen, each with its label. */
function choicesOf(rules: readonly Rule[], facet: Facet, chosen: string[]): [string, string][] {
  const occurring = new Set([...tally(rules, facet).keys(), ...chosen]);
  if (facet === "op") return [...occurring].sort().map((op) => [op, op]);
  const labels = Object.entries<{ text: string }>(
    { direction: directionLabels, proof: proofLabels, kind: kindLabels }[facet],
  );
  return labels.filter(([choice]) => occurring.has(choice)).map(([choice, { text }]) => [choice, text]);
}

/** A group of switches for each facet. Each counts the rules that it would find. */
export function filterGroups(rules: readonly Rule[], query: Query, change: (part: Partial<Query>) => void) {
  return facetNames.map((facet) => {
    const chosen = query[facet];
    const counts = tally(matching(rules, facet === "op" ? query : { ...query, [facet]: [] }), facet);
    const switches = choicesOf(rules, facet, chosen).map(([choice, label]) => {
      const isOn = chosen.includes(choice);
      const flip = () => change({ [facet]: isOn ? chosen.filter((other) => other !== choice) : [...chosen, choice] });
      const count = counts.get(choice) ?? 0;
      const button = toggle(`${facet} ${choice}`, isOn, flip, h("span", {}, label), h("span", "count", exact(count)));
      button.classList.toggle("none", count === 0);
      return button;
    });
    return (
      switches.length > 0 &&
      h("fieldset", `facet ${facet}`, h("legend", "eyebrow", titles[facet]), h("div", {}, ...switches))
    );
  });
}
