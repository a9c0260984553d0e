// Line numbers are worked out only once there is a problem, so that a good file is parsed once, without them.
import { EVENT_ID, getScalarValue, parseEvents } from "js-yaml";
import type { Path } from "../../core/json.ts";

export interface TextPosition {
  line: number;
  column: number;
}

interface Place {
  offset: number;
  children?: Map<string | number, Place>;
  /** What `<<` brings in. */
  merged?: Place[];
  /** A scalar with no text. */
  isEmpty?: boolean;
}

function placesIn(text: string): Place {
  const events = parseEvents(text, {});
  const anchors = new Map<string, Place>();
  let next = 1;

  function read(): Place {
    const event = events[next++];
    if (event === undefined || !("anchorStart" in event)) return { offset: 0 };
    const anchor = text.slice(event.anchorStart, event.anchorEnd);
    if (event.type === EVENT_ID.ALIAS) return { ...anchors.get(anchor), offset: event.anchorStart };
    if (event.type === EVENT_ID.SCALAR)
      return { offset: event.valueStart, isEmpty: getScalarValue(text, event) === "" };
    const children = new Map<string | number, Place>();
    const place: Place = { offset: event.start, children };
    for (let key = events[next]; key !== undefined && key.type !== EVENT_ID.POP; key = events[next]) {
      const first = read();
      if (event.type === EVENT_ID.SEQUENCE) {
        children.set(children.size, first);
        continue;
      }
      const name = key.type === EVENT_ID.SCALAR ? getScalarValue(text, key) : "";
      const value = read();
      if (name !== "<<") children.set(name, { ...value, offset: first.offset });
      else place.merged = value.children?.has(0) ? [...value.children.values()] : [value];
    }
    next++;
    if (anchor !== "") anchors.set(anchor, place);
    return place;
  }

  return read();
}

function childOf(place: Place, step: string | number): Place | undefined {
  // A set also visits what is added on the way, and each merged map only once.
  const candidates = new Set([place]);
  for (const { children, merged = [] } of candidates) {
    const child = children?.get(step);
    if (child !== undefined) return child;
    for (const source of merged) candidates.add(source);
  }
  return undefined;
}

/** The member or item with which valid YAML ends, if that has no text. */
export function emptyLastPlace(text: string): Path | undefined {
  const path: Path = [];
  let place = placesIn(text);
  for (let last = lastChildOf(place); last !== undefined; last = lastChildOf(place)) {
    path.push(last[0]);
    place = last[1];
  }
  return place.isEmpty && path.length > 0 ? path : undefined;
}

function lastChildOf({ children = new Map() }: Place): [string | number, Place] | undefined {
  return [...children].at(-1);
}

export function positionAt(text: string, offset: number): TextPosition {
  let line = 1;
  let start = 0;
  for (const match of text.matchAll(/\r\n?|\n/g)) {
    if (match.index >= offset) break;
    line++;
    start = match.index + match[0].length;
  }
  return { line, column: Math.max(1, offset - start + 1) };
}

/** Finds a path in valid YAML or JSON; where the text stops short of it, the nearest place around it. */
export function positionsIn(text: string): (path: Path) => TextPosition {
  const root = placesIn(text);
  return (path) => {
    let place = root;
    for (const step of path) {
      const child = childOf(place, step);
      if (child === undefined) break;
      place = child;
    }
    return positionAt(text, place.offset);
  };
}
