import { commonError, Refusal, type SimulatedReply, type Service } from "./protocol.ts";

export type Wording = Required<Pick<Service, "error" | "unauthorized" | "forbidden" | "throttled" | "full">>;

/** How a service refuses, with Azure's common forms wherever it has none of its own. */
export function wordingOf(service: Partial<Service>): Wording {
  const error = (refusal: Refusal): SimulatedReply => service.error?.(refusal) ?? commonError(refusal);
  const withHeaders = (refusal: Refusal, headers: Record<string, string>): SimulatedReply => {
    const reply = error(refusal);
    return { ...reply, headers: { ...reply.headers, ...headers } };
  };
  return {
    error,
    unauthorized: (audience, hasToken) =>
      withHeaders(
        new Refusal(
          401,
          "Unauthorized",
          hasToken ? `The token's audience is not ${audience}.` : "A token is required.",
        ),
        { "www-authenticate": hasToken ? 'Bearer error="invalid_token"' : "Bearer" },
      ),
    forbidden: (cause) =>
      error(
        new Refusal(
          403,
          "Forbidden",
          cause === "role"
            ? "The principal is not authorized to perform this action."
            : "Public network access is disabled, or the client IP address is not allowed by the firewall.",
        ),
      ),
    throttled: (waitMs) =>
      withHeaders(new Refusal(429, "TooManyRequests", "Too many requests. Try again later."), {
        "retry-after": String(Math.ceil(waitMs / 1000)),
      }),
    full: () => error(new Refusal(400, "LimitExceeded", "The limit on the number of resources has been reached.")),
    ...service,
  };
}
