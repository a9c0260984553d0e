import { APP_CONFIGURATION_TYPES } from "./app-configuration.ts";
import type { AzureType } from "./azure-type.ts";
import { DEVICE_UPDATE_TYPES } from "./device-update.ts";
import { DIGITAL_TWINS_TYPES } from "./digital-twins.ts";
import { FOUNDRY_TYPES } from "./foundry.ts";
import { IOT_CENTRAL_TYPES } from "./iot-central.ts";
import { KEY_VAULT_TYPES } from "./key-vault.ts";
import { PURVIEW_TYPES } from "./purview.ts";
import { SEARCH_TYPES } from "./search.ts";
import { SYNAPSE_TYPES } from "./synapse.ts";

export const AZURE_TYPES: AzureType[] = [
  ...APP_CONFIGURATION_TYPES,
  ...KEY_VAULT_TYPES,
  ...SEARCH_TYPES,
  ...FOUNDRY_TYPES,
  ...SYNAPSE_TYPES,
  ...PURVIEW_TYPES,
  ...DIGITAL_TWINS_TYPES,
  ...IOT_CENTRAL_TYPES,
  ...DEVICE_UPDATE_TYPES,
];
