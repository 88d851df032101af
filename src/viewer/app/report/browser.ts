import { pager, toggle } from "../ui/controls";
import { type Child, fill, h } from "../ui/dom";
import type { Rewrite } from "./format";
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
    private readonly sizing: Sizing,
    private readonly noteOn?: (rewrite: T) => Child,
  ) {
    this.list.addEventListener("keydown", (event) => {
      if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
      event.preventDefault();
      this.move(event.key === "ArrowDown" ? 1 : -1);
    });
  }

  /** The chosen region stays, and at first is that of the first row. */
  show(rows: Row<T>[]): void {
    this.rows = rows;
    if (this.chosen) this.refresh();
    else this.choose(rows[0]?.rewrite);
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
    fill(this.detail, rewrite && regionCard(rewrite, this.work, this.noteOn?.(rewrite)));
    this.refresh();
  }

  private refresh(): void {
    const { rows, page } = this;
    const button = (row: Row<T>, i: number) =>
      toggle(`row ${i}`, row.rewrite === this.chosen, () => this.choose(row.rewrite), ...row.cells());
    fill(this.list, ...rows.slice(page * pageSize, (page + 1) * pageSize).map(button));
    const turn = (to: number) => {
      this.page = to;
      this.refresh();
    };
    fill(this.pages, rows.length > pageSize && pager(this.what, page, pageSize, rows.length, turn));
    if (this.chosen) fill(this.work, ...figures(this.chosen, this.sizing));
  }
}
