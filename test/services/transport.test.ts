// Guards and error classes, against servers that each test starts on loopback.
import { describe, expect, test, vi } from "vitest";
import { startSimulator } from "../../local/simulator/simulator.ts";
import {
  ABSENT,
  catalogueFor,
  credential,
  failureOf,
  KEY_VALUE,
  loopback,
  newSession,
  reaching,
  resource,
} from "./support.ts";
import { search, served, synapse, vault } from "./support.ts";

const SECRET = vault("secrets");
const scopeOf = (authorization = "") =>
  JSON.parse(Buffer.from(authorization.split(".")[1]!, "base64url").toString()).aud;

describe("a token goes only to its service", () => {
  test("redirects, next links and polling URLs do not reach another server, even an allowed one", async () => {
    const other = await loopback(() => ({ body: {} }));
    let link = "";
    const home = await loopback(({ method, url }) => {
      if (url.startsWith("/secrets/")) return { status: 307, headers: { location: link } };
      if (method === "PUT") return { status: 202, headers: { location: link } };
      return { body: { items: [], value: [], "@nextLink": link, nextLink: link } };
    });
    const catalogue = await catalogueFor({ allowedHosts: [home.host, other.host] });
    const list = (type: string) => catalogue.discover({ endpoint: home.url, types: [type] }, newSession());
    const dataset = resource(catalogue, synapse("datasets"), home.url, "d");
    const links = [
      `${other.url}/x`,
      `//${other.host}/x`,
      `/\\${other.host}/x`,
      `http://${home.host}@${other.host}/`,
      `http://me@${home.host}/`,
    ];
    for (link of [...links, `https://${home.host}/`]) {
      const attempts = [
        resource(catalogue, SECRET, home.url, "s").read(),
        dataset.write({}),
        dataset.type.driver.poll(dataset.call, { goal: "written", link }),
        list(KEY_VALUE),
        list(SECRET),
      ];
      for (const failure of await Promise.all(attempts.map(failureOf))) expect(failure.kind).toBe("refused");
    }
    expect(other.received).toEqual([]);
  });

  test("a stored address is checked again, before any token is fetched", async () => {
    const { at, received } = await served(() => ({ body: {} }));
    const getToken = vi.fn(credential.getToken);
    const stricter = await catalogueFor({ credential: { getToken } });
    expect((await failureOf(stricter.find(SECRET)!.driver.read(at(SECRET, "s").call))).details.code).toBe(
      "HostNotAllowed",
    );
    expect([received, getToken.mock.calls]).toEqual([[], []]);
  });

  test("user headers cannot replace Authorization, Host, the verb or a condition", async () => {
    const { at, received, host } = await served(() => ({ body: { etag: "1" } }));
    const headers = {
      AUTHORIZATION: "mine",
      Host: "other",
      "If-Match": "*",
      "If-None-Match": "x",
      "X-HTTP-Method-Override": "DELETE",
    };
    await at(KEY_VALUE, "k", { headers: { ...headers, "X-Team": "shop" } }).write({ value: "v" });
    const sent = received[0]!.headers;
    expect(sent).toMatchObject({ host, "if-none-match": "*", "x-team": "shop" });
    expect([sent["if-match"], sent["x-http-method-override"]]).toEqual([undefined, undefined]);
    expect(scopeOf(sent.authorization)).toBe("https://appconfig.azure.com/.default");
    expect((await failureOf(at(KEY_VALUE, "k", { headers: { "x-a": "1\r\nhost: other" } }).read())).kind).toBe(
      "refused",
    );
    expect(received).toHaveLength(1);
  });

  test("user query parameters stay text and cannot replace the version or the label", async () => {
    const { at, lines } = await served(() => ({ status: 404 }));
    for (const query of [{ "API-Version": ["9"] }, { Label: ["prod"] }]) {
      expect((await failureOf(at(KEY_VALUE, "k", { query }).read())).message).toMatch(/cannot be replaced/);
    }
    await at(KEY_VALUE, "a/b?c", { label: "r&d", query: { label: ["r&d"], "x&y": ["1#", "2"] } }).read();
    expect(lines()).toEqual(["GET /kv/a%2Fb%3Fc?api-version=1.0&label=r%26d&x%26y=1%23&x%26y=2"]);
  });

  test("a listing that leads round in a circle ends", async () => {
    const { catalogue, url } = await served(() => ({
      body: { value: [], items: [], nextLink: "/again", "@nextLink": "/again" },
    }));
    for (const type of [SECRET, KEY_VALUE]) {
      await expect(catalogue.discover({ endpoint: url, types: [type] }, newSession())).rejects.toThrow(
        /same next page/,
      );
    }
  });

  test("each cloud's hosts get that cloud's audience, fetched once", async () => {
    const simulator = await startSimulator();
    const getToken = vi.fn((scope: string | string[]) => simulator.credential.getToken(scope));
    const catalogue = await catalogueFor({ ...reaching(simulator), credential: { getToken } });
    const places: [string, string, string][] = [
      [KEY_VALUE, "a.azconfig.io", "appconfig.azure.com"],
      [KEY_VALUE, "a.azconfig.azure.us", "appconfig.azure.us"],
      [KEY_VALUE, "a.appconfig.azure.cn", "appconfig.azure.cn"],
      [SECRET, "a.vault.azure.net", "vault.azure.net"],
      [SECRET, "a.vault.usgovcloudapi.net", "vault.usgovcloudapi.net"],
      [SECRET, "a.vault.azure.cn", "vault.azure.cn"],
      [search("indexes"), "a.search.windows.net", "search.azure.com"],
      [search("indexes"), "a.search.azure.us", "search.azure.us"],
      [search("indexes"), "a.search.azure.cn", "search.azure.cn"],
      [synapse("datasets"), "a.dev.azuresynapse.net", "dev.azuresynapse.net"],
      [synapse("datasets"), "a.dev.azuresynapse.usgovcloudapi.net", "dev.azuresynapse.usgovcloudapi.net"],
      [synapse("datasets"), "a.dev.azuresynapse.azure.cn", "dev.azuresynapse.azure.cn"],
    ];
    for (const [type, host] of places) {
      expect(await Promise.all(["x", "y"].map((name) => resource(catalogue, type, host, name).read()))).toEqual([
        ABSENT,
        ABSENT,
      ]);
    }
    expect(getToken.mock.calls.map(([scope]) => scope)).toEqual(
      places.map(([, , audience]) => `https://${audience}/.default`),
    );
    await simulator.close();
  });

  test("an allowed host is taken to be in the cloud that Trimtab signs in to", async () => {
    const environment = { AZURE_AUTHORITY_HOST: "https://login.microsoftonline.us/" };
    const { at, received } = await served(() => ({ status: 404, body: { error: { code: "SecretNotFound" } } }), {
      environment,
    });
    await at(SECRET, "s").read();
    expect(scopeOf(received[0]!.headers.authorization)).toBe("https://vault.usgovcloudapi.net/.default");
  });
});

