import type { SortedTable } from "../../contents.ts";
import { objectBody, ok, Refusal, type SimulatedCall, type SimulatedReply } from "../../protocol.ts";
import type { Routes } from "../../router.ts";
import { asList, asObjects, asText } from "../../values.ts";
import { definitionsOf, invalid, type StoredDefinition } from "./definitions.ts";

/** Only the keys are kept: enough to tell whether an index was emptied or refilled. */
export function documentsOf(call: SimulatedCall, index: string): SortedTable<true> {
  return call.contents.table(`documents/${index}`);
}

/** An alias stands for its index everywhere but in a delete or as an indexer's target. */
export function indexBehind(call: SimulatedCall, name: string): string {
  const alias = definitionsOf(call, "aliases").get(name);
  return alias ? asText(asList(alias.definition.indexes)[0]) : name;
}

function open(call: SimulatedCall, name: string): { index: StoredDefinition; documents: SortedTable<true> } {
  const target = indexBehind(call, name);
  const index = definitionsOf(call, "indexes").get(target);
  if (!index) throw new Refusal(404, "", `The index '${name}' was not found.`);
  return { index, documents: documentsOf(call, target) };
}

function upload(call: SimulatedCall, name: string): SimulatedReply {
  const { index, documents } = open(call, name);
  const keyField = asText(asObjects(index.definition.fields).find((field) => field.key)?.name);
  const actions = asObjects(objectBody(call, "").value);
  if (actions.some((action) => !asText(action[keyField]))) throw invalid("Document key cannot be missing or empty.");
  const value = actions.map((action) => {
    const key = asText(action[keyField]);
    const removing = action["@search.action"] === "delete";
    const statusCode = removing || documents.has(key) ? 200 : 201;
    if (removing) documents.delete(key);
    else documents.set(key, true);
    return { key, status: true, errorMessage: null, statusCode };
  });
  return ok({ value });
}

export const documentRoutes: Routes = {
  "/indexes/:name/docs/index": { POST: upload },
  "/indexes/:name/docs/$count": {
    GET: (call, name) => ({
      status: 200,
      headers: { "content-type": "text/plain" },
      text: String(open(call, name).documents.size),
    }),
  },
  "/indexes/:name/stats": {
    GET(call, name) {
      const { size } = open(call, name).documents;
      return ok({ documentCount: size, storageSize: size * 1024, vectorIndexSize: 0 });
    },
  },
};
