import { dump, DUMP_SCHEMA, floatCoreTag } from "js-yaml";

// The library would write 1e-7 as 1.e-7, which a stack refuses.
const schema = DUMP_SCHEMA.withTags({ ...floatCoreTag, represent: String });

export function yamlOf(document: unknown): string {
  return dump(document, { schema, lineWidth: -1, noRefs: true });
}
