import type { Operators } from "../notation/operators";
import { InputError } from "../notation/tokens";
import { pager } from "../ui/controls";
import { fill, h, icon, iconButton } from "../ui/dom";
import { type Entry, readAddress, writeAddress } from "../ui/host";
import { counted, exact } from "../ui/numbers";
import { mount, onKeys } from "../ui/shell";
import { ruleCard } from "./card";
import { computedList } from "./computed";
import { asJson, parseRuleFile } from "./files";
import { filterGroups } from "./filters";
import { fileOpener } from "./opening";
import { facetNames, matching, orders, pageSizes, type Query, readQuery, sorted, writeQuery } from "./query";
import type { Rule, RuleSet } from "./rule";

const cardsInABatch = 4;
const noFilters = { text: "", direction: [], proof: [], kind: [], op: [] };

function menu(label: string, options: [value: string, text: string][]): HTMLSelectElement {
  return h("select", { "aria-label": label }, ...options.map(([value, text]) => h("option", { value }, text)));
}

class Explorer {
  private set: RuleSet;
  /** The part of the address that names the set: nothing, a file that was opened, or a rule that a link carries. */
  private source = new URLSearchParams();
  private readonly files = new Map<string, RuleSet>();
  /** Whether the newest entry of the history came of typing a search, so that more typing replaces it. */
  private isTyping = false;
  private readonly orderings = new Map<Query["order"], Rule[]>();
  private found: Rule[] = [];
  private query = readQuery(new URLSearchParams());
  private nextFrame = 0;
  private nextBatch = 0;

  private readonly title = h("div", "title");
  private readonly alert = h("div", { role: "alert" });
  private readonly search = h("input", {
    type: "search",
    placeholder: "Search names, terms and shapes",
    "aria-label": "Search",
    spellcheck: false,
    input: () => this.change({ text: this.search.value }, true),
  });
  private readonly order = menu("Sort", Object.entries(orders));
  private readonly size = menu(
    "Rules on a page",
    pageSizes.map((size) => [`${size}`, `${size} a page`]),
  );
  private readonly filterSummary = h("summary");
  private readonly filters = h("div", "facets");
  private readonly count = h("p", { class: "found", role: "status" });
  private readonly pagers = [h("div"), h("div", "last-pager")] as const;
  private readonly computed = h("div");
  private readonly list = h("div", "rules");

  constructor(
    private readonly own: RuleSet,
    private readonly operators: Operators,
  ) {
    this.set = own;
    this.order.addEventListener("change", () => this.change({ order: this.order.value as Query["order"] }));
    this.size.addEventListener("change", () => {
      const size = Number(this.size.value);
      this.change({ size, page: Math.floor((this.query.page * this.query.size) / size) });
    });
    window.addEventListener("hashchange", () => this.follow(readAddress()));
    onKeys({
      "/": () => this.search.select(),
      "[": () => this.turnTo(this.query.page - 1),
      "]": () => this.turnTo(this.query.page + 1),
    });
    const opener = fileOpener({
      operators,
      opened: (title, rules) => {
        this.files.set(title, { title, rules, computed: [] });
        writeAddress(new URLSearchParams({ file: title }), "push");
        this.follow(readAddress());
      },
      failed: (message) => this.complain(message),
    });
    mount("Rule explorer", [opener], this.frame());
    this.follow(readAddress());
  }

  /** The set that an address names. Throws `InputError`. */
  private setAt(address: URLSearchParams): RuleSet {
    const [title, carried] = [address.get("file"), address.get("json")];
    if (title === null) return this.own;
    if (carried !== null)
      return { title: `From ${title}`, rules: parseRuleFile("the link", carried, this.operators), computed: [] };
    const file = this.files.get(title);
    if (!file) throw new InputError(`This address is for the file '${title}'. Open it again to see its rules.`);
    return file;
  }

  private enter(address: URLSearchParams): void {
    try {
      this.set = this.setAt(address);
      this.source = new URLSearchParams([...address].filter(([key]) => key === "file" || key === "json"));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      this.complain(error.message);
      [this.set, this.source] = [this.own, new URLSearchParams()];
      address.delete("rule");
    }
    this.orderings.clear();
    const { title, rules, computed } = this.set;
    document.title = `${title} · Tautomer rules`;
    const proved = rules.filter(({ proof }) => proof === "all-sizes").length;
    const share = proved === rules.length && proved > 1 ? "each" : exact(proved);
    const facts = [
      counted(rules.length, "rule"),
      proved > 0 && `, ${share} proved for all sizes`,
      computed.length > 0 && `, and ${exact(computed.length)} computed`,
    ];
    const unchecked = "The page has checked names and operators. 'tautomer rules check' also checks shapes and proofs.";
    fill(
      this.title,
      h("h1", {}, title),
      h("p", "muted", ...facts),
      this.set !== this.own && h("p", "muted", unchecked),
    );
  }

  private address(): URLSearchParams {
    return new URLSearchParams([...this.source, ...writeQuery(this.query)]);
  }

