// What App Service does to requests and settings before the app sees them.
import { afterAll, beforeAll, expect, it, vi } from "vitest";
import { TrimtabClient } from "../../client/client.ts";
import { readQueueSettings, readSettings } from "../../shared/core/settings.ts";
import { readSource } from "../../shared/services/http/sign-in.ts";
import { loopback } from "../services/support.ts";
import { startDeployment, type Deployment } from "../support/deployment.ts";
import { key } from "./stacks.ts";

const REFERENCE = "@Microsoft.KeyVault(SecretUri=https://v.vault.azure.net/secrets/s/)";

let app: Deployment;
beforeAll(async () => {
  const settings = { TRIMTAB_PLAN_KEY: REFERENCE, TRIMTAB_WEBHOOK_URL: REFERENCE };
  app = await startDeployment({ settings, dashboard: true });
});
afterAll(() => app.stop());

it("has the dashboard send a Referer to its own origin", async () => {
  const page = await app.fetch("/");
  expect(page.headers.get("referrer-policy")).toBe("same-origin");
  expect(await page.text()).toContain('<meta name="referrer" content="same-origin"');
});

it.each([
  ["orders/42", "/api/requests/orders%2F42"],
  ["orders%2F42", "/api/requests/orders%252F42"],
  ["a b+c?d#é", "/api/requests/a%20b%2Bc%3Fd%23%C3%A9"],
  ["https://shop/42", "/api/runs/"],
  ["orders/42/", "/api/runs/"],
  ["a/../b", "/api/runs/"],
  ["a\\b", "/api/runs/"],
])("finds the outcome of the request %s", async (id, location) => {
  const message = {
    action: "apply",
    stack: "ids",
    key: id,
    request_id: id,
    resource: key("ids", btoa(encodeURI(id)), "v"),
  };
  const given = (await app.post("/api/requests", message)).headers.get("location")!;
  expect(given).toContain(location);
  const outcome = { request_id: id, status: "succeeded" };
  expect(await new TrimtabClient(app).waitForRequest(id)).toMatchObject(outcome);
  expect(await app.get(given)).toMatchObject(outcome);
});

it.each(["TRIMTAB_STATE_KEY", "TRIMTAB_STORAGE", "TRIMTAB_ALLOWED_HOSTS", "TRIMTAB_RATE_LIMITS"])(
  "does not take an unresolved %s for one that is not set",
  (name) => expect(() => readSettings({ [name]: REFERENCE })).toThrow(new RegExp(`^${name}: .* has not resolved`)),
);

it("does not send an unresolved reference as a type's credential", () =>
  expect(readSource({ env: "ACME_KEY" }, { ACME_KEY: REFERENCE })).rejects.toThrow(/ACME_KEY.* has not resolved/));

it("can still put a message back while the state key has not resolved", () => {
  expect(readQueueSettings({ TRIMTAB_STATE_KEY: REFERENCE, TRIMTAB_STORAGE: "s" })).toEqual({ TRIMTAB_STORAGE: "s" });
});

it("names a key whose reference has not resolved, and takes the other key meanwhile", async () => {
  for (const given of ["the-plan-key", REFERENCE]) {
    const answer = await app.fetch("/api/stacks", { headers: { "x-functions-key": given } });
    expect([answer.status, (await answer.json()).detail]).toEqual([
      503,
      expect.stringMatching(/^TRIMTAB_PLAN_KEY: .* has not resolved/),
    ]);
  }
  expect((await app.fetch("/api/health")).status).toBe(503);
  const { ok, checks } = await app.get("/api/doctor");
  expect([ok, checks.at(-1).detail]).toEqual([false, expect.stringContaining("TRIMTAB_PLAN_KEY, TRIMTAB_WEBHOOK_URL")]);
});

it("keeps events for a webhook whose URL has not resolved, and delivers them once it has", async () => {
  const webhook = await loopback(() => ({}));
  await app.send({ request_id: "bad" });
  await vi.waitFor(() => expect(app.events("message.postponed")[0].error).toContain("TRIMTAB_WEBHOOK_URL"), {
    timeout: 60_000,
  });
  await app.kill("SIGTERM");
  await app.restart({ TRIMTAB_WEBHOOK_URL: webhook.url });
  await vi.waitFor(
    () => expect(webhook.received[0]?.body).toMatchObject({ type: "trimtab.request.rejected", subject: "bad" }),
    { timeout: 60_000 },
  );
});
