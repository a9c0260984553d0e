// The resources that scenarios declare.
import { dataset, key, many, secret } from "../test/engine/stacks.ts";
import type { Resources } from "./scenario.ts";

export const keys = (store: string, count: number, prefix = "app"): Resources =>
  many(count, (i) =>
    key(store, `${prefix}:key-${i}`, "", { body: { value: `value-${i}`, content_type: "text/plain" } }),
  );

export const secrets = (vault: string, count: number): Resources =>
  many(count, (i) => secret(vault, `secret-${i}`, `password-${i}`, { body: { contentType: "text/plain" } }));

/** Each write of one is a long-running operation. */
export const datasets = (workspace: string, count: number): Resources =>
  many(count, (i) => dataset(workspace, `dataset_${i}`, `Dataset ${i}`));

export function indexes(service: string, count: number, fieldCount: number): Resources {
  const types = ["Edm.String", "Edm.Int32", "Edm.Double", "Edm.DateTimeOffset", "Collection(Edm.String)"];
  const field = (i: number) => ({
    name: `field_${i}`,
    type: types[i % types.length],
    filterable: i % 2 === 0,
    retrievable: true,
    key: i === 0,
  });
  return many(count, (i) => ({
    type: "Microsoft.Search/searchServices/indexes@2024-07-01",
    parent_id: `${service}.search.windows.net`,
    name: `index-${i}`,
    body: { name: `index-${i}`, fields: Array.from({ length: fieldCount }, (_, at) => field(at)) },
  }));
}

/** Puts groups into one stack: `r0` of the group `keys` becomes `keys_r0`. */
export const grouped = (groups: Record<string, Resources>): Resources =>
  Object.fromEntries(
    Object.entries(groups).flatMap(([group, resources]) =>
      Object.entries(resources).map(([name, resource]) => [`${group}_${name}`, resource]),
    ),
  );
