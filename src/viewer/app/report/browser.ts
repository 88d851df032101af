import { pager, toggle } from "../ui/controls";
import { type Child, fill, h } from "../ui/dom";
import type { Report, Rewrite } from "./format";
import { figures, regionCard } from "./region";
import type { Sizing } from "./sizing";

const pageSize = 8;

export interface Row<T> {
  rewrite: T;
  /** Called only for the rows in view. */
  cells(): Child[];
}

/** A paged list of regions, and the chosen one in full below it. */
export class RegionBrowser<T extends Rewrite> {
  readonly list = h("div", "rows");
  readonly pages = h("div");
  readonly detail = h("div");
  private readonly work = h("div", "work");
  private rows: Row<T>[] = [];
  private page = 0;
  private chosen: T | undefined;

  constructor(
    private readonly what: string,
    private readonly report: Report,
    private readonly sizing: Sizing,
    private readonly noteOn?: (rewrite: T) => Child,
  ) {
    this.list.addEventListener("keydown", (event) => {
      if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
      event.preventDefault();
      this.move(event.key === "ArrowDown" ? 1 : -1);
    });
  }

  /** The chosen region stays if it is among them, and else is that of the first row. */
  show(rows: Row<T>[]): void {
    if (rows.length !== this.rows.length) this.page = 0;
    this.rows = rows;
    if (rows.some(({ rewrite }) => rewrite === this.chosen)) this.refresh();
    else this.choose(rows[0]?.rewrite);
  }

  /** On a small screen the card lies out of sight, below the rows. */
  private tap(rewrite: T): void {
    this.choose(rewrite);
    if (this.detail.getBoundingClientRect().top > innerHeight * 0.75 || matchMedia("(max-width: 640px)").matches)
      this.detail.scrollIntoView();
  }

  private move(by: number): void {
    const position = this.rows.findIndex(({ rewrite }) => rewrite === this.chosen) + by;
    const row = this.rows[position];
    if (!row) return;
    this.page = Math.floor(position / pageSize);
    this.choose(row.rewrite);
    this.list.querySelector<HTMLElement>("[aria-pressed=true]")?.focus();
  }

  private choose(rewrite: T | undefined): void {
    this.chosen = rewrite;
    fill(this.detail, rewrite && regionCard(rewrite, this.report, this.work, this.noteOn?.(rewrite)));
    this.refresh();
  }

  private refresh(): void {
    const { rows, page } = this;
    const button = (row: Row<T>, i: number) =>
      toggle(`row ${i}`, row.rewrite === this.chosen, () => this.tap(row.rewrite), ...row.cells());
    fill(this.list, ...rows.slice(page * pageSize, (page + 1) * pageSize).map(button));
    const turn = (to: number) => {
      this.page = to;
      this.refresh();
    };
    fill(this.pages, rows.length > pageSize && pager(this.what, page, pageSize, rows.length, turn));
    if (this.chosen) fill(this.work, ...figures(this.chosen, this.sizing));
  }
}
