// What the browser may refuse, above all in a sandboxed frame. The pages work without any of it.
import { h } from "./dom";

function attempt<T>(action: () => T): T | null {
  try {
    return action();
  } catch {
    return null;
  }
}

export const recall = (key: string): string | null => attempt(() => localStorage.getItem(`tautomer.${key}`));

export function remember(key: string, value: string): void {
  attempt(() => localStorage.setItem(`tautomer.${key}`, value));
}

export const readAddress = (): URLSearchParams => new URLSearchParams(location.hash.slice(1));

export function addressWith(parameters: URLSearchParams): string {
  const fragment = parameters.toString();
  return location.href.replace(/#.*/, "") + (fragment ? `#${fragment}` : "");
}

/** Whether an address is a step that Back undoes. */
export type Entry = "push" | "replace";

export function writeAddress(parameters: URLSearchParams, entry: Entry): void {
  const address = addressWith(parameters);
  if (address !== location.href) attempt(() => history[`${entry}State`](null, "", address));
}

/** False in a notebook's frame, where the page has no address that could be passed on. */
export const hasAddress = location.protocol !== "about:";

function copyBySelecting(text: string): boolean {
  const focused = document.activeElement;
  const area = document.body.appendChild(h("textarea", "unseen", text));
  area.select();
  // eslint-disable-next-line @typescript-eslint/no-deprecated -- The only way where the clipboard API is withheld.
  const copied = attempt(() => document.execCommand("copy")) ?? false;
  area.remove();
  if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
  return copied;
}

export async function copyText(text: string): Promise<boolean> {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    return copyBySelecting(text);
  }
}
