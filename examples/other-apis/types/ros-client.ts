// One call through Alibaba's SDK, within Trimtab's rate budget and with its errors classed.
import { readFileSync } from "node:fs";
import { rootCertificates } from "node:tls";
import { $OpenApiUtil } from "@alicloud/openapi-core";
import Client from "@alicloud/ros20190910";
import type { Call, ErrorKind, ServiceError } from "../../../shared/model/driver.ts";
import type { Toolkit } from "../../../shared/services/toolkit.ts";

type Ask = <T>(
  call: Call,
  rate: "read" | "write",
  request: (ros: Client, regionId: string) => Promise<T>,
) => Promise<T>;

interface SdkError extends Error {
  code?: string;
  statusCode?: number;
  data?: { Message?: string };
}

/** The SDK takes no abort signal, so a call must end well within a lease by itself. */
const TIMEOUT_MS = 10_000;
const NOT_SENT = /^(ENOTFOUND|EAI_AGAIN|ECONNREFUSED)$|CERT|^UNABLE_TO_VERIFY/;

export function codeOf(error: unknown): string | undefined {
  return (error as Partial<ServiceError>).details?.code;
}

function kindOf({ code = "", statusCode }: SdkError): ErrorKind {
  if (statusCode === undefined) return NOT_SENT.test(code) ? "network" : "transient";
  if (statusCode === 429 || code.startsWith("Throttling")) return "throttled";
  if (code === "ActionInProgress") return "busy";
  if (code === "StackExists") return "stale";
  // An earlier copy of this request is still running, so it may yet take effect.
  if (code === "LastTokenProcessing" || statusCode >= 500) return "transient";
  return statusCode === 401 || statusCode === 403 ? "access" : "refused";
}

export function connect({ environment, origin, placeholders, ServiceError }: Toolkit): Ask {
  const caFile = environment.TRIMTAB_CA_FILE;
  const ca = caFile ? [...rootCertificates, readFileSync(caFile, "utf8")].join("\n") : undefined;

  return async (call, rate, request) => {
    const { ALIBABA_CLOUD_ACCESS_KEY_ID: accessKeyId, ALIBABA_CLOUD_ACCESS_KEY_SECRET: accessKeySecret } = environment;
    if (!accessKeyId || !accessKeySecret) {
      throw new ServiceError("refused", "there is no key for ROS", {
        next: "Set ALIBABA_CLOUD_ACCESS_KEY_ID and ALIBABA_CLOUD_ACCESS_KEY_SECRET where Trimtab runs.",
      });
    }
    const { host, protocol } = new URL(origin(call.address));
    const regionId = placeholders(call.address).region ?? "";
    const timeouts = { connectTimeout: TIMEOUT_MS, readTimeout: TIMEOUT_MS };
    // Without retryOptions the SDK sends each request once, which leaves repeating to Trimtab.
    const config = { accessKeyId, accessKeySecret, regionId, endpoint: host, protocol: protocol.slice(0, -1), ca };
    const ros = new Client(new $OpenApiUtil.Config({ ...config, ...timeouts }));

    await call.session.admit(rate);
    return request(ros, regionId).catch((cause: unknown) => {
      const error = cause as SdkError;
      const { code, statusCode: status, data } = error;
      // The SDK's own message for a failed connection quotes the URL, and so every parameter.
      const words = data?.Message ?? "no answer";
      throw new ServiceError(kindOf(error), `${host}: ${code ?? error.name}: ${words}`, { status, code });
    });
  };
}
