import { isUtf8 } from "node:buffer";
import { Masker } from "../base/mod.ts";
import { isBinary } from "../workspace/mod.ts";

const CUT_MARK = /\[… (?:line cut; see|cut: the output is)/g;

const countOf = (text: string, pattern: RegExp | string) => text.split(pattern).length;
const beyondAscii = (content: Buffer) => content.toString("latin1").replace(/[\0-\x7f]+/g, "");

const LOSES_SECRET =
  `holds a secret that you saw as "${Masker.MARK}", and would lose it. Use edit_file around that place.`;
const NOT_UTF8 = "is not UTF-8, and declares no encoding, so its other letters would be spoilt. " +
  "Use edit_file on plain ASCII, or convert it with iconv.";

/**
 * Why a change is harmful, if it writes back the masked, cut or misread text that the model was
 * shown. The words follow the file's name in a sentence.
 */
export function writtenBack(before: Buffer, after: Buffer, masker: Masker): string | undefined {
  const gains = (mark: RegExp | string) =>
    countOf(after.toString(), mark) > countOf(before.toString(), mark);
  if (after.includes(Masker.MARK) && gains(Masker.MARK) && losesSecret(before, after, masker)) {
    return LOSES_SECRET;
  }
  if (after.includes("[… ") && gains(CUT_MARK)) {
    return "would get Terra's note of a cut in place of what was cut. Use edit_file.";
  }
  const replaces = after.includes("\ufffd") && !before.includes("\ufffd") && !isUtf8(before) &&
    !isBinary(before);
  return replaces ? NOT_UTF8 : undefined;
}

function losesSecret(before: Buffer, after: Buffer, masker: Masker): boolean {
  return masker.secretsIn(before.toString()).some((secret) => !after.includes(secret));
}

/**
 * Why a file tool must not make this change, if it must not. Both contents are as `asUtf8` gives
 * them.
 */
export function harmOfEdit(
  before: Buffer,
  after: Buffer,
  wholeFile: boolean,
  masker: Masker,
): string | undefined {
  if (wholeFile && isBinary(before)) {
    return "is binary, or text in an encoding that it does not declare. To replace it, remove it first.";
  }
  if (!isUtf8(before) && beyondAscii(before) !== beyondAscii(after)) return NOT_UTF8;
  if (wholeFile && losesSecret(before, after, masker)) return LOSES_SECRET;
  return writtenBack(before, after, masker);
}
