// Searching, filtering and paging. Only one page is ever in the document, however long the list.
import type { ComponentChildren, VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { formatCount, sum } from "../model/format.ts";
import { param, setParam } from "../navigation.ts";
import { Icon } from "./icon.tsx";
import { Empty } from "./page.tsx";
import type { Share } from "./status.tsx";

export function Search({ label }: { label: string }): VNode {
  return (
    <label class="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        aria-keyshortcuts="/"
        placeholder={label}
        spellcheck={false}
        value={param("q")}
        onInput={(event) => setParam("q", event.currentTarget.value)}
      />
      <kbd aria-hidden="true">/</kbd>
    </label>
  );
}

/** Buttons that keep one value of the filter `name`, or all. */
export function Chips({ name, shares }: { name: string; shares: Share[] }): VNode {
  const chosen = param(name);
  const all: Share = { value: "", label: "All", tone: "plain", count: sum(shares.map(({ count }) => count)) };
  return (
    <div class="chips" role="group" aria-label={`Filter by ${name}`}>
      {[all, ...shares.filter(({ value, count }) => count > 0 || value === chosen)].map(({ value, label, count }) => (
        <button key={value} type="button" aria-pressed={value === chosen} onClick={() => setParam(name, value)}>
          {label} <span class="muted">{formatCount(count)}</span>
        </button>
      ))}
    </div>
  );
}

interface PagedProps<T> {
  items: T[];
  size?: number;
  children: (page: T[]) => ComponentChildren;
}

/** The main list of a view. Its page number is part of the address. */
export function Paged<T>({ items, size = 100, children }: PagedProps<T>): VNode {
  const top = useRef<HTMLDivElement>(null);
  if (items.length === 0) {
    return (
      <Empty icon="search" title="Nothing matches">
        <p>Try fewer words or another filter.</p>
      </Empty>
    );
  }
  const last = Math.ceil(items.length / size);
  const page = Math.min(last, Math.max(1, Number.parseInt(param("page")) || 1));
  const first = (page - 1) * size;
  const shown = items.slice(first, first + size);
  const turn = (label: string, to: number): VNode => (
    <button
      type="button"
      disabled={to < 1 || to > last}
      onClick={() => {
        setParam("page", String(to));
        top.current?.focus({ preventScroll: true });
        top.current?.parentElement?.scrollIntoView();
      }}
    >
      {label}
    </button>
  );
  return (
    <div ref={top} tabIndex={-1}>
      {children(shown)}
      {last > 1 && (
        <nav class="pager" aria-label="Pages">
          <span role="status">
            {formatCount(first + 1)}–{formatCount(first + shown.length)} of {formatCount(items.length)}
          </span>
          {turn("Previous", page - 1)}
          {turn("Next", page + 1)}
        </nav>
      )}
    </div>
  );
}

/** A side list that starts short and grows on request. */
export function Capped<T>({ items, size = 25, children }: PagedProps<T>): VNode {
  const [limit, setLimit] = useState(size);
  return (
    <>
      {children(items.slice(0, limit))}
      {items.length > limit && (
        <button type="button" class="more" onClick={() => setLimit(limit * 4)}>
          Show more ({formatCount(items.length - limit)} left)
        </button>
      )}
    </>
  );
}

/** On a narrow screen, a table of class `stacked` shows each row as a block. */
export function Table(props: { label: string; kind: string; columns: string[]; children: ComponentChildren }): VNode {
  return (
    <table class={props.kind} aria-label={props.label}>
      <thead>
        <tr>
          {props.columns.map((column) => (
            <th key={column} scope="col">
              {column}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>{props.children}</tbody>
    </table>
  );
}