  private frame(): HTMLElement {
    const filters = h("details", "filters", this.filterSummary, this.filters);
    const isWide = matchMedia("(min-width: 961px)");
    filters.open = isWide.matches;
    isWide.addEventListener("change", () => (filters.open = isWide.matches));
    const search = h("label", "search", icon("search"), this.search, h("kbd", { "aria-hidden": true }, "/"));
    const results = h(
      "div",
      "results",
      h("div", "list-head", this.count, this.pagers[0]),
      this.computed,
      this.list,
      this.pagers[1],
    );
    const toolbar = h("div", "toolbar", search, this.order, this.size);
    return h("main", "wide", this.title, this.alert, h("div", "explorer", toolbar, filters, results));
  }

  private complain(message: string): void {
    const dismiss = iconButton("close", "Dismiss", () => fill(this.alert));
    fill(this.alert, h("div", "notice bad", h("p", {}, message), dismiss));
    this.alert.scrollIntoView({ block: "nearest" });
  }

  private follow(address: URLSearchParams): void {
    fill(this.alert);
    this.enter(address);
    this.isTyping = false;
    const query = readQuery(address);
    const target = this.set.rules.find(({ name }) => name === query.rule);
    if (query.rule !== null && !target) this.complain(`No rule here is named '${query.rule}'.`);
    if (target && matching([target], query).length === 0) Object.assign(query, noFilters);
    this.show({ ...query, rule: target?.name ?? null }, "replace");
    const card = this.list.querySelector<HTMLElement>(".linked");
    card?.focus({ preventScroll: true });
    card?.scrollIntoView();
  }

  private change(part: Partial<Query>, isTyping = false): void {
    this.show({ ...this.query, page: 0, rule: null, ...part }, isTyping && this.isTyping ? "replace" : "push");
    this.isTyping = isTyping;
    if (this.count.getBoundingClientRect().top < 0) this.count.scrollIntoView();
  }

  private turnTo(page: number): void {
    if (page < 0 || (page > 0 && page * this.query.size >= this.found.length)) return;
    this.change({ page });
  }

  private show(query: Query, entry: Entry): void {
    this.query = query;
    const ordered = this.orderings.get(query.order) ?? sorted(this.set.rules, query.order);
    this.orderings.set(query.order, ordered);
    this.found = matching(ordered, query);
    const linked = this.found.findIndex(({ name }) => name === query.rule);
    const first = linked >= 0 ? linked : Math.min(query.page * query.size, this.found.length - 1);
    query.page = Math.max(0, Math.floor(first / query.size));
    writeAddress(this.address(), entry);
    fill(this.computed, query.page === 0 && computedList(this.set.computed, query.text));
    this.showControls();
    const shown = this.found.slice(query.page * query.size, (query.page + 1) * query.size);
    fill(this.list, shown.length === 0 && this.emptyNote());
    cancelAnimationFrame(this.nextFrame);
    clearTimeout(this.nextBatch);
    this.addCards(shown, (Math.max(0, linked) % query.size) + cardsInABatch);
  }

  /** Adds `count` cards now and the rest between frames, so that typing never waits for a whole page of layouts. */
  private addCards(rules: Rule[], count: number): void {
    this.list.append(...rules.slice(0, count).map((rule) => this.card(rule)));
    this.list.setAttribute("aria-busy", String(rules.length > count));
    if (rules.length <= count) return;
    this.nextFrame = requestAnimationFrame(() => {
      this.nextBatch = window.setTimeout(() => this.addCards(rules.slice(count), cardsInABatch));
    });
  }

  private showControls(): void {
    const { query, found } = this;
    if (this.search.value !== query.text) this.search.value = query.text;
    this.order.value = query.order;
    this.size.value = String(query.size);
    const chosen = facetNames.reduce((count, facet) => count + query[facet].length, 0);
    this.filterSummary.textContent = chosen > 0 ? `Filters (${chosen})` : "Filters";
    fill(this.filters, ...filterGroups(this.set.rules, query, (part) => this.change(part)));
    const clear = () => {
      this.change(noFilters);
      this.search.focus();
    };
    const isNarrowed = chosen > 0 || query.text !== "";
    const clearButton = isNarrowed && h("button", { class: "quiet", click: clear }, "Clear");
    fill(this.count, h("strong", {}, counted(found.length, "rule")), clearButton);
    for (const place of this.pagers) {
      fill(
        place,
        found.length > 0 && pager("rules", query.page, query.size, found.length, (page) => this.turnTo(page)),
      );
    }
  }

  private card(rule: Rule): HTMLElement {
    const card = ruleCard(rule, () => {
      this.query.rule = rule.name;
      writeAddress(this.address(), "replace");
      for (const other of this.list.children) other.classList.toggle("linked", other === card);
      // Whoever follows the link may lack a file that was opened here, so the link carries the rule.
      const file = this.source.get("file");
      return new URLSearchParams({ ...(file !== null && { file, json: asJson(rule, 0) }), rule: rule.name });
    });
    card.classList.toggle("linked", rule.name === this.query.rule);
    return card;
  }

  private emptyNote(): HTMLElement {
    return h("p", "card empty", this.set.rules.length === 0 ? "This set has no rules." : "No rule matches.");
  }
}

export function showExplorer(set: RuleSet, operators: Operators): void {
  new Explorer(set, operators);
}
