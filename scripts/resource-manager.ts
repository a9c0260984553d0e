// The calls that the deployment hooks make to Azure Resource Manager, as whoever deploys.
import type { TokenCredential } from "@azure/core-auth";
import {
  bearerTokenAuthenticationPolicy,
  createDefaultHttpClient,
  createPipelineFromOptions,
  createPipelineRequest,
  RestError,
  type HttpClient,
  type HttpMethods,
} from "@azure/core-rest-pipeline";
import { AzureCliCredential, AzureDeveloperCliCredential, ChainedTokenCredential } from "@azure/identity";

export function deployerCredential(tenantId: string | undefined): TokenCredential {
  return new ChainedTokenCredential(
    new AzureDeveloperCliCredential({ tenantId }),
    new AzureCliCredential({ tenantId }),
  );
}

/** Its pipeline signs in, and repeats a request that was throttled or failed in passing. */
export class ResourceManager {
  readonly #url: string;
  readonly #httpClient: HttpClient;
  readonly #pipeline = createPipelineFromOptions({});

  constructor(url: string, credential: TokenCredential, httpClient = createDefaultHttpClient()) {
    this.#url = url;
    this.#httpClient = httpClient;
    this.#pipeline.addPolicy(bearerTokenAuthenticationPolicy({ credential, scopes: new URL(".default", url).href }));
  }

  async send<Body>(method: HttpMethods, path: string, body?: object): Promise<Body> {
    const request = createPipelineRequest({ method, url: new URL(path, this.#url).href, body: JSON.stringify(body) });
    request.headers.set("content-type", "application/json");
    const { status, bodyAsText } = await this.#pipeline.sendRequest(this.#httpClient, request);
    if (status >= 300)
      throw new RestError(`${method} ${path} answered ${status}: ${bodyAsText ?? ""}`, { statusCode: status });
    return (bodyAsText ? JSON.parse(bodyAsText) : {}) as Body;
  }

  async list<Item>(path: string): Promise<Item[]> {
    const items: Item[] = [];
    let next: string | null | undefined = path;
    while (next) {
      const page: { value: Item[]; nextLink?: string | null } = await this.send("GET", next);
      items.push(...page.value);
      next = page.nextLink;
    }
    return items;
  }
}