describe("failures", () => {
  const forbidden = (code: string, message = "No.") => ({
    error: { code: "Forbidden", message, innererror: { code } },
  });
  const problem = (type: string, rest = {}) => ({ type: `https://azconfig.io/errors/${type}`, title: "No.", ...rest });

  test.each([
    ["network", SECRET, 403, forbidden("ForbiddenByFirewall")],
    ["network", KEY_VALUE, 403, problem("ip-address-rejected")],
    ["access", SECRET, 403, forbidden("ForbiddenByRbac", "Caller may not set secrets/firewall-ip-address")],
    ["access", KEY_VALUE, 401, undefined],
    ["refused", KEY_VALUE, 429, problem("too-many-requests", { policy: "Storage" })],
    ["throttled", KEY_VALUE, 429, problem("too-many-requests", { policy: "Total Requests" })],
    [
      "refused",
      search("synonymmaps"),
      429,
      { error: { code: "", message: "Synonym map quota of 3 has been exceeded" } },
    ],
    ["throttled", search("synonymmaps"), 429, { error: { code: "", message: "You are sending too many requests." } }],
    ["busy", search("indexes"), 409, { error: { code: "", message: "Another update is under way." } }],
    ["transient", SECRET, 503, undefined],
    ["refused", SECRET, 400, { error: { code: "BadParameter" } }],
    ["refused", synapse("datasets"), 404, undefined],
  ])("%s: a create of %s that answers %i %j", async (kind, type, status, body) => {
    const { at } = await served(() => ({ status, body }));
    expect(await failureOf(at(type, "n").write({ value: "v" }))).toMatchObject({ kind, details: { status } });
  });

  test("an access error names the identity, the endpoint and the role, and no token", async () => {
    const { at, host, received } = await served(() => ({ status: 403, body: forbidden("ForbiddenByRbac") }));
    const { message, details } = await failureOf(at(SECRET, "s").read());
    for (const part of ["object-1", "app-1", host, "Key Vault Secrets Officer"]) expect(message).toContain(part);
    expect(JSON.stringify([message, details])).not.toContain(received[0]!.headers.authorization!.split(".")[1]);
  });

  test.each([
    [{ "retry-after": "7" }, 7000],
    [{ "retry-after": "Sat, 02 Jan 2027 00:01:00 GMT" }, 60_000],
    [{ "retry-after": "Fri, 01 Jan 2027 00:00:00 GMT" }, 0],
    [{ "retry-after-ms": "250", "retry-after": "1" }, 250],
    [{ "x-ms-retry-after-ms": "40" }, 40],
    [{ "retry-after": "soon" }, undefined],
    [{}, undefined],
  ])("%j asks for a wait of %s ms, and the request is not repeated", async (headers, wait) => {
    const { at, received } = await served(() => ({ status: 429, headers }));
    const clock = vi.spyOn(Date, "now").mockReturnValue(Date.parse("2027-01-02T00:00:00Z"));
    const failure = await failureOf(at(SECRET, "s").read()).finally(() => clock.mockRestore());
    expect([failure.details.retryAfterMs, received.length]).toEqual([wait, 1]);
  });

  test("a failure before anything was sent is network, and one after is transient", async () => {
    const { at, close } = await served((_, response) => void response.destroy());
    expect((await failureOf(at(SECRET, "s").write({ value: "v" }))).kind).toBe("transient");
    await close();
    expect((await failureOf(at(SECRET, "s").write({ value: "v" }))).kind).toBe("network");
  });

  test("a certificate that is not trusted is a network matter, and the request is never sent", async () => {
    const simulator = await startSimulator();
    const catalogue = await catalogueFor({ ...reaching(simulator), caFile: undefined });
    expect((await failureOf(resource(catalogue, SECRET, "a.vault.azure.net", "s").read())).kind).toBe("network");
    expect(simulator.log).toEqual([]);
    await simulator.close();
  });

  test.each(["<html>Sign in</html>", "", "[]"])(
    "a 200 with %j is a failed read, never an absent resource",
    async (text) => {
      const { at } = await served(() => ({ text }));
      const keys = ["a", "b"].map((name) => at(KEY_VALUE, name));
      expect((await failureOf(keys[0]!.read())).kind).toBe("transient");
      expect((await failureOf(keys[0]!.type.driver.readMany!(keys.map(({ call }) => call)))).kind).toBe("transient");
    },
  );

  test("a request needs the session's consent, and ends with its signal", async () => {
    const lease = new AbortController();
    const { at, received } = await served(() => {
      lease.abort();
      return undefined;
    });
    const refusal = new Error("over budget");
    expect(
      await failureOf(at(SECRET, "s", { session: { ...newSession(), admit: () => Promise.reject(refusal) } }).read()),
    ).toBe(refusal);
    expect(received).toEqual([]);
    expect((await failureOf(at(SECRET, "s", { session: { ...newSession(), signal: lease.signal } }).read())).kind).toBe(
      "transient",
    );
  });

  test("a failed sign-in says so, and is not remembered", async () => {
    const getToken = vi.fn(credential.getToken).mockRejectedValueOnce(new Error("no identity here"));
    const { at } = await served(() => ({ status: 404, body: { error: { code: "SecretNotFound" } } }), {
      credential: { getToken },
    });
    expect((await failureOf(at(SECRET, "s").read())).message).toMatch(/could not sign in.*no identity here/);
    expect(await at(SECRET, "s").read()).toEqual(ABSENT);
  });
});
