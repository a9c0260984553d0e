import { createHash, KeyObject, webcrypto, X509Certificate } from "node:crypto";
import { Socket } from "node:net";
import { createSecureContext, TLSSocket } from "node:tls";
import * as x509 from "@peculiar/x509";
import type { JsonObject } from "../../../../shared/core/json.ts";
import { asList, asObject, asText, unixTime } from "../../values.ts";
import { badParameter } from "./objects.ts";

/** What a vault keeps of one certificate. */
export interface CertificateMaterial {
  cer: string;
  x5t: string;
  subject: string;
  notBefore: number;
  notAfter: number;
  publicKey: JsonObject;
  /** The value of the secret that goes with it. */
  secret: string;
}

export const PEM = "application/x-pem-file";
export const PKCS12 = "application/x-pkcs12";

/** One pair for each kind of key, because making an RSA pair is slow. */
const keyPairs = new Map<string, Promise<webcrypto.CryptoKeyPair>>();

function keysFor({ kty, key_size, crv }: JsonObject): Promise<webcrypto.CryptoKeyPair> {
  const algorithm = asText(kty).startsWith("EC")
    ? { name: "ECDSA", namedCurve: asText(crv) || "P-256" }
    : {
        name: "RSASSA-PKCS1-v1_5",
        modulusLength: Number(key_size ?? 2048),
        publicExponent: Uint8Array.of(1, 0, 1),
        hash: "SHA-256",
      };
  const pair =
    keyPairs.get(JSON.stringify(algorithm)) ?? webcrypto.subtle.generateKey(algorithm, true, ["sign", "verify"]);
  keyPairs.set(JSON.stringify(algorithm), pair);
  return pair;
}

export function materialOf(certificate: X509Certificate, secret: string): CertificateMaterial {
  return {
    cer: certificate.raw.toString("base64"),
    x5t: createHash("sha1").update(certificate.raw).digest("base64url"),
    subject: certificate.subject.split("\n").join(", "),
    notBefore: unixTime(Date.parse(certificate.validFrom)),
    notAfter: unixTime(Date.parse(certificate.validTo)),
    publicKey: certificate.publicKey.export({ format: "jwk" }) as JsonObject,
    secret,
  };
}

/** A self-signed certificate that follows a vault's policy, and the signing request for it. */
export async function issue(policy: JsonObject, now: number): Promise<{ material: CertificateMaterial; csr: string }> {
  const { subject, sans, validity_months } = asObject(policy.x509_props);
  const names = asList(asObject(sans).dns_names).map((value) => ({ type: "dns" as const, value: asText(value) }));
  const notAfter = new Date(now);
  notAfter.setUTCMonth(notAfter.getUTCMonth() + Number(validity_months ?? 12));
  try {
    const keys = await keysFor(asObject(policy.key_props));
    const request = {
      name: (asText(subject) || `CN=${names[0]?.value ?? ""}`).replace(/(^|,)\s*\w+=/g, (type) =>
        type.toUpperCase().replace(/\bS=/, "ST="),
      ),
      keys,
      signingAlgorithm: { name: keys.publicKey.algorithm.name, hash: "SHA-256" },
      extensions: names.length > 0 ? [new x509.SubjectAlternativeNameExtension(names)] : [],
    };
    const certificate = await x509.X509CertificateGenerator.createSelfSigned({
      ...request,
      notBefore: new Date(now - 600_000),
      notAfter,
    });
    const pem = `${KeyObject.from(keys.privateKey).export({ type: "pkcs8", format: "pem" }).toString()}${certificate.toString("pem")}\n`;
    const secret = asObject(policy.secret_props).contentType === PEM ? pem : btoa(pem);
    const csr = (await x509.Pkcs10CertificateRequestGenerator.create(request)).toString("base64");
    return { material: materialOf(new X509Certificate(pem), secret), csr };
  } catch (error) {
    throw badParameter(`Property policy has an invalid value: ${String(error)}`);
  }
}

/** A private key and self-signed certificate as PEM, for tests that need something to import. */
export async function selfSignedPem(subject: string): Promise<string> {
  const policy = { x509_props: { subject }, key_props: { kty: "EC" }, secret_props: { contentType: PEM } };
  return (await issue(policy, Date.now())).material.secret;
}

/** Opens an import's value: PEM as text or base64, or base64 of a PFX. It must hold the certificate's private key. */
export function openImport(
  value: string,
  passphrase: string | undefined,
): { material: CertificateMaterial; contentType: string } {
  const bytes = value.includes("-----BEGIN") ? Buffer.from(value) : Buffer.from(value, "base64");
  const isPem = bytes.includes("-----BEGIN");
  try {
    // Node reads PFX only on its way into a TLS context.
    const secureContext = createSecureContext(
      isPem ? { key: bytes, cert: bytes, passphrase } : { pfx: bytes, passphrase },
    );
    const socket = new TLSSocket(new Socket(), { secureContext });
    const certificate = socket.getX509Certificate();
    socket.destroy();
    if (!certificate) throw new Error("no certificate");
    return { material: materialOf(certificate, isPem ? bytes.toString() : value), contentType: isPem ? PEM : PKCS12 };
  } catch {
    throw badParameter(
      "The specified X.509 certificate content can not be read. Check its format, private key and password.",
    );
  }
}
