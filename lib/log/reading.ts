import { closeSync, openSync, readSync } from "node:fs";
import { type FlatMessage, inBlocks, invalid, isRecord, type Message, parseJson } from "../base/mod.ts";
import type { Entry } from "./fold.ts";

export const LOG_VERSION = 2;

/** Version 1 kept a message as one string. The file stays as it is, and each line is upgraded as it is read. */
function upgraded(entry: Entry): Entry {
  const current = <Kept extends Message>(message: Kept) =>
    "text" in message ? inBlocks(message as Kept & FlatMessage) as unknown as Kept : message;
  if (entry.type === "assistant") return { ...entry, message: current(entry.message) };
  if (entry.type === "rewritten") return { ...entry, messages: entry.messages.map(current) };
  return entry;
}

/** The entries of a log, read a piece at a time. A line that a kill cut short is passed over. */
export function* readEntries(file: string): Generator<Entry> {
  const descriptor = openSync(file, "r");
  try {
    const decoder = new TextDecoder();
    const buffer = Buffer.allocUnsafe(256 * 1024);
    let rest = "";
    for (let size = 1; size > 0;) {
      size = readSync(descriptor, buffer);
      const lines = (rest + decoder.decode(buffer.subarray(0, size), { stream: true })).split("\n");
      rest = size > 0 ? lines.pop() ?? "" : "";
      for (const entry of lines.map(parseJson).filter(isRecord)) {
        if (entry.type === "session" && !(Number(entry.version) <= LOG_VERSION)) {
          throw invalid(
            `${file} has format ${entry.version}, and this Terra reads up to ${LOG_VERSION}. Upgrade Terra.`,
          );
        }
        yield upgraded(entry as Entry);
      }
    }
  } finally {
    closeSync(descriptor);
  }
}
