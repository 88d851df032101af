export type Child = Node | string | null | undefined | false;
type Attributes = Record<string, string | number | boolean | undefined | ((event: Event) => void)>;

const present = (children: Child[]) => children.filter((child): child is Node | string => Boolean(child));

/** An element. Strings among the children become text, and a function listens to the event that its key names. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes | string = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [key, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (typeof value === "function") element.addEventListener(key, value);
    else if (value !== undefined) element.setAttribute(key, String(value));
  }
  element.append(...present(children));
  return element;
}

/** Replaces the children. If that removes the focused control, its successor of the same `data-key` takes the focus. */
export function fill(parent: Element, ...children: Child[]): void {
  const key = parent.contains(document.activeElement) ? document.activeElement?.getAttribute("data-key") : null;
  parent.replaceChildren(...present(children));
  if (key) parent.querySelector<HTMLElement>(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

const icons = {
  logo: "M3 9.5h18l-5-5M21 14.5H3l5 5",
  forward: "M4 12h16m-6-6 6 6-6 6",
  search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13zM20 20l-4.8-4.8",
  link: "M10 14a4 4 0 0 0 6 0l3-3a4 4 0 0 0-6-6l-1 1m2 4a4 4 0 0 0-6 0l-3 3a4 4 0 0 0 6 6l1-1",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  open: "M3 6h6l2 2.5h10V19H3z",
  theme: "M12 3.5a6 6 0 0 0 8.5 8.5A8.5 8.5 0 1 1 12 3.5z",
  previous: "m14 6-6 6 6 6",
  next: "m10 6 6 6-6 6",
  plus: "M12 6v12M6 12h12",
  minus: "M6 12h12",
  fit: "M4 9V4h5m6 0h5v5m0 6v5h-5m-6 0H4v-5",
  check: "m5 12.5 4.5 4.5L19 7.5",
  close: "m6 6 12 12M18 6 6 18",
};
export type Icon = keyof typeof icons;

export function icon(name: Icon): SVGElement {
  const create = (tag: "svg" | "path") => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const svg = create("svg");
  svg.setAttribute("class", "icon");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(create("path")).setAttribute("d", icons[name]);
  return svg;
}

/** A button that shows only an icon. A disabled one keeps the focus, so that paging to the end loses no one's place. */
export function iconButton(name: Icon, label: string, click: () => void, enabled = true): HTMLButtonElement {
  const attributes = { class: "quiet square", title: label, "aria-label": label, "data-key": label };
  return h("button", { ...attributes, "aria-disabled": !enabled, click: enabled ? click : undefined }, icon(name));
}
