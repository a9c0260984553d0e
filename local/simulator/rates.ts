import type { Rate } from "./protocol.ts";

/** Fixed windows, each opened by the first request after the last one closed. Refused requests cost nothing. */
export class RateMeter {
  private readonly windows = new Map<string, { endsAt: number; used: number }>();

  /** Charges the request and answers 0, or answers how long the caller has to wait. */
  charge(host: string, rates: Rate[], now: number): number {
    const charges = rates.map(({ name, allowance, windowMs, cost = 1 }) => {
      const key = `${host} ${name}`;
      let window = this.windows.get(key);
      if (!window || window.endsAt <= now) this.windows.set(key, (window = { endsAt: now + windowMs, used: 0 }));
      return { window, cost, waitMs: window.used + cost > allowance ? window.endsAt - now : 0 };
    });
    const waitMs = Math.max(0, ...charges.map((charge) => charge.waitMs));
    if (waitMs === 0) for (const { window, cost } of charges) window.used += cost;
    return waitMs;
  }
}
