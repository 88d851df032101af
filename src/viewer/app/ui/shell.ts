import { type Child, h, icon, iconButton } from "./dom";
import { copyText, recall, remember } from "./host";

const toastMilliseconds = 2200;
const toast = h("div", { class: "toast", role: "status" });
let toastTimer = 0;

function toggleTheme(): void {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  remember("theme", dataset.theme);
}

/** Puts `content` on the page, under the bar that both pages share. */
export function mount(pageName: string, actions: Child[], content: HTMLElement): void {
  const theme = recall("theme");
  if (theme === "light" || theme === "dark") document.documentElement.dataset.theme = theme;
  const brand = h("span", "brand", icon("logo"), "Tautomer");
  const themeButton = iconButton("theme", "Switch between light and dark", toggleTheme);
  const bar = h("div", "wide", brand, h("span", "page-name", pageName), ...actions, themeButton);
  document.body.append(h("header", "bar", bar), content, toast);
}

/** Copies `text`, and says whether that worked. */
export function copy(text: string, what: string): void {
  void copyText(text).then((copied) => {
    toast.textContent = copied ? `Copied ${what}` : "This browser does not allow copying here";
    clearTimeout(toastTimer);
    toastTimer = window.setTimeout(() => (toast.textContent = ""), toastMilliseconds);
  });
}

/** Runs the action of a key that is pressed without a modifier, and outside any field. */
export function onKeys(actions: Record<string, () => void>): void {
  const byKey = new Map(Object.entries(actions));
  document.addEventListener("keydown", (event) => {
    const action = byKey.get(event.key);
    const inField = event.target instanceof Element && event.target.matches("input, select, textarea");
    // AltGr, which some layouts need for brackets, arrives as Ctrl and Alt together.
    if (!action || inField || event.metaKey || event.ctrlKey !== event.altKey) return;
    event.preventDefault();
    action();
  });
}
