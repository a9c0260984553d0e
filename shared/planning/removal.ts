import type { ResourceType } from "../services/contract.ts";
import type { Applied } from "./applied.ts";

export interface Removal {
  action: "delete" | "release" | "conflict";
  purge: boolean;
  reason: string;
  dataLoss?: true;
}

interface Leaving {
  type: ResourceType;
  applied: Applied;
  allowDataLoss: boolean;
  /** Its key now names a resource on another endpoint. */
  moved?: boolean | undefined;
}

/** What to do about a managed resource that is no longer declared. Its last applied declaration has the say. */
export function decideRemoval({ type, applied: { spec }, allowDataLoss, moved }: Leaving): Removal {
  const keep = (action: "release" | "conflict", reason: string): Removal => ({ action, purge: false, reason });
  if (spec.onDelete === "release")
    return keep("release", "Released from management and left in place (on_delete: release)");
  if (!type.canDelete) return keep("release", "The service cannot delete it, so it is released and left in place");
  if (spec.preventDestroy) {
    return keep(
      "conflict",
      "prevent_destroy was set when it was last applied; declare it without that and apply first",
    );
  }

  const purge = spec.onDelete === "purge" && type.softDeletes;
  const reason = [
    moved ? "Moves to another endpoint, so the one here is deleted" : "Is to be removed",
    ...(type.holdsData === undefined ? [] : [`deleting it destroys ${type.holdsData}`]),
    ...(type.softDeletes ? [purge ? "it is purged and cannot be recovered" : "it stays recoverable"] : []),
  ].join("; ");
  if (!purge && !moved && type.holdsData === undefined) return { action: "delete", purge, reason };
  if (allowDataLoss || spec.onDelete === "purge") return { action: "delete", purge, reason, dataLoss: true };
  return { ...keep("conflict", `${reason}; consent with --allow-data-loss`), dataLoss: true };
}
