/** An actor's name, which is also its partition's. The type says what mail it takes. */
export type Mailbox<Mail> = string & { readonly takes?: (mail: Mail) => void };

export type ActorKind = "stack" | "endpoint" | "locks";

export function actorName(kind: ActorKind, name = ""): string {
  return kind === "locks" ? kind : `${kind}-${name}`;
}

export function parseActor(actor: string): { kind: ActorKind; name: string } {
  for (const kind of ["stack", "endpoint"] as const) {
    const prefix = actorName(kind);
    if (actor.startsWith(prefix)) return { kind, name: actor.slice(prefix.length) };
  }
  return { kind: "locks", name: actor };
}
