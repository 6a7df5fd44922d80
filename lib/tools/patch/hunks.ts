import { listed, TerraError } from "../../base/mod.ts";
import { indentOf, type IndentPair, nearestLines, reindented } from "../../workspace/mod.ts";
import type { Hunk } from "./parse.ts";

/** An exact match wins over one that differs in the spaces at the ends of lines. */
const LOOSENINGS = [
  (line: string) => line,
  (line: string) => line.trimEnd(),
  (line: string) => line.trim(),
];

export const sideOf = ({ lines }: Hunk, without: "+" | "-"): string[] =>
  lines.filter(({ sign }) => sign !== without).map(({ text }) => text);

/** Where `wanted` stands in the file, at the strictest reading that finds it at all. */
function runsOf(file: readonly string[], wanted: string[], from: number, atEnd = false): number[] {
  const last = file.length - wanted.length;
  for (const loosen of LOOSENINGS) {
    const run = wanted.map(loosen);
    const found: number[] = [];
    for (let at = atEnd ? Math.max(from, last) : from; at <= last; at++) {
      if (run.every((line, offset) => line === loosen(file[at + offset] ?? ""))) found.push(at);
    }
    if (found.length > 0) return found;
  }
  return [];
}

/** At least one. An anchor or a line's number leaves only one. */
function placesOf(hunk: Hunk, file: readonly string[], after: number): number[] {
  let from = after;
  for (const anchor of hunk.anchors) {
    const [whole] = runsOf(file, [anchor], from);
    from = whole ?? file.findIndex((line, at) => at >= from && line.includes(anchor));
    if (from < 0) {
      throw new TerraError(`"@@ ${anchor}" was not found. Hunks must be in the file's order.`);
    }
  }
  const old = sideOf(hunk, "+");
  if (old.length === 0 && hunk.afterLine !== undefined) {
    if (hunk.afterLine >= after && hunk.afterLine <= file.length) return [hunk.afterLine];
    throw new TerraError(
      `Nothing can be added after line ${hunk.afterLine}. Give the lines around the place.`,
    );
  }
  if (old.length === 0) return [hunk.anchors.length > 0 && !hunk.atEnd ? from + 1 : file.length];
  const places = runsOf(file, old, from, hunk.atEnd);
  if (places.length > 0) return hunk.anchors.length > 0 ? places.slice(0, 1) : places;
  const near = nearestLines(file.join("\n"), old.join("\n"));
  throw new TerraError(
    `These lines were not found, in this order:\n${old.join("\n")}\nThe nearest lines:\n${near}`,
  );
}

/** Each hunk goes after the one before it, and must fit only once before the next. */
function placed(hunks: readonly Hunk[], file: readonly string[]): { hunk: Hunk; place: number }[] {
  let position = 0;
  const found = hunks.map((hunk) => {
    const [place = 0, ...others] = placesOf(hunk, file, position);
    position = place + sideOf(hunk, "+").length;
    return { hunk, place, others };
  });
  for (const [at, { hunk, place, others }] of found.entries()) {
    const old = sideOf(hunk, "+");
    const next = found[at + 1]?.place ?? file.length;
    const rivals = others.filter((other) => other + old.length <= next);
    if (rivals.length === 0) continue;
    const numbers = [place, ...rivals].map((index) => String(index + 1));
    throw new TerraError(
      `These lines match ${numbers.length} places, at lines ${listed(numbers, 20)}:\n${
        old.join("\n")
      }\nAdd lines around them, or an "@@" line, until the place is unique.`,
    );
  }
  return found;
}

/** The lines that a hunk adds, in the indentation of the `real` lines that it matched. */
function addedBy(hunk: Hunk, real: readonly string[], file: readonly string[]): string[] {
  const added = hunk.lines.filter(({ sign }) => sign === "+").map(({ text }) => text);
  const pairs = sideOf(hunk, "+").flatMap((line, at): IndentPair[] =>
    line.trim() ? [[indentOf(line), indentOf(real[at])]] : []
  );
  if (added.length === 0 || pairs.every(([assumed, own]) => assumed === own)) return added;
  const fitted = reindented(added, pairs, file.join("\n"));
  if (fitted) return fitted;
  throw new TerraError(
    `A hunk is indented otherwise than the file, and it is unclear how to indent its new lines. Use the file's own:\n${
      real.join("\n")
    }`,
  );
}

/** Lines that a hunk keeps stay byte for byte, and new ones end as those at their place do. */
export function withHunks(content: Buffer, hunks: readonly Hunk[]): Buffer {
  const [, mark = "", body = ""] = /^(\xef\xbb\xbf)?([^]*)$/.exec(content.toString("latin1")) ?? [];
  const lineEnd = /\r?\n/.exec(body)?.[0] ?? "\n";
  const isOpenEnded = body !== "" && !body.endsWith("\n");
  const raw = (isOpenEnded ? body + lineEnd : body).match(/[^\n]*\n/g) ?? [];
  const file = raw.map((line) => Buffer.from(line.replace(/\r?\n$/, ""), "latin1").toString());
  let result = mark;
  let position = 0;
  for (const { hunk, place } of placed(hunks, file)) {
    const added = addedBy(hunk, file.slice(place, place + sideOf(hunk, "+").length), file).values();
    result += raw.slice(position, place).join("");
    position = place;
    for (const { sign } of hunk.lines) {
      const endHere = /\r?\n$/.exec(raw[Math.max(place, position - 1)] ?? "")?.[0] ?? lineEnd;
      if (sign === "+") {
        result += Buffer.from(added.next().value ?? "").toString("latin1") + endHere;
      }
      if (sign === " ") result += raw[position];
      if (sign !== "+") position++;
    }
  }
  result += raw.slice(position).join("");
  return Buffer.from(isOpenEnded ? result.replace(/\r?\n$/, "") : result, "latin1");
}
