import type { Operators } from "../notation/operators";
import { InputError } from "../notation/tokens";
import { h, icon } from "../ui/dom";
import { parseRuleFile } from "./files";
import type { Rule } from "./rule";

interface Listener {
  operators: Operators;
  opened(name: string, rules: Rule[]): void;
  failed(message: string): void;
}

async function open(file: File, listener: Listener): Promise<void> {
  try {
    listener.opened(file.name, parseRuleFile(file.name, await file.text(), listener.operators));
  } catch (error) {
    listener.failed(error instanceof InputError ? error.message : `${file.name}: cannot be read (${String(error)})`);
  }
}

/** Opens rule files that are dropped on the page, and returns a button that picks one. */
export function fileOpener(listener: Listener): HTMLElement {
  const carriesFiles = (event: DragEvent) => event.dataTransfer?.types.includes("Files") ?? false;
  document.addEventListener("dragover", (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    document.body.classList.add("dropping");
  });
  document.addEventListener("dragleave", (event) => {
    if (!event.relatedTarget) document.body.classList.remove("dropping");
  });
  document.addEventListener("drop", (event) => {
    document.body.classList.remove("dropping");
    const file = event.dataTransfer?.files[0];
    if (!file) return;
    event.preventDefault();
    void open(file, listener);
  });

  const picker = h("input", { type: "file", accept: ".json,.tr", hidden: "" });
  picker.addEventListener("change", () => {
    const file = picker.files?.[0];
    // Emptied, so that picking the same file again reads it again.
    if (file) void open(file, listener).then(() => (picker.value = ""));
  });
  return h(
    "span",
    {},
    picker,
    h("button", { class: "quiet", click: () => picker.click() }, icon("open"), "Open rules"),
  );
}
