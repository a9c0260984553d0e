export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export const RETENTION = {
  plan: 7 * DAY,
  run: 30 * DAY,
  /** How long the order of requests for a deleted key is remembered. Older requests are rejected. */
  tombstone: 30 * DAY,
};

export function iso(time: number): string {
  return new Date(time).toISOString();
}

/** 1, 1, 2, 3, 5, 7, 11, 17, 25, then 30 seconds: whole ones, since queue delays are. */
export function backOff(attempt: number): number {
  return Math.min(Math.floor(1.5 ** attempt), 30) * SECOND;
}
