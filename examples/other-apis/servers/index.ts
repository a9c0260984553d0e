// Starts the three simulated services on loopback, and says how Trimtab reaches them.
import { readFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { startSimulator, type Simulator } from "../../../local/simulator/simulator.ts";
import { Kubernetes } from "./kubernetes.ts";
import { Ros } from "./ros.ts";
import { TlsProtect } from "./tls-protect.ts";

export const HOSTS = { tlsProtect: "api.venafi.cloud", ros: "ros.aliyuncs.com", kubernetes: "cluster.example.test" };

export interface Servers {
  simulator: Simulator;
  tlsProtect: TlsProtect;
  ros: Ros;
  kubernetes: Kubernetes;
  /** Settings for Trimtab, and the stacks' value `ros_endpoint`. */
  environment: Record<string, string>;
}

export async function startServers(): Promise<Servers> {
  const simulator = await startSimulator();
  const [tlsProtect, ros, kubernetes] = [new TlsProtect(), new Ros(), new Kubernetes()];
  simulator.mount(HOSTS.tlsProtect, tlsProtect.serve);
  simulator.mount(HOSTS.ros, ros.serve);
  simulator.mount(HOSTS.kubernetes, kubernetes.serve);
  // Alibaba's SDK does not go through the simulator's proxy, so ROS gets a port of its own.
  const rosEndpoint = await simulator.listenAs(HOSTS.ros);

  const environment = {
    ...simulator.environment,
    TRIMTAB_TYPES: fileURLToPath(new URL("../types", import.meta.url)),
    TRIMTAB_ALLOWED_HOSTS: `${rosEndpoint},${HOSTS.kubernetes}`,
    TRIMTAB_VAR_ros_endpoint: rosEndpoint,
    TLSPC_API_KEY: tlsProtect.apiKey,
    ALIBABA_CLOUD_ACCESS_KEY_ID: ros.key.id,
    ALIBABA_CLOUD_ACCESS_KEY_SECRET: ros.key.secret,
    KUBERNETES_TOKEN: kubernetes.token,
    KUBERNETES_CA: await readFile(simulator.environment.TRIMTAB_CA_FILE, "utf8"),
  };
  return { simulator, tlsProtect, ros, kubernetes, environment };
}
