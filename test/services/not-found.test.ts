// Only a service's own 404 says that a resource is absent.
import { expect, test } from "vitest";
import { ABSENT, failureOf, KEY_VALUE, search, served, synapse, twins, vault, type Reply } from "./support.ts";

const GATEWAYS: Reply[] = [
  { text: "<html><h1>404 Not Found</h1></html>" },
  { text: "404 page not found" },
  { body: { statusCode: 404, message: "Resource not found" } },
];

test.for<[string, Reply, Reply[]]>([
  [KEY_VALUE, {}, [{ body: { error: { code: "NotFound" } } }]],
  [vault("secrets"), { body: { error: { code: "SecretNotFound" } } }, [{}, { body: { error: { code: "NotFound" } } }]],
  [search("indexes"), { body: { error: { code: "", message: "No index with the name 'it' was found." } } }, [{}]],
  [synapse("linkedServices"), { body: { code: "LinkedServiceNotFound" } }, [{}]],
  [twins("digitalTwins"), { body: { error: { code: "DigitalTwinNotFound" } } }, [{}]],
])("%s", async ([type, own, alsoForeign]) => {
  let reply = own;
  const { at } = await served(() => ({ status: 404, ...reply }));
  const resource = at(type, "it");
  expect(await resource.read()).toEqual(ABSENT);
  for (reply of [...GATEWAYS, ...alsoForeign]) {
    for (const call of [resource.read, () => resource.remove({ state: "present", body: {}, version: "1" })]) {
      expect(await failureOf(call())).toMatchObject({ kind: "network", message: expect.stringMatching(/own words/) });
    }
  }
});
