import { isUtf8 } from "node:buffer";

// File names need not be UTF-8. The high bytes of such a name are kept as these private-use
// characters.
const BASE = 0xf700;
const ESCAPED = /[\uf780-\uf7ff]/;

export function nameFrom(bytes: Buffer): string {
  const text = bytes.toString();
  if (isUtf8(bytes) && !ESCAPED.test(text)) return text;
  return String.fromCharCode(...[...bytes].map((byte) => byte < 0x80 ? byte : BASE + byte));
}

/** The path as the file system knows it. */
export function nativePath(path: string): string | Buffer {
  if (!ESCAPED.test(path)) return path;
  return Buffer.concat(
    [...path].map((char) =>
      ESCAPED.test(char) ? Buffer.of(char.charCodeAt(0) - BASE) : Buffer.from(char)
    ),
  );
}

export const isPlainName = (name: string): boolean => !/[\ufffd\uf780-\uf7ff]/.test(name);
