import { describe, expect, it } from "vitest";
import { MINUTE } from "../../shared/core/time.ts";
import {
  absent,
  after,
  applied,
  awaitOther,
  cancel,
  creating,
  done,
  fails,
  follow,
  holds,
  kv,
  pending,
  prepared,
  removing,
  softDeleted,
  START,
  throws,
  timeIsUp,
  times,
  trigger,
  triggerIs,
  updating,
  vaultSecret,
  ACCESS_WAIT_MS,
  type Row,
  type Subject,
} from "./task.ts";

function table(title: string, rows: Row[]) {
  describe(title, () => {
    it.each(rows)("%s", (_, subject, events, expected) => {
      expect(follow(subject, events)).toMatchObject(expected);
    });
  });
}

const failed = (code: string, more = {}) => ({ at: "failed", error: { code }, ...more });

const create = creating(kv("new"));
const update = updating(kv("old"), kv("new"));
const replace = updating(kv("old"), kv("new"), true);
const remove = removing(kv("old"));
const old = holds("old", "1");
const inSync = updating(kv("old"), kv("old"));
const busy = holds("old", "1", { busy: "theirs" });
const pinned = (subject: Subject): Subject => ({ ...subject, pinned: true });

// prettier-ignore
table("check", [
  ["creates what is missing", create, [absent], { at: "put write", deadline: START + 30 * MINUTE }],
  ["updates what differs", update, [old], { at: "put write", verdict: { action: "update" } }],
  ["sends nothing to what is as declared", inSync, [old], { at: "converged", verdict: { action: "none" } }],
  ["does not take what it has not made", create, [old], failed("Conflict", { left: "unchanged", applied: undefined })],
  ["does not take what another stack owns, though it is missing", { ...create, owner: { stack: "theirs" } }, [absent], failed("Conflict")],
  ["begins a replacement with its delete", replace, [old], { at: "delete delete", later: [{ kind: "write" }] }],
  ["hands back a rebuild that something is in the way of", { ...replace, goal: { kind: "converge", applied: applied(kv("old")), forceReplace: true, obstructed: true } }, [old], { at: "obstructed" }],
  ["does not call it done while the service is at work on it", inSync, [busy], { at: "poll await" }],
  ["gives a lookup what it read", { ...create, goal: { kind: "lookup" } }, [old], { at: "done", output: expect.any(Object) }],
  ["gives a lookup nothing for what is missing", { ...create, goal: { kind: "lookup" } }, [absent], { at: "done", output: undefined }],
  ["sends no delete for what is gone", remove, [absent], { at: "removed" }],
  ["sends no delete for what another stack now owns", { ...remove, owner: { stack: "theirs" } }, [old], { at: "removed" }],
  ["leaves a deleted secret recoverable", removing(vaultSecret("v")), [softDeleted], { at: "removed" }],
  ["purges a deleted secret if asked to", removing(vaultSecret("v"), true), [softDeleted], { at: "delete delete" }],
]);

const twoChanges = updating(kv("old"), kv("new", { body: { value: "new", tags: { team: "a" } } }));
const unwritten = holds("old", "1", { body: { value: "old", tags: { team: "b" } } });
const halfWritten = holds("new", "2", { body: { value: "new", tags: { team: "b" } } });

// prettier-ignore
table("check, before a write is repeated", [
  ["sends it again if nothing has changed", update, [old, fails("transient"), old], { at: "put write" }],
  ["knows its own lost write, and sends no second", update, [old, fails("transient"), holds("new", "2")], { at: "converged" }],
  ["awaits the operation that its lost write may have begun", update, [old, fails("transient"), holds("old", "1", { busy: "ours" })], { at: "poll write" }],
  ["sends it again if only the version has moved", update, [old, fails("stale"), holds("old", "2")], { at: "put write", basis: { version: "2" } }],
  ["leaves someone else's change", update, [old, fails("stale"), holds("theirs", "2")], failed("Conflict", { applied: undefined })],
  ["sends nothing if someone else made the same change", update, [old, fails("stale"), holds("new", "2")], { at: "readback" }],
  ["calls a saved plan stale even then", pinned(update), [old, fails("stale"), holds("new", "2")], { at: "failed", error: { next: "Plan again." } }],
  ["does not claim what someone else created first", create, [absent, fails("stale"), holds("new", "1")], failed("Conflict", { applied: undefined })],
  ["nor what they created while its own write was lost", create, [absent, fails("transient"), holds("theirs", "1")], failed("Conflict", { applied: undefined })],
  ["sends the rest of a write that has partly landed", twoChanges, [unwritten, fails("transient"), halfWritten], { at: "put write", step: { differences: [{ field: "tags.team" }] } }],
  ["also under a saved plan", pinned(twoChanges), [unwritten, fails("transient"), halfWritten], { at: "put write" }],
  ["which is stale if that part is someone else's", pinned(twoChanges), [unwritten, fails("stale"), halfWritten], failed("Conflict")],
  ["writes over what its own recovery brought back", creating(vaultSecret("new")), [softDeleted, prepared, old], { at: "put write" }],
  ["also if the recovery's answer was lost", creating(vaultSecret("new")), [softDeleted, fails("transient"), old, prepared, old], { at: "put write" }],
]);

