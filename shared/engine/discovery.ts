import type { DiscoverInput } from "../api/inputs.ts";
import type { Discovery } from "../api/views.ts";
import { MINUTE } from "../core/time.ts";
import { mask } from "../planning/mask.ts";
import { ACTORS } from "./actors/behaviour.ts";
import { OWNERS } from "./endpoint/task.ts";
import type { Engine } from "./engine.ts";

/** Inside the 230 seconds that an HTTP request may take. */
const TIME_LIMIT = 3.5 * MINUTE;

/** What an endpoint holds, for `import live`, and who manages each resource already. */
export async function discoverResources({ catalogue, partitions }: Engine, input: DiscoverInput): Promise<Discovery> {
  const session = { memory: {}, admit: () => Promise.resolve(), signal: AbortSignal.timeout(TIME_LIMIT) };
  const found = await catalogue.discover(input, session);
  const claims = found[0] && (await partitions.snapshot(ACTORS.endpoint(found[0].address.endpoint))).state;
  const resources = found.map(({ address, body, secretPaths }) => {
    const { type, apiVersion, parent, name, label, identity, plainHttp } = address;
    const owner = claims?.get(OWNERS, identity);
    return {
      type: apiVersion === "" ? type : `${type}@${apiVersion}`,
      parent_id: plainHttp ? `http://${parent}` : parent,
      name,
      label,
      body: mask(body, owner?.secretPaths ?? []),
      secret_paths: secretPaths,
      owner: owner?.stack,
    };
  });
  return { resources };
}
