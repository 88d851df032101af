import { type Child, h, iconButton } from "./dom";
import { exact } from "./numbers";

/** A horizontal bar, filled to `fraction`. */
export function meter(fraction: number, tone: string): HTMLElement {
  const filled = h("span", tone);
  filled.style.width = fraction > 0 ? `max(3px, ${100 * Math.min(1, fraction)}%)` : "0";
  return h("span", "meter", filled);
}

export function toggle(key: string, pressed: boolean, click: () => void, ...content: Child[]): HTMLButtonElement {
  return h("button", { "aria-pressed": pressed, "data-key": key, click }, ...content);
}

/** Pages count from 0. */
export function pager(what: string, page: number, size: number, total: number, go: (page: number) => void) {
  const last = Math.max(0, Math.ceil(total / size) - 1);
  const range = `${exact(Math.min(total, page * size + 1))}–${exact(Math.min(total, (page + 1) * size))}`;
  const field = h("input", { inputmode: "numeric", value: page + 1, "aria-label": "Page", "data-key": "page" });
  field.style.width = `${String(last + 1).length + 2.5}ch`;
  field.addEventListener("change", () => {
    const wanted = Math.max(0, Math.min(last, (parseInt(field.value, 10) || page + 1) - 1));
    // Later, since the change may come from a blur that removing the field would repeat.
    setTimeout(() => go(wanted));
  });
  return h(
    "nav",
    { class: "pager", "aria-label": `Pages of ${what}` },
    h("span", "range", `${range} of ${exact(total)}`),
    iconButton("previous", "Previous page", () => go(page - 1), page > 0),
    field,
    h("span", "muted", `/ ${exact(last + 1)}`),
    iconButton("next", "Next page", () => go(page + 1), page < last),
  );
}

export interface SizeField {
  name: string;
  value: bigint;
  /** The least value that may be typed. */
  low: bigint;
  note?: string;
}

/** A field for one named size. It reports each valid value, and null for any other text. */
export function sizeField({ name, value, low, note }: SizeField, changed: (value: bigint | null) => void): HTMLElement {
  const field = h("input", { inputmode: "numeric", autocomplete: "off", value: String(value), "aria-label": name });
  const typed = () => {
    const text = field.value.replace(/[\s,_]/g, "");
    return /^\d{1,30}$/.test(text) && BigInt(text) >= low ? BigInt(text) : null;
  };
  const fit = () => field.style.setProperty("--digits", String(field.value.length));
  fit();
  const report = () => {
    fit();
    field.setAttribute("aria-invalid", String(typed() === null));
    changed(typed());
  };
  field.addEventListener("input", report);
  field.addEventListener("keydown", (event) => {
    if (event.key !== "ArrowUp" && event.key !== "ArrowDown") return;
    event.preventDefault();
    const size = typed() ?? value;
    const next = event.key === "ArrowUp" ? (size === 0n ? 1n : size * 2n) : size / 2n;
    field.value = String(next < low ? low : next);
    report();
  });
  const box = h("span", { class: "size-box", title: "↑ doubles it, and ↓ halves it" }, h("code", {}, name), field);
  return h("label", "size", box, note && h("span", "muted", note));
}
