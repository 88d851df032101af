import { pager } from "../ui/controls";
import { fill, h, icon, iconButton } from "../ui/dom";
import { readAddress, writeAddress } from "../ui/host";
import { counted, exact } from "../ui/numbers";
import { mount, onKeys } from "../ui/shell";
import { ruleCard } from "./card";
import { filterGroups } from "./filters";
import { fileOpener } from "./opening";
import { facetNames, matching, orders, pageSizes, type Query, readQuery, sorted, writeQuery } from "./query";
import type { Rule } from "./rule";

const cardsInABatch = 4;
const noFilters = { text: "", direction: [], proof: [], op: [] };

function menu(label: string, options: [value: string, text: string][]): HTMLSelectElement {
  return h("select", { "aria-label": label }, ...options.map(([value, text]) => h("option", { value }, text)));
}

class Explorer {
  private rules: Rule[] = [];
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
    input: () => this.change({ text: this.search.value }),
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
  private readonly list = h("div", "rules");

  constructor() {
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
      opened: (name, rules) => this.open(name, rules, new URLSearchParams()),
      failed: (message) => this.complain(message),
    });
    mount("Rule explorer", [opener], this.frame());
  }

  open(name: string, rules: Rule[], address: URLSearchParams): void {
    this.rules = rules;
    this.orderings.clear();
    document.title = `${name} · Tautomer rules`;
    const proved = rules.filter(({ proof }) => proof === "all-sizes").length;
    const share = proved === rules.length && proved > 1 ? "each" : exact(proved);
    const facts = counted(rules.length, "rule") + (proved > 0 ? `, ${share} proved for all sizes` : "");
    fill(this.title, h("h1", {}, name), h("p", "muted", facts));
    this.follow(address);
  }

  private frame(): HTMLElement {
    const filters = h("details", "filters", this.filterSummary, this.filters);
    const isWide = matchMedia("(min-width: 961px)");
    filters.open = isWide.matches;
    isWide.addEventListener("change", () => (filters.open = isWide.matches));
    const search = h("label", "search", icon("search"), this.search, h("kbd", { "aria-hidden": true }, "/"));
    const results = h("div", "results", h("div", "list-head", this.count, this.pagers[0]), this.list, this.pagers[1]);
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
    const query = readQuery(address);
    const target = this.rules.find(({ name }) => name === query.rule);
    if (query.rule !== null && !target) this.complain(`No rule here is named '${query.rule}'.`);
    if (target && matching([target], query).length === 0) Object.assign(query, noFilters);
    this.show({ ...query, rule: target?.name ?? null });
    const card = this.list.querySelector<HTMLElement>(".linked");
    card?.focus({ preventScroll: true });
    card?.scrollIntoView();
  }

  private change(part: Partial<Query>): void {
    this.show({ ...this.query, page: 0, rule: null, ...part });
    if (this.count.getBoundingClientRect().top < 0) this.count.scrollIntoView();
  }

  private turnTo(page: number): void {
    if (page < 0 || (page > 0 && page * this.query.size >= this.found.length)) return;
    this.change({ page });
  }

  private show(query: Query): void {
    this.query = query;
    const ordered = this.orderings.get(query.order) ?? sorted(this.rules, query.order);
    this.orderings.set(query.order, ordered);
    this.found = matching(ordered, query);
    const linked = this.found.findIndex(({ name }) => name === query.rule);
    const first = linked >= 0 ? linked : Math.min(query.page * query.size, this.found.length - 1);
    query.page = Math.max(0, Math.floor(first / query.size));
    writeAddress(writeQuery(query));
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
    fill(this.filters, ...filterGroups(this.rules, query, (part) => this.change(part)));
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
      writeAddress(writeQuery(this.query));
      for (const other of this.list.children) other.classList.toggle("linked", other === card);
    });
    card.classList.toggle("linked", rule.name === this.query.rule);
    return card;
  }

  private emptyNote(): HTMLElement {
    return h("p", "card empty", this.rules.length === 0 ? "This set has no rules." : "No rule matches.");
  }
}

export function showExplorer(name: string, rules: Rule[]): void {
  new Explorer().open(name, rules, readAddress());
}
