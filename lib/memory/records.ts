import * as z from "zod";
import { oneOf } from "../base/mod.ts";
import { AUTHORITIES, LEVELS } from "../caging/mod.ts";
import { type MemoryEntry, SCOPES } from "./entry.ts";
import { newEntry } from "./memory.ts";

const YEAR_FIRST =
  /^(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?(?:[T ]\s*(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?))?\s*(?:Z|UTC|GMT)?\s*([+-]\d\d(?::?\d\d)?)?$/i;
const NAMED_MONTH =
  /^(?:[a-z]{3,9},? +(?=.*[a-z]{3}.*\d{4}))?(?:(\d\d?)[ -])?([a-z]{3})[a-z]*\.?[ -]+(?:(\d\d?)(?:st|nd|rd|th)?,? +)?(\d{4}),?(.*)$/i;
const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const YEAR_LAST = /^(\d\d?)[-/.](\d\d?)[-/.](\d{4})(.*)$/;

/**
 * A time with no zone is UTC, so that a file means the same on every machine. NaN if it is unclear.
 */
function parseTime(value: string | number): number {
  const text = String(value).trim();
  if (/^\d{9,13}(\.\d+)?$/.test(text)) {
    return Math.round(Number(text) * (Number(text) < 1e11 ? 1000 : 1));
  }
  const [, first = "", second = "", lastYear, rest] = YEAR_LAST.exec(text) ?? [];
  if (lastYear) {
    if (+first <= 12 && +second <= 12 && +first !== +second) return NaN;
    return parseTime(
      `${lastYear}-${Math.min(+first, +second)}-${Math.max(+first, +second)}${rest}`,
    );
  }
  const [, year, month = "", day = "", hour = "0", minutes = ":00", zone = "Z"] =
    YEAR_FIRST.exec(text) ?? [];
  if (!year) {
    const [, dayFirst, name = "", dayAfter, namedYear, clock] = NAMED_MONTH.exec(text) ?? [];
    const number = MONTHS.indexOf(name.toLowerCase()) + 1;
    return number > 0 && !dayFirst !== !dayAfter
      ? parseTime(`${namedYear}-${number}-${dayFirst ?? dayAfter}${clock}`)
      : NaN;
  }
  const date = `${year}-${month.padStart(2, "0")}-${day.padStart(2, "0")}`;
  const offset = zone.replace(/^[+-]\d\d$/, "$&:00");
  return new Date(date).toJSON()?.startsWith(date)
    ? Date.parse(`${date}T${hour.padStart(2, "0")}${minutes}${offset}`)
    : NaN;
}

const time = z.union([z.string(), z.number()]).transform(parseTime)
  .refine(
    Number.isFinite,
    "not a date, or its day and month could be swapped. Write it as 2026-01-31",
  ).nullish();
const text = (most: number) =>
  z.string().max(most, `longer than ${most} characters`).regex(
    /^[^\0]*$/,
    "must not hold a NUL character",
  ).regex(
    /\S/,
    "must not be empty",
  )
    .transform((value) => value.toWellFormed());

/** One line of `memory import`. The limits hold for every way that an entry is written. */
export const fromRecord: z.ZodType<MemoryEntry> = z.strictObject({
  key: text(200),
  content: text(64_000),
  level: oneOf(LEVELS).refine((level) => level !== "L0", "nobody writes L0").nullish(),
  scope: oneOf(SCOPES).nullish(),
  owner: text(40).nullish(),
  version: z.int().positive().nullish(),
  authority: oneOf(AUTHORITIES).nullish(),
  evidence: z.object({ path: z.string(), quote: z.string(), hash: z.string() }).nullish(),
  created_at: time,
  updated_at: time,
  accessed_at: time,
  access_count: z.int().min(0).nullish(),
}).transform((line) =>
  newEntry({
    key: line.key,
    content: line.content,
    level: line.level ?? "L1",
    scope: line.scope ?? undefined,
    owner: line.owner ?? "user",
    version: line.version ?? undefined,
    authority: line.authority ?? undefined,
    evidence: line.evidence,
    createdAt: line.created_at ?? undefined,
    updatedAt: line.updated_at ?? undefined,
    accessedAt: line.accessed_at ?? undefined,
    accessCount: line.access_count ?? undefined,
  })
);

export function toRecord({ createdAt, updatedAt, accessedAt, accessCount, ...rest }: MemoryEntry) {
  return {
    ...rest,
    created_at: new Date(createdAt).toISOString(),
    updated_at: new Date(updatedAt).toISOString(),
    accessed_at: new Date(accessedAt).toISOString(),
    access_count: accessCount,
  };
}
