import type { TypeDescription } from "../../shared/services/catalogue/description.ts";
import { columns, type OutputLine } from "./text.ts";

export function typeListLines(types: TypeDescription[]): OutputLine[] {
  const rows = types.map((type) => [type.name, type.api_version, type.verified]);
  return [...columns([["TYPE", "VERSION", "VERIFIED BY"], ...rows]), "", "For details: trimtab types NAME"];
}

export function typeLines(type: TypeDescription): OutputLine[] {
  const verbs = (["create", "update", "delete"] as const).map((call) => `${call} ${type[call] ?? "not offered"}`);
  const facts = Object.entries({
    Service: type.service,
    parent_id: type.parent_id,
    Path: type.path,
    Calls: verbs.join(", "),
    "Guarded by the service": type.conditional.join(", ") || "no write",
    "Long-running": type.long_running ? "yes" : "no",
    "Soft delete": type.soft_delete ? "yes" : "no",
    "Found by import live": type.list ? "yes" : "no",
    "A delete destroys": type.holds_data ?? "",
    "Secret fields": type.secret_fields.join(", "),
    "Fields that replace": type.immutable_fields.join(", "),
    "Verified by": type.verified,
    Notes: type.notes ?? "",
  }).filter(([, value]) => value !== "");
  const title = type.api_version === "" ? type.name : `${type.name}@${type.api_version}`;
  return [{ text: title, tone: "bold" }, ...columns(facts).map((row) => `  ${row}`), ""];
}
