import type { Service } from "../protocol.ts";
import { appConfiguration } from "./app-configuration/index.ts";
import { keyVault } from "./key-vault/index.ts";
import { search } from "./search/index.ts";
import { synapse } from "./synapse/index.ts";

export const services: Service[] = [appConfiguration, keyVault, search, synapse];
