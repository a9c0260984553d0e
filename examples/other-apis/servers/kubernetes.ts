// Reading one Service from a Kubernetes API server.
import { randomUUID } from "node:crypto";
import type { Call, Reply } from "../../../local/simulator/simulator.ts";
import type { JsonObject } from "../../../shared/core/json.ts";

export const BALANCER_LABEL = "service.k8s.alibaba/loadbalancer-id";

function failure(code: number, reason: string, message: string, details?: JsonObject): Reply {
  const status = { kind: "Status", apiVersion: "v1", status: "Failure", reason, message, code };
  return { status: code, body: { ...status, ...(details && { details }) } };
}

export class Kubernetes {
  readonly token = randomUUID();
  private readonly labels = new Map<string, Record<string, string>>();

  /** Makes the Service `namespace/name`, or replaces its labels. */
  putService(service: string, labels: Record<string, string>): void {
    this.labels.set(service, labels);
  }

  readonly serve = ({ method, path, headers }: Call): Reply => {
    if (headers.authorization !== `Bearer ${this.token}`) return failure(401, "Unauthorized", "Unauthorized");
    if (method !== "GET") return failure(403, "Forbidden", "this token may only get services");
    const [, namespace = "", name = ""] = /^\/api\/v1\/namespaces\/([^/]+)\/services\/([^/]+)$/.exec(path) ?? [];
    const labels = this.labels.get(`${namespace}/${name}`);
    if (!labels) return failure(404, "NotFound", `services "${name}" not found`, { name, kind: "services" });
    // Empty labels and an empty list of addresses are left out.
    const metadata = { name, namespace, ...(Object.keys(labels).length > 0 && { labels }) };
    const loadBalancer: JsonObject = BALANCER_LABEL in labels ? { ingress: [{ ip: "192.0.2.10" }] } : {};
    const spec = { type: "LoadBalancer", ports: [{ port: 443, protocol: "TCP" }] };
    return { status: 200, body: { apiVersion: "v1", kind: "Service", metadata, spec, status: { loadBalancer } } };
  };
}
