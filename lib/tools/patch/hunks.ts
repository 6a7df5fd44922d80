import { TerraError } from "../../base/mod.ts";
import { nearestLines } from "../../workspace/mod.ts";
import type { Hunk } from "./parse.ts";

/** An exact match wins over one that differs in the spaces at the ends of lines. */
const LOOSENINGS = [
  (line: string) => line,
  (line: string) => line.trimEnd(),
  (line: string) => line.trim(),
];

export const sideOf = ({ lines }: Hunk, without: "+" | "-"): string[] =>
  lines.filter(({ sign }) => sign !== without).map(({ text }) => text);

function indexOfRun(
  file: readonly string[],
  wanted: string[],
  from: number,
  atEnd = false,
): number {
  const last = file.length - wanted.length;
  for (const loosen of LOOSENINGS) {
    const run = wanted.map(loosen);
    for (let at = atEnd ? Math.max(from, last) : from; at <= last; at++) {
      if (run.every((line, offset) => line === loosen(file[at + offset] ?? ""))) return at;
    }
  }
  return -1;
}

function placeOf(hunk: Hunk, file: readonly string[], after: number): number {
  let from = after;
  for (const anchor of hunk.anchors) {
    const whole = indexOfRun(file, [anchor], from);
    from = whole >= 0 ? whole : file.findIndex((line, at) => at >= from && line.includes(anchor));
    if (from < 0) {
      throw new TerraError(`"@@ ${anchor}" was not found. Hunks must be in the file's order.`);
    }
  }
  const old = sideOf(hunk, "+");
  if (old.length === 0 && hunk.afterLine !== undefined) {
    if (hunk.afterLine >= after && hunk.afterLine <= file.length) return hunk.afterLine;
    throw new TerraError(
      `Nothing can be added after line ${hunk.afterLine}. Give the lines around the place.`,
    );
  }
  if (old.length === 0) return hunk.anchors.length > 0 && !hunk.atEnd ? from + 1 : file.length;
  const at = indexOfRun(file, old, from, hunk.atEnd);
  if (at >= 0) return at;
  const near = nearestLines(file.join("\n"), old.join("\n"));
  throw new TerraError(
    `These lines were not found, in this order:\n${old.join("\n")}\nThe nearest lines:\n${near}`,
  );
}

/**
 * Each hunk takes the first place that fits after the one before it. Lines that it keeps stay byte
 * for byte.
 */
export function withHunks(content: Buffer, hunks: readonly Hunk[]): Buffer {
  const [, mark = "", body = ""] = /^(\xef\xbb\xbf)?([^]*)$/.exec(content.toString("latin1")) ?? [];
  const lineEnd = /\r?\n/.exec(body)?.[0] ?? "\n";
  const isOpenEnded = body !== "" && !body.endsWith("\n");
  const raw = (isOpenEnded ? body + lineEnd : body).match(/[^\n]*\n/g) ?? [];
  const file = raw.map((line) => Buffer.from(line.replace(/\r?\n$/, ""), "latin1").toString());
  let result = mark;
  let position = 0;
  for (const hunk of hunks) {
    const place = placeOf(hunk, file, position);
    result += raw.slice(position, place).join("");
    position = place;
    for (const { sign, text } of hunk.lines) {
      if (sign === "+") result += Buffer.from(text).toString("latin1") + lineEnd;
      if (sign === " ") result += raw[position];
      if (sign !== "+") position++;
    }
  }
  result += raw.slice(position).join("");
  return Buffer.from(isOpenEnded ? result.replace(/\r?\n$/, "") : result, "latin1");
}
