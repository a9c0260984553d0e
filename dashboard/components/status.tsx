import type { VNode } from "preact";
import type { Action, Failure } from "../../shared/api/views.ts";
import { formatCount, visible } from "../model/format.ts";
import { ACTION, type Look } from "../model/status.ts";
import { Icon } from "./icon.tsx";
import { Notice } from "./page.tsx";

export function Status({ look, pill = false }: { look: Look; pill?: boolean }): VNode {
  return (
    <span class={`status ${look.tone} ${pill ? "pill" : ""}`}>
      <Icon name={look.tone} />
      {look.label}
    </span>
  );
}

export function Tag({ look }: { look: Look }): VNode {
  return <span class={`tag ${look.tone}`}>{look.label}</span>;
}

export interface Share<Value extends string = string> extends Look {
  value: Value;
  count: number;
}

/** Joins counts to their looks, in the order of the looks. */
export function sharesOf<Value extends string>(
  counts: Record<Value, number>,
  looks: Record<NoInfer<Value>, Look>,
): Share<Value>[] {
  return (Object.keys(looks) as Value[]).map((value) => ({ ...looks[value], value, count: counts[value] }));
}

export function ShareBar({ shares }: { shares: Share[] }): VNode {
  const present = shares.filter(({ count }) => count > 0).reverse();
  const label = present.map(({ count, label }) => `${formatCount(count)} ${label.toLowerCase()}`).join(", ");
  return (
    <span class="share-bar" role="img" aria-label={label || "Nothing"} title={label}>
      {present.map(({ value, tone, count }) => (
        <span key={value} class={tone} style={{ flexGrow: count }} />
      ))}
    </span>
  );
}

export function ActionSummary({ summary }: { summary: Record<Action, number> }): VNode {
  const changes = sharesOf(summary, ACTION).filter(({ value, count }) => value !== "none" && count > 0);
  if (changes.length === 0) return <span class="muted">No changes</span>;
  return (
    <span class="tags">
      {changes.map(({ value, tone, count }) => (
        <Tag key={value} look={{ tone, label: `${formatCount(count)} ${value}` }} />
      ))}
    </span>
  );
}

export function FailureNotice({ failure: { message, code, next } }: { failure: Failure }): VNode {
  return (
    <Notice tone="bad">
      <p class="message">
        {visible(message)} {code && <code class="muted">{visible(code)}</code>}
      </p>
      {next && (
        <p>
          <strong>Next step:</strong> {visible(next)}
        </p>
      )}
    </Notice>
  );
}
