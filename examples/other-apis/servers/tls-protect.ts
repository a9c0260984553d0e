// TLS Protect Cloud's applications.
import { randomUUID } from "node:crypto";
import type { Call, Reply } from "../../../local/simulator/simulator.ts";
import { isObject, sameJson, type Json, type JsonObject } from "../../../shared/core/json.ts";

/**
 * How long a service account stands in the way of a delete. Users report that emptying the alias map frees an
 * application from an account that is already deleted; nobody has confirmed why, so all three can be acted out.
 */
export type Attachment = "for one try" | "until the aliases are emptied" | "for good";

const ROUTE = /^\/outagedetection\/v1\/applications(?:\/(name\/)?([^/]+))?$/;

/** Only the codes 10051 and 20226 are the service's own. Its statuses for errors are not documented. */
function refusal(status: number, code: number, message: string, args: Json[] = []): Reply {
  return { status, body: { errors: [{ code, message, args }] } };
}

export class TlsProtect {
  readonly apiKey = randomUUID();
  private readonly applications = new Map<string, JsonObject>();
  private readonly attachments = new Map<string, Attachment>();

  named(name: Json | undefined): JsonObject | undefined {
    return [...this.applications.values()].find((application) => application.name === name);
  }

  attachServiceAccount(name: string, attachment: Attachment): void {
    this.attachments.set(name, attachment);
  }

  readonly serve = ({ method, path, headers, body }: Call): Reply => {
    if (headers["tppl-api-key"] !== this.apiKey) return refusal(401, 1, "Invalid API key");
    const [matched, byName, key] = ROUTE.exec(path) ?? [];
    if (matched === undefined) return refusal(404, 2, "No such route");
    if (key === undefined) {
      if (method === "POST") return this.store(undefined, body);
      return { status: 200, body: { applications: [...this.applications.values()] } };
    }
    const application = byName ? this.named(decodeURIComponent(key)) : this.applications.get(key);
    if (!application) return refusal(byName ? 400 : 404, 10051, "Unable to find the application");
    if (method === "GET") return { status: 200, body: application };
    if (!byName && method === "PUT") return this.store(key, body);
    if (!byName && method === "DELETE") return this.remove(key, application);
    return refusal(405, 3, "Method not allowed");
  };

  private store(existing: string | undefined, body: Json | undefined): Reply {
    if (!isObject(body) || typeof body.name !== "string" || !Array.isArray(body.ownerIdsAndTypes) || "id" in body) {
      return refusal(400, 4, "An application needs a name and owners, and takes no id");
    }
    if (this.named(body.name)?.id !== existing && this.named(body.name)) return refusal(400, 5, "The name is taken");
    const id = existing ?? randomUUID();
    const aliases = body.certificateIssuingTemplateAliasIdMap ?? {};
    const owners = body.ownerIdsAndTypes.toReversed();
    const application = { ...body, id, ownerIdsAndTypes: owners, certificateIssuingTemplateAliasIdMap: aliases };
    this.applications.set(id, application);
    if (this.attachments.get(body.name) === "until the aliases are emptied" && sameJson(aliases, {})) {
      this.attachments.delete(body.name);
    }
    return existing ? { status: 200, body: application } : { status: 201, body: { applications: [application] } };
  }

  private remove(id: string, application: JsonObject): Reply {
    const name = application.name as string;
    const attachment = this.attachments.get(name);
    if (attachment === undefined) {
      this.applications.delete(id);
      return { status: 200 };
    }
    if (attachment === "for one try") this.attachments.delete(name);
    return refusal(400, 20226, `Application ${name} is in use`, [name, `SERVICE_ACCOUNT(${randomUUID()})`]);
  }
}
