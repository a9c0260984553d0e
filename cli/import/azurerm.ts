// The three azurerm resources that live in a data plane, as the bodies that the provider sends for them.
import { isObject, type Json, type JsonObject, type Path } from "../../shared/core/json.ts";
import { filled, KEY_VALUES, textIn, NotImportable, type ConvertedResource } from "./found.ts";
import type { TerraformInstance } from "./terraform-state.ts";

const FLAG_TYPE = "application/vnd.microsoft.appconfig.ff+json;charset=utf-8";
const REFERENCE_TYPE = "application/vnd.microsoft.appconfig.keyvaultref+json;charset=utf-8";
const FILTERS: Path = ["value", "conditions"];

export function fromConfigurationKey(instance: TerraformInstance, note: (message: string) => void): ConvertedResource {
  const { type, value, vault_key_reference: uri = null, content_type, tags } = instance.attributes;
  const content: JsonObject =
    type === "vault"
      ? { content_type: REFERENCE_TYPE, value: JSON.stringify({ uri }) }
      : { ...filled({ content_type }), value: value ?? "" };
  return {
    ...inStore(instance, textIn(instance.attributes, "key"), note),
    body: { ...content, ...filled({ tags }) },
    secretPaths: marked(instance, { value: ["value"], vault_key_reference: ["value"], content_type: ["content_type"] }),
  };
}

export function fromFeature(instance: TerraformInstance, note: (message: string) => void): ConvertedResource {
  const { key, description, enabled, tags } = instance.attributes;
  const id = textIn(instance.attributes, "name");
  const filters = clientFilters(instance.attributes);
  if (filters === undefined) note("Its custom filters, exclusions or recurrence stay as the service has them.");
  const conditions = filters && { client_filters: filters };
  return {
    ...inStore(instance, `.appconfig.featureflag/${typeof key === "string" && key !== "" ? key : id}`, note),
    body: {
      content_type: FLAG_TYPE,
      value: filled({ id, description, enabled: enabled === true, conditions }),
      ...filled({ tags }),
    },
    secretPaths: marked(instance, {
      description: ["value", "description"],
      enabled: ["value", "enabled"],
      percentage_filter_value: FILTERS,
      targeting_filter: FILTERS,
      timewindow_filter: FILTERS,
    }),
    ignoredPaths: filters ? [] : [FILTERS],
  };
}

export function fromVaultSecret(instance: TerraformInstance): ConvertedResource {
  const { value, content_type: contentType, not_before_date, expiration_date, tags } = instance.attributes;
  const attributes = filled({ nbf: unixTime(not_before_date), exp: unixTime(expiration_date) });
  return {
    type: "Microsoft.KeyVault/vaults/secrets@7.4",
    parent_id: hostOf(instance, "key_vault_id", "vault.azure.net"),
    name: textIn(instance.attributes, "name"),
    body: filled({ value, contentType, attributes, tags }),
    secretPaths: [["value"], ...marked(instance, { content_type: ["contentType"] })],
  };
}

function inStore(
  instance: TerraformInstance,
  name: string,
  note: (message: string) => void,
): Omit<ConvertedResource, "body" | "secretPaths"> {
  const { label, locked } = instance.attributes;
  if (locked === true) note("It is locked and stays so. Unlock it before Trimtab has to change it.");
  return {
    type: `${KEY_VALUES}@1.0`,
    parent_id: hostOf(instance, "configuration_store_id", "azconfig.io"),
    name,
    label: typeof label === "string" && label !== "" ? label : undefined,
  };
}

/** The id is a data-plane URL, which also tells the cloud. Old states have only a Resource Manager id. */
function hostOf({ attributes }: TerraformInstance, parent: string, publicDomain: string): string {
  const { id } = attributes;
  if (typeof id === "string" && URL.canParse(id)) return new URL(id).host;
  return `${textIn(attributes, parent).replace(/.*\//, "").toLowerCase()}.${publicDomain}`;
}

/** Where the attributes that are marked sensitive end up in the body. */
function marked({ sensitive }: TerraformInstance, places: Record<string, Path>): Path[] {
  const known = new Map(Object.entries(places));
  return sensitive.flatMap((path) => {
    const place = path[0] === "tags" ? path : known.get(String(path[0]));
    return place ? [place] : [];
  });
}

function unixTime(date: Json | undefined): number | undefined {
  if (typeof date !== "string" || date === "") return undefined;
  const time = Date.parse(date);
  if (Number.isNaN(time)) throw new NotImportable("One of its dates cannot be read.");
  return Math.floor(time / 1000);
}

function blocks(value: Json | undefined): JsonObject[] {
  return Array.isArray(value) ? value.filter(isObject) : [];
}

/** In the provider's order. Undefined where the state holds kinds that are not rebuilt here. */
function clientFilters(attributes: JsonObject): Json[] | undefined {
  const { percentage_filter_value: percentage, custom_filter } = attributes;
  const audiences = blocks(attributes.targeting_filter);
  const windows = blocks(attributes.timewindow_filter);
  const others = [custom_filter, ...audiences.map((one) => one.exclusion), ...windows.map((one) => one.recurrence)];
  if (others.some((other) => blocks(other).length > 0)) return undefined;

  const filters: Json[] = [];
  if (percentage) filters.push({ name: "Microsoft.Percentage", parameters: { Value: percentage } });
  for (const { default_rollout_percentage: DefaultRolloutPercentage, users: Users, groups } of audiences) {
    const Groups = blocks(groups).map((group) =>
      filled({ Name: group.name, RolloutPercentage: group.rollout_percentage }),
    );
    filters.push({
      name: "Microsoft.Targeting",
      parameters: { Audience: filled({ DefaultRolloutPercentage, Users, Groups }) },
    });
  }
  for (const { start, end } of windows) {
    filters.push({ name: "Microsoft.TimeWindow", parameters: filled({ Start: start, End: end }) });
  }
  return filters;
}
