import { readFileSync } from "node:fs";
import { request as httpRequest } from "node:http";
import { Agent } from "node:https";
import { connect } from "node:tls";
import { AppConfigurationClient } from "@azure/app-configuration";
import { createDefaultHttpClient, type HttpClient } from "@azure/core-rest-pipeline";
import { CertificateClient } from "@azure/keyvault-certificates";
import { KeyClient } from "@azure/keyvault-keys";
import { SecretClient } from "@azure/keyvault-secrets";
import { SearchClient, SearchIndexClient, SearchIndexerClient } from "@azure/search-documents";
import { credential } from "../../local/simulator/identity.ts";
import type { Simulator } from "../../local/simulator/simulator.ts";

type Reachable = Pick<Simulator, "environment">;

/** The SDK's own transport, on connections that can only go to the simulator's proxy. */
export function httpClientFor({ environment }: Reachable): HttpClient {
  const ca = readFileSync(environment.TRIMTAB_CA_FILE);
  const agent = new Agent({ keepAlive: true });
  agent.createConnection = ({ host, port }, done) => {
    httpRequest(environment.HTTPS_PROXY, { method: "CONNECT", path: `${String(host)}:${String(port)}`, agent: false })
      .on("connect", (response, socket) => {
        if (response.statusCode === 200) done?.(null, connect({ socket, ca, servername: host ?? undefined }));
        else done?.(new Error(`The proxy answered ${String(response.statusCode)}.`), socket.destroy());
      })
      .on("error", (error) => done?.(error, undefined as never))
      .end();
    return undefined;
  };
  const transport = createDefaultHttpClient();
  return { sendRequest: (request) => transport.sendRequest(Object.assign(request, { agent })) };
}

/** Microsoft's own clients for a simulator, each made from a host name. Their requests are logged like any other. */
export function vendorClients(simulator: Reachable) {
  const options = { httpClient: httpClientFor(simulator), retryOptions: { maxRetries: 0 } };
  return {
    appConfiguration: (host: string) => new AppConfigurationClient(`https://${host}`, credential, options),
    secrets: (host: string) => new SecretClient(`https://${host}`, credential, options),
    keys: (host: string) => new KeyClient(`https://${host}`, credential, options),
    certificates: (host: string) => new CertificateClient(`https://${host}`, credential, options),
    searchIndexes: (host: string) => new SearchIndexClient(`https://${host}`, credential, options),
    searchIndexers: (host: string) => new SearchIndexerClient(`https://${host}`, credential, options),
    searchDocuments: (host: string, index: string) =>
      new SearchClient<Record<string, unknown>>(`https://${host}`, index, credential, options),
  };
}
