const STEPS = new Map([
  ["ArrowDown", 1],
  ["ArrowUp", -1],
]);

function destination(key: string, from: Element): HTMLElement | null | undefined {
  if (key === "/") return from.matches("input, select") ? null : document.querySelector<HTMLElement>("[type=search]");
  const step = STEPS.get(key);
  if (step === undefined || !from.matches("[data-row], [type=search]")) return null;
  const stops = [...document.querySelectorAll<HTMLElement>("[data-row], [type=search]")];
  return stops[stops.findIndex((stop) => stop === from) + step];
}

/** `/` goes to the search field; the arrow keys move from there through the rows of the list. */
export function listenForShortcuts(): void {
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !(event.target instanceof Element)) return;
    const next = destination(event.key, event.target);
    if (!next) return;
    event.preventDefault();
    next.focus();
  });
}