const asWritten = { state: "present", body: { value: "new" }, version: "2" };

// prettier-ignore
table("put", [
  ["is followed by a read", update, [old, done({ version: "2" })], { at: "readback" }],
  ["needs none if the answer is the resource", update, [old, done({ version: "2", live: asWritten })], { at: "converged", applied: { version: "2" } }],
  ["keeps the id that the service gave", create, [absent, done({ remoteId: "id" }), holds("new", "1")], { at: "converged", applied: { remoteId: "id" } }],
  ["keeps what only the answer had", create, [absent, done({ once: { token: "t" } }), holds("new", "1")], { at: "converged", applied: { once: { token: "t" } } }],
  ["reads again after a request that only prepared", create, [absent, prepared], { at: "check write", doubt: "prepared" }],
]);

// prettier-ignore
table("poll", [
  ["waits as long as the service asks", create, [absent, pending(7000)], { at: "poll write", pause: 7000 }],
  ["otherwise waits longer each time", create, [absent, ...times(5, pending())], { at: "poll write", pause: 5000 }],
  ["does not wait beyond the deadline", create, [absent, pending(99 * MINUTE)], { at: "poll write", pause: 30 * MINUTE }],
  ["leads to the read-back", create, [absent, pending(), done()], { at: "readback" }],
  ["outlasts any trouble with the poll itself", create, [absent, pending(), ...times(20, fails("transient"))], { at: "poll write" }],
  ["sends a new write, with a new token, after a busy operation", create, [absent, pending(), fails("busy")], { at: "check write", round: 1 }],
  ["remembers what a failed create left, as broken", create, [absent, pending(), fails("refused"), holds("new", "1")], failed("refused", { applied: { broken: true } })],
  ["remembers nothing if it left nothing", create, [absent, pending(), fails("refused"), absent], failed("refused", { left: "unchanged" })],
  ["decides anew after someone else's operation", inSync, [busy, done()], { at: "check decide" }],
  ["even if that failed", inSync, [busy, fails("refused")], { at: "check decide", pause: 0 }],
]);

const written = [old, done({ version: "2" })];

// prettier-ignore
table("read-back", [
  ["makes our own version the baseline", update, [...written, holds("new", "2")], { at: "converged", applied: { baseline: { value: "new" } } }],
  ["waits for a replica that lags", update, [...written, old], { at: "readback", pause: 1000 }],
  ["waits for a create to show", create, [absent, done(), absent], { at: "readback", pause: 1000 }],
  ["keeps the record of one that never shows", create, [absent, done(), after(5 * MINUTE, absent)], failed("ReadBackMissing", { applied: expect.any(Object) })],
  ["does not make someone else's later write the baseline", update, [...written, ...times(4, holds("theirs", "3"))], failed("Conflict", { applied: expect.not.objectContaining({ baseline: expect.anything() }) })],
  ["fails what is not usable", update, [...written, holds("new", "2", { failed: "never issued" })], { at: "failed", error: { message: "never issued" } }],
]);

const blockable = removing(kv("old", { when_delete_blocked: { error_regex: "attached", update: { tags: {} } } }));
const blocked = [old, fails("refused", "still attached")];
const unblocked = [...blocked, ...blocked, old, done()];

