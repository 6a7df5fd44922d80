/**
 * A first guess, before the endpoint reports real usage. A Chinese character costs about what four
 * letters do.
 */
export function estimateTokens(text: string): number {
  // Such characters take three bytes, so the surplus of bytes over length counts them without a
  // scan.
  const wide = (Buffer.byteLength(text) - text.length) / 2;
  return Math.ceil(Math.max(0, text.length - wide) / 3.7 + wide);
}
