import { expect, vi } from "vitest";

/** Like `expect.poll`, which cannot be used in concurrent tests. */
export function eventually(read: () => unknown) {
  const until = (check: (value: unknown) => void) =>
    vi.waitFor(async () => check(await read()), { timeout: 90_000, interval: 50 });
  return {
    toBe: (expected: unknown) => until((value) => expect(value).toBe(expected)),
    toContain: (expected: string) => until((value) => expect(value).toContain(expected)),
    toMatchObject: (expected: object) => until((value) => expect(value).toMatchObject(expected)),
  };
}