// prettier-ignore
table("delete", [
  ["ends with the answer", remove, [old, done()], { at: "removed" }],
  ["or with the operation", remove, [old, pending(), done()], { at: "removed" }],
  ["takes absence for its lost delete", remove, [old, fails("transient"), absent], { at: "removed" }],
  ["but not while a purge is still to come", removing(vaultSecret("v"), true), [old, fails("transient"), absent], { at: "check delete" }],
  ["deletes what has changed since the read", remove, [old, fails("stale"), holds("theirs", "2")], { at: "delete delete" }],
  ["but not under a saved plan", pinned(remove), [old, fails("stale"), holds("theirs", "2")], failed("Conflict")],
  ["nor for a replacement", replace, [old, fails("stale"), holds("theirs", "2")], failed("Conflict")],
  ["goes straight on to a replacement's create", replace, [old, done()], { at: "put write", basis: { state: "absent" }, remoteId: undefined }],
  ["says that a replacement was a rebuild", replace, [old, done(), done(), holds("new", "2")], { at: "converged", rebuilt: true }],
  ["only tries again when first blocked", blockable, blocked, { at: "check delete", pause: 1000 }],
  ["sends the unblocking update the second time", blockable, [...blocked, ...blocked, old], { at: "put unblock" }],
  ["has nothing to restore once it is deleted", blockable, [...unblocked, old, done()], { at: "removed" }],
  ["undoes an update that did not help", blockable, [...unblocked, ...blocked, ...blocked, old, done()], { at: "failed", error: { message: expect.stringContaining("was undone") } }],
  ["does not unblock for another refusal", blockable, [old, fails("refused")], failed("refused")],
]);

const retry = { error_message_regex: ["not yet"], interval_seconds: 10, multiplier: 2 };
const retrying = creating(kv("new", { retry }));

// prettier-ignore
table("retries", [
  ["a throttled write is sent again as it is, and is no setback", create, [absent, fails("throttled", "slow", { retryAfterMs: 4000 })], { at: "put write", pause: 4000, setbacks: { count: 0 } }],
  ["a write that may have landed is only repeated after a read", create, [absent, fails("transient")], { at: "check write", doubt: "may-have-landed" }],
  ["one that never left is in no doubt", create, [absent, fails("network")], { at: "check write", doubt: "none" }],
  ["a refusal is final", create, [absent, fails("refused")], failed("refused", { left: "unchanged", applied: undefined })],
  ["unless the user's retry matches it", retrying, times(2, absent, fails("refused", "not yet")), { at: "check write", pause: 20_000 }],
  ["a host that cannot be reached gets three tries, and is unknown", create, times(3, fails("network")), failed("network", { verdict: { action: "unknown" } })],
  ["but more while a write is in doubt", create, [absent, fails("transient"), ...times(5, fails("network"))], { at: "check write" }],
  ["a service in trouble gets twelve", create, times(12, fails("transient")), failed("transient")],
  ["reads that work do not make a failing write endless", create, times(12, absent, fails("transient")), failed("transient", { left: "unknown" })],
  ["a failed condition is read again at once", update, [old, fails("stale")], { at: "check write", pause: 0 }],
  ["a denial is taken for a role that is not in effect yet", create, [fails("access")], { at: "check decide", pause: 1000 }],
  ["but not for ever, though reads are allowed", create, [absent, fails("access"), absent, after(ACCESS_WAIT_MS, fails("access"))], failed("access")],
  ["a read that stays busy times out", create, [fails("busy"), after(5 * MINUTE, fails("busy"))], failed("Timeout")],
]);

const updateTrigger = updating(trigger("old"), trigger("new"));
const started = triggerIs("Started", "old", "1");
const stopped = triggerIs("Stopped", "old", "2");
const start = { name: "start", description: "start the trigger again", when: "finally" } as const;
const owing: Subject = {
  resource: trigger("old"),
  goal: { kind: "converge", applied: applied(trigger("old"), { owed: [start] }) },
};
const reset = { name: "reset", description: "reset it", when: "after" } as const;
const refilling: Subject = { ...create, goal: { kind: "complete", owed: [reset, { ...reset, name: "run" }] } };

