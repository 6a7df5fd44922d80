import { isUtf8 } from "node:buffer";

const decoder = new TextDecoder();

/**
 * What a file's byte order mark declares. Terra guesses nothing: without one, a file is taken for
 * UTF-8.
 */
function utf16Of(content: Buffer): "utf-16le" | "utf-16be" | undefined {
  const mark = content.length >= 2 && content.readUint16BE(0);
  if (mark === 0xfffe) return "utf-16le";
  return mark === 0xfeff ? "utf-16be" : undefined;
}

/**
 * The content as UTF-8, with its mark, if it declares another encoding and keeps to it. Otherwise
 * as it is.
 */
export function asUtf8(content: Buffer): Buffer {
  const encoding = utf16Of(content);
  if (!encoding) return content;
  const utf8 = Buffer.from(new TextDecoder(encoding, { ignoreBOM: true }).decode(content));
  return encoded(utf8, encoding).equals(content) ? utf8 : content;
}

function encoded(utf8: Buffer, encoding: "utf-16le" | "utf-16be"): Buffer {
  const littleEndian = Buffer.from(utf8.toString().replace(/^\ufeff?/, "\ufeff"), "utf16le");
  return encoding === "utf-16le" ? littleEndian : littleEndian.swap16();
}

/** `utf8` in the encoding that `original` declares. */
export function inEncodingOf(original: Buffer | undefined, utf8: Buffer): Buffer {
  const encoding = original && asUtf8(original) !== original && utf16Of(original);
  return encoding ? encoded(utf8, encoding) : utf8;
}

export const isBinary = (utf8: Buffer): boolean => utf8.subarray(0, 8000).includes(0);

/**
 * A file as the model is shown it. `undefined` for a binary one. Text that is not `exact` has
 * U+FFFD for some bytes.
 */
export function shownText(content: Buffer): { text: string; exact: boolean } | undefined {
  const utf8 = asUtf8(content);
  return isBinary(utf8) ? undefined : { text: decoder.decode(utf8), exact: isUtf8(utf8) };
}
