import { commonError, requireVersion, type Service } from "../../protocol.ts";
import { router } from "../../router.ts";
import { artifactRoutes, carryOut, seedWorkspace } from "./artifacts.ts";
import { finishDue, poll } from "./operations.ts";
import { workspaceRoutes } from "./workspace.ts";

const VERSIONS =
  /^(2020-12-01|2021-04-01|(2019-06-01|2020-08-01|2021-06-01|2021-11-01|2022-12-01|2023-04-18)-preview)$/;

const route = router({
  ...artifactRoutes,
  ...workspaceRoutes,
  "/operationResults/:id": { GET: poll },
  "/notebookOperationResults/:id": { GET: poll },
  "/libraryOperationResults/:id": { GET: poll },
});

export const synapse: Service = {
  audiences: {
    ".dev.azuresynapse.net": ["https://dev.azuresynapse.net"],
    ".dev.azuresynapse.usgovcloudapi.net": ["https://dev.azuresynapse.usgovcloudapi.net"],
    ".dev.azuresynapse.azure.cn": ["https://dev.azuresynapse.azure.cn"],
  },
  seed: seedWorkspace,
  settle(call) {
    finishDue(call, carryOut);
  },
  serve(call) {
    requireVersion(call, VERSIONS);
    return route(call);
  },
  // A missing artifact is the one recorded error, and it has no `error` wrapper.
  error: (refusal) =>
    refusal.extra.bare
      ? { status: refusal.status, body: { code: refusal.code, message: refusal.message } }
      : commonError(refusal),
};
