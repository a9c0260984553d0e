// Whom a certificate was issued to. Its policy says only whom the next version will be issued to.
import { X509Certificate } from "node:crypto";
import { domainToASCII } from "node:url";
import { replaced, textOf } from "../../core/field-patterns.ts";
import { valueAt } from "../../core/json.ts";
import { ServiceError, type Present } from "../../model/driver.ts";

const SUBJECT = ["policy", "x509_props", "subject"];
const DNS_NAMES = ["policy", "x509_props", "sans", "dns_names"];
/** One `type=value` of a distinguished name. A separator in a value is quoted or escaped. */
const ATTRIBUTE = /([\w.]+)\s*=\s*(?:"((?:[^"]|"")*)"|((?:\\.|[^,;+\\]|\+(?!\s*[\w.]+=))*))/g;

interface Names {
  /** The values of the subject, without their types, which have several spellings (S and ST, E and emailAddress). */
  subject: string[];
  common: string[];
  dns: string[];
}

const plain = (text: string): string => text.trim().replace(/\s+/g, " ").toLowerCase();
const plainHost = (name: string): string => domainToASCII(name) || plain(name);

function hasAll(held: string[], wanted: string[]): boolean {
  const names = new Set(held);
  return wanted.every((name) => names.has(name));
}

function namesOf(subject: string, dnsNames: string[]): Names {
  const attributes = [...subject.matchAll(ATTRIBUTE)].map(([, type = "", quoted, bare = ""]) => ({
    type: type.toUpperCase(),
    value: plain(quoted?.replaceAll('""', '"') ?? bare.replace(/\\(.)/g, "$1")),
  }));
  return {
    subject: attributes.map(({ value }) => value),
    common: attributes.filter(({ type }) => type === "CN").map(({ value }) => value),
    dns: dnsNames.map(plainHost),
  };
}

/** An authority writes the rest of the subject from its own records, or leaves the subject out. */
function hasSubject(issued: Names, asked: Names, isSelfSigned: boolean): boolean {
  if (!isSelfSigned) return hasAll([...issued.common, ...issued.dns], asked.common);
  const hasOnlyThose = asked.subject.length === 0 || hasAll(asked.subject, issued.subject);
  return hasOnlyThose && hasAll(issued.subject, asked.subject) && hasAll(issued.common, asked.common);
}

/** An issuer may add the common name, and an authority the same domains with or without `www`. */
function hasDnsNames(issued: Names, asked: Names, isSelfSigned: boolean): boolean {
  const domainOf = (name: string): string => (isSelfSigned ? name : name.replace(/^(?:www|\*)\./, ""));
  const allowed = [...asked.dns, ...asked.common.map(plainHost)];
  return hasAll(issued.dns, asked.dns) && hasAll(allowed.map(domainOf), issued.dns.map(domainOf));
}

function opened(cer: string): X509Certificate {
  try {
    return new X509Certificate(Buffer.from(cer, "base64"));
  } catch (cause) {
    throw new ServiceError("refused", "the vault's cer is not an X.509 certificate", { cause });
  }
}

/** Adds `inEffect` where the current version has another subject or other DNS names than its policy asks for. */
export function withIssuedNames(live: Present): Present {
  const { body } = live;
  const cer = textOf(body, ["cer"]);
  if (cer === undefined) return live;
  const certificate = opened(cer);
  // Node gives no subject for a certificate that has only alternative names.
  const subject = ((certificate.subject as string | undefined) ?? "").replaceAll("\n", ", ");
  const dnsNames = (certificate.subjectAltName ?? "")
    .split(", ")
    .filter((name) => name.startsWith("DNS:"))
    .map((name) => name.slice("DNS:".length));
  const listed = valueAt(body, DNS_NAMES);
  const askedDnsNames = Array.isArray(listed) ? listed.filter((name) => typeof name === "string") : [];
  const asked = namesOf(textOf(body, SUBJECT) ?? "", askedDnsNames);
  const issued = namesOf(subject, dnsNames);
  const isSelfSigned = textOf(body, ["policy", "issuer", "name"])?.toLowerCase() === "self";

  let inEffect = body;
  if (!hasSubject(issued, asked, isSelfSigned)) inEffect = replaced(inEffect, SUBJECT, subject);
  if (!hasDnsNames(issued, asked, isSelfSigned)) inEffect = replaced(inEffect, DNS_NAMES, dnsNames);
  return inEffect === body ? live : { ...live, inEffect };
}
