import { closeSync, openSync, readSync } from "node:fs";
import { invalid, isRecord, parseJson, TerraError } from "../base/mod.ts";
import type { Message } from "../model/mod.ts";
import { type FlatMessage, inBlocks } from "./flat_message.ts";
import type { Entry } from "./fold.ts";
import { upgradedProof } from "./records/proof.ts";

export const LOG_VERSION = 2;

/**
 * Version 1 kept a message as one string. The file stays as it is, and each line is upgraded as it
 * is read.
 */
function upgraded(entry: Entry): Entry {
  const current = <Kept extends Message>(message: Kept) =>
    "text" in message ? inBlocks(message as Kept & FlatMessage) as unknown as Kept : message;
  if (entry.type === "assistant") return { ...entry, message: current(entry.message) };
  if (entry.type === "proof") return { ...entry, proof: upgradedProof(entry.proof) };
  if (entry.type === "rewritten") return { ...entry, messages: entry.messages.map(current) };
  return entry;
}

/** The lines of a file, read a piece at a time. */
function* linesOf(file: string): Generator<string> {
  const descriptor = openSync(file, "r");
  try {
    const decoder = new TextDecoder();
    const buffer = Buffer.allocUnsafe(256 * 1024);
    let rest = "";
    for (let size = 1; size > 0;) {
      size = readSync(descriptor, buffer);
      const lines = (rest + decoder.decode(buffer.subarray(0, size), { stream: true })).split("\n");
      rest = size > 0 ? lines.pop() ?? "" : "";
      yield* lines;
    }
  } finally {
    closeSync(descriptor);
  }
}

const isCutShort = (line: string) => line.startsWith("{") && !line.includes("\0");

/**
 * The entries of a log. A line that a kill cut short was never acted on, and is passed over. Any
 * other line that cannot be read is passed over too, unless the log must be `whole`.
 */
export function* readEntries(file: string, whole = false): Generator<Entry> {
  let version = LOG_VERSION;
  let number = 0;
  let unreadable: { number: number; line: string } | undefined;
  for (const line of linesOf(file)) {
    number++;
    const entry = parseJson(line);
    if (!isRecord(entry)) {
      if (line.trim()) unreadable ??= { number, line };
      continue;
    }
    // After a kill the log is opened again. Version 1 also left a cut line after a full disk, and
    // went on.
    const followsCut = entry.type === "opened" || entry.type === "session" || version === 1;
    if (whole && unreadable && !(isCutShort(unreadable.line) && followsCut)) {
      throw damagedLog(file, unreadable.number);
    }
    unreadable = undefined;
    if (entry.type === "session") version = Number(entry.version);
    if (!(version <= LOG_VERSION)) {
      throw invalid(
        `${file} has format ${entry.version}, and this Terra reads up to ${LOG_VERSION}. Upgrade Terra.`,
      );
    }
    yield upgraded(entry as Entry);
  }
  if (whole && unreadable && !isCutShort(unreadable.line)) {
    throw damagedLog(file, unreadable.number);
  }
}

function damagedLog(file: string, line: number): TerraError {
  return new TerraError(
    `${file} is damaged at line ${line}, so what was said there is lost. ` +
      "Start a new session, or delete that line to resume without it.",
  );
}
