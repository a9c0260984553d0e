/** The digits and exponent of a decimal, so that two spellings of one number compare equal. */
function essence(text: string): string {
  const [mantissa = "", exponent = "0"] = text.toLowerCase().replace(/^[+-]/, "").split("e");
  const [whole = "", fraction = ""] = mantissa.split(".");
  const digits = (whole + fraction).replace(/^0+/, "");
  let end = digits.length;
  while (digits[end - 1] === "0") end--;
  return end === 0 ? "0" : `${digits.slice(0, end)}e${Number(exponent) - fraction.length + digits.length - end}`;
}

export function isExactNumber(value: number): boolean {
  return Math.abs(value) <= Number.MAX_SAFE_INTEGER;
}

export const INEXACT_NUMBER = "this number is too large or too precise to be kept exactly; put it in quotes";

/**
 * Why a number may not be spelled this way, if it may not. Where it stays a number, `1.0` and `0.50` are harmless; where
 * it could end up in text, any spelling but the shortest would come out changed. The number may be a secret, so the
 * message does not quote it.
 */
export function spellingProblem(source: string, staysNumber: boolean): string | undefined {
  if (!/^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/.test(source)) {
    return "a number written like 010, 0x1F, +1, .5 or .inf would not be kept as it is; put it in quotes to keep the text, or write it as a plain decimal";
  }
  const value = Number(source);
  if (!isExactNumber(value) || essence(source) !== essence(String(value))) return INEXACT_NUMBER;
  if (staysNumber || String(value) === source) return undefined;
  return "a number written like 1.10 or 1e3 would become 1.1 or 1000; put it in quotes to keep the text, or write the number in its shortest form";
}
