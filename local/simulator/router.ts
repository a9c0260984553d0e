import { Refusal, type SimulatedCall, type Handler, type SimulatedReply } from "./protocol.ts";

/** Receives the decoded values of the path's `:placeholders`, in order. */
export type RouteHandler = (call: SimulatedCall, ...names: string[]) => SimulatedReply | Promise<SimulatedReply>;
export type Verbs = Partial<Record<string, RouteHandler>>;
export type Routes = Record<string, Verbs>;

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    throw new Refusal(400, "BadRequest", "The request's URL is invalid.");
  }
}

/** The first path that fits wins. Fixed segments ignore letter case, and so does Azure. */
export function router(routes: Routes): (call: SimulatedCall, path?: string) => ReturnType<Handler> {
  const table = Object.entries(routes).map(([path, verbs]) => ({ parts: path.toLowerCase().split("/"), verbs }));
  return (call, path = call.path) => {
    const segments = path.replace(/\/$/, "").split("/");
    const route = table.find(
      ({ parts }) =>
        parts.length === segments.length &&
        parts.every((part, i) => (part.startsWith(":") ? segments[i] !== "" : part === segments[i]?.toLowerCase())),
    );
    if (!route) throw new Refusal(404, "NotFound", `No resource matches the path '${call.path}'.`);
    const action = route.verbs[call.method];
    if (!action)
      throw new Refusal(405, "MethodNotAllowed", `The resource does not support the method '${call.method}'.`);
    return action(call, ...segments.filter((_, i) => route.parts[i]?.startsWith(":")).map(decode));
  };
}
