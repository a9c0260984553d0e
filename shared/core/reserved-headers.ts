/** Headers that say who calls, where to, with what verb, on what condition, or where a message ends. */
const RESERVED =
  /^(authorization|host|cookie|connection|keep-alive|upgrade|expect|te|trailer|transfer-encoding|content-length|accept-encoding|sync-token|forwarded|if-.*|proxy-.*|x-forwarded-.*|x-(original|rewrite)-url|x-(http-)?method(-override)?)$/i;

export const RESERVED_HEADER_PROBLEM = "this header is set by Trimtab and cannot be replaced";

/** Whether a resource's own headers must leave this one to Trimtab. */
export function isReservedHeader(name: string): boolean {
  return RESERVED.test(name);
}