// prettier-ignore
table("a driver's steps", [
  ["a started trigger is stopped first", updateTrigger, [started], { at: "put stop" }],
  ["then read, since the stop has changed it", updateTrigger, [started, prepared], { at: "check write" }],
  ["and started after the write, once", updateTrigger, [started, prepared, stopped, done()], { at: "put start", later: [] }],
  ["and only then read back", updateTrigger, [started, prepared, stopped, done(), done()], { at: "readback" }],
  ["a stopped one stays stopped", updateTrigger, [stopped, done()], { at: "readback" }],
  ["one that someone starts meanwhile is stopped again", updateTrigger, [started, prepared, started], { at: "put stop", later: [{ kind: "write" }, start] }],
  ["a lost stop is sent again, and the start stays due", updateTrigger, [started, fails("transient"), stopped], { at: "put stop", later: [{ kind: "write" }, start] }],
  ["a replaced one is started too", updating(trigger("old"), trigger("new"), true), [started, prepared, stopped, done(), done()], { at: "put start" }],
  ["a deleted one is not", removing(trigger("old")), [started, prepared, stopped, done()], { at: "removed" }],
  ["unless its delete fails", removing(trigger("old")), [started, prepared, stopped, fails("refused"), stopped], { at: "put start" }],
  ["a refused stop leaves nothing to undo", updateTrigger, [started, fails("refused")], failed("refused", { owed: [] })],
  ["a refused write is reported after the start", updateTrigger, [started, prepared, stopped, fails("refused"), stopped, done()], failed("refused", { owed: [] })],
  ["a start that fails stays owed", updateTrigger, [started, prepared, stopped, done(), fails("refused")], failed("refused", { owed: [start] })],
  ["also while cleaning up", updateTrigger, [started, prepared, stopped, fails("refused", "Bad."), stopped, fails("refused", "Worse.")], { at: "failed", owed: [start], error: { message: "Bad. Cleaning up failed too: Worse." } }],
  ["what is owed is done though nothing differs", owing, [stopped], { at: "put start" }],
  ["steps are taken in order", refilling, [old, done()], { at: "put run" }],
  ["those not taken stay owed", refilling, [old, done(), fails("refused")], failed("refused", { owed: [{ name: "run" }] })],
  ["nothing is owed to what is gone", refilling, [absent], { at: "done" }],
]);

// prettier-ignore
table("giving up", [
  ["a timeout keeps the record of an accepted create", create, [absent, pending(), timeIsUp], failed("Timeout", { left: "unknown", applied: expect.any(Object) })],
  ["and of an accepted recovery", creating(vaultSecret("new")), [softDeleted, pending(), timeIsUp], failed("Timeout", { applied: expect.any(Object) })],
  ["so does a driver's fault in the write", create, [absent, throws(new TypeError("bug"))], failed("DriverError", { applied: expect.any(Object) })],
  ["or in the poll", create, [absent, pending(), throws(new TypeError("bug"))], failed("DriverError", { applied: expect.any(Object) })],
  ["an update in doubt leaves the earlier record", update, [old, pending(), timeIsUp], failed("Timeout", { left: "unknown", applied: undefined })],
  ["a replacement whose create is refused says that it is gone", replace, [old, done(), fails("refused")], failed("refused", { left: "gone" })],
  ["a trigger is started again when time is up", updateTrigger, [started, prepared, stopped, fails("busy"), timeIsUp], { at: "check start" }],
]);

// prettier-ignore
table("cancelling", [
  ["stops what has sent nothing", create, [absent, cancel()], failed("Cancelled", { left: "unchanged", applied: undefined })],
  ["awaiting someone else's operation is sending nothing", inSync, [busy, pending(), cancel("if-unbegun")], failed("Cancelled", { left: "unchanged" })],
  ["stops following an operation, and keeps its record", create, [absent, pending(), cancel()], failed("Cancelled", { applied: expect.any(Object) })],
  ["but follows it under a named lock", create, [absent, pending(), cancel("if-unbegun")], { at: "poll write" }],
  ["lets a write that is done be read back", create, [absent, done(), cancel()], { at: "readback" }],
  ["stops a replacement before its delete", replace, [old, cancel()], failed("Cancelled", { left: "unchanged" })],
  ["but not during it", replace, [old, pending(), cancel()], { at: "poll delete" }],
  ["nor when it may have landed", replace, [old, fails("transient"), cancel()], { at: "check delete" }],
  ["nor between its delete and its create", replace, [old, done(), cancel()], { at: "put write" }],
  ["nor while that create waits", replace, [old, done(), fails("busy"), cancel()], { at: "check write" }],
  ["nor after it awaited someone else's operation", replace, [awaitOther, done(), old, done(), cancel(), fails("busy")], { at: "check write" }],
  ["lets a trigger's stop end before starting it again", updateTrigger, [started, pending(), cancel()], { at: "poll stop" }],
  ["and its write", updateTrigger, [started, prepared, stopped, pending(), cancel()], { at: "poll write" }],
  ["starts a trigger again whose write only waits", updateTrigger, [started, prepared, stopped, fails("busy"), cancel()], { at: "check start" }],
  ["does not stop that start", updateTrigger, [started, prepared, stopped, done(), fails("busy"), cancel()], { at: "check start" }],
]);
