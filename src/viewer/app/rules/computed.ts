import { type Child, h } from "../ui/dom";
import { counted } from "../ui/numbers";
import type { ComputedRule } from "./rule";

/** The computed rules that have every word of `search`. The list starts open if there is a search. */
export function computedList(rules: readonly ComputedRule[], search: string): Child {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const found = rules.filter(({ name, summary }) =>
    words.every((word) => `${name} ${summary}`.toLowerCase().includes(word)),
  );
  if (found.length === 0) return null;
  const entries = found.flatMap(({ name, summary }) => [h("dt", {}, h("code", {}, name)), h("dd", {}, summary)]);
  return h(
    "details",
    { class: "card computed", open: words.length > 0 ? "" : undefined },
    h(
      "summary",
      {},
      h("strong", {}, counted(found.length, "computed rule")),
      h("span", "muted", " Programs, with no two sides to draw. Each use is proved or tested on its own."),
    ),
    h("dl", "facts", ...entries),
  );
}
