// Secrets that nobody marked, but that their name or shape gives away, in any type.
import type { Json, JsonObject, Path } from "../json.ts";
import type { Span } from "./spellings.ts";

const KEYS =
  "account|access|api|app|auth|private|shared|subscription|functions?|master|servicePrincipal|sas|secret|primary|secondary|signing|encryption|admin|storage";
const TOKENS = "access|refresh|sas|api|auth|security|session|bearer";
/** How the name of a credential ends: `AccountKey`, `SharedAccessKey`, `client_secret`, `x-api-key`. */
const NAME = `(?:password|passwd|passphrase|pwd|secret|encryptedCredential|SharedAccessSignature|(?:${KEYS})[-_]?key|(?:${TOKENS})[-_]?token)`;
/** Besides: a header, what Synapse's connectors call theirs, and the settings that give Spark a storage account. */
const MEMBER_NAME = new RegExp(
  [
    `${NAME}$`,
    "^(?:authorization|pfx|privateKeyContent|credString|servicePrincipalCredential)$",
    String.raw`fs\.azure\.(?:account\.key|sas\.[^.]+)\.[^.]+\.(?:blob|dfs)\.`,
  ].join("|"),
  "i",
);

/** A switch, or App Configuration's reference to a secret in a vault. */
const NO_CREDENTIAL = /^(?:true|false|null|none|\{\s*"uri"\s*:\s*"[^"]*"\s*\})$/i;

/** Where a vault keeps something, which is not that thing. */
const VAULT_ADDRESS = /^https:\/\/[\w.-]+\/(?:secrets|keys|certificates)\/[\w-]+(?:\/[\da-f]{32})?\/?$/i;

/** A mask, or a template's gap for a value that comes later. */
const STAND_IN = /^(?:\*{3,}|<[\w -]+>|\(sensitive\)|\(known after apply\)|[@$]\{.*|\{\{.*|\{\d+\}|@\w+\(.*)$/s;

const QUOTED = String.raw`\\?"(?<double>[^"\n]{1,4096})"|'(?<single>[^'\n]{1,4096})'`;
/** Quoted as in a connection string, or else up to the next separator. */
const SETTING_VALUE = String.raw`${QUOTED}|(?<bare>[^;"'\s=][^;"\n]*)`;

/** In each, the one named group that matched is the secret. */
const SHAPES = [
  `${NAME}=(?:${SETTING_VALUE})`,
  // With spaces it may be code that fetches a secret, unless it is quoted or in the midst of a connection string.
  `${NAME} = ?(?:${QUOTED})`,
  String.raw`; ?(?:password|pwd) {1,8}= {0,8}(?:${SETTING_VALUE})`,
  String.raw`^(?:password|pwd) {1,8}= {0,8}(?<first>[^;"'\s=(][^;"\n(]{0,256}); ?\w[\w ]{0,40}=`,
  // A line of YAML or a header. With more than one word it is likely prose, and with brackets code.
  String.raw`(?:^|\n)[ \t-]{0,40}[\w.-]{0,80}${NAME}: {1,8}(?:${QUOTED}|(?<word>[^\s"'|>{[(][^\s(]{0,4096})(?=[ \t]{0,8}(?:[\r\n]|$)))`,
  String.raw`${NAME}' ?: ?'(?<python>[^'\n]{1,4096})`,
  String.raw`\bAuthorization["']?: ?["']?(?:Basic|Bearer) (?<header>[\w.~+/=-]+)`,
  String.raw`(?:${NAME}|"authorization)\\?" ?: ?\\?"(?<member>(?:[^"\\]|\\[^"]){1,4096})`,
  String.raw`(?:[?&](?:amp;)?(?:sig|signature|code|token)|^sig)=(?<parameter>[^&\s"';]+)`,
  String.raw`://[^\s/:@"]{0,256}:(?<password>[^\s/@"]{1,256})@`,
  String.raw`\bBearer (?<token>[\w.~+/=-]{20,})`,
  String.raw`PRIVATE KEY-----(?<pem>[^-]{16,})`,
].map((shape) => new RegExp(shape, "dgi"));

export function isCredential(name: string | number | undefined, value: Json): boolean {
  if (typeof name !== "string" || typeof value !== "string") return false;
  return value !== "" && MEMBER_NAME.test(name) && mayBeSecret(value);
}

/** The value of a setting such as `Db:Password`, where it is the resource that bears the name. */
export function secretByName(name: string | undefined, body: JsonObject | undefined): Path[] {
  return isCredential(name, body?.value ?? null) ? [["value"]] : [];
}

function mayBeSecret(text: string): boolean {
  return !STAND_IN.test(text) && !NO_CREDENTIAL.test(text) && !VAULT_ADDRESS.test(text);
}

export function findCredentials(text: string): Span[] {
  const spans: Span[] = [];
  // Every shape has one of these, and most texts have none.
  if (!/[=: ]/.test(text)) return spans;
  for (const shape of SHAPES) {
    // `matchAll` copies its pattern, which costs far more than a search that finds nothing.
    if (text.search(shape) === -1) continue;
    for (const { indices } of text.matchAll(shape)) {
      const groups: Record<string, Span | undefined> = indices?.groups ?? {};
      const span = Object.values(groups).find((group) => group !== undefined);
      if (span && mayBeSecret(text.slice(...span))) spans.push(span);
    }
  }
  return spans;
}

export function credentialsIn(text: string): string[] {
  return findCredentials(text).map((span) => text.slice(...span));
}

const MAY_NAME_CREDENTIAL = /key|token|secret|pass|pwd|auth|cred|conn|sig|sas|cert|cookie|(?:^|_)pat$/i;
/** Short words or numbers with marks between them, as in `gpt-4o`, `westeurope` or `application/json`. */
const PLAIN_WORDS = /^[a-z\d]{1,12}(?:[-_./ ][a-z\d]{1,12}){0,3}$|^[A-Z]{1,12}$|^[A-Z][a-z]{1,11}$/;

/** For a member of a map that is secret only because any of its members might be. */
export function isPlainSetting(name: string, value: string): boolean {
  return !MAY_NAME_CREDENTIAL.test(name) && PLAIN_WORDS.test(value);
}
