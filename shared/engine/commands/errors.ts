// Why a command refuses a request that is well formed.

/** What was asked for does not exist. */
export class NotFound extends Error {
  override readonly name = "NotFound";
}

/** The request does not fit what is on record. */
export class Conflict extends Error {
  override readonly name = "Conflict";
}

/** The plan that was asked for could not be made. */
export class PlanFailed extends Error {
  override readonly name = "PlanFailed";
}

/** A service has asked for a longer wait than a function should sit out. */
export class TryLater extends Error {
  override readonly name = "TryLater";
  readonly afterMs: number;

  constructor(message: string, afterMs: number) {
    super(message);
    this.afterMs = afterMs;
  }
}
