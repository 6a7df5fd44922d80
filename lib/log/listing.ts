import { closeSync, openSync, readdirSync, readSync } from "node:fs";
import { join } from "node:path";
import { invalid, isRecord, parseJson, stat } from "../base/mod.ts";
import type { Entry } from "./fold.ts";

export const LOG_VERSION = 1;

export interface SessionSummary {
  id: string;
  updated: string;
  /** The user's first message. */
  title: string;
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
        if (entry.type === "session" && entry.version !== LOG_VERSION) {
          throw invalid(`${file} has format ${entry.version}, and this Terra reads ${LOG_VERSION}. Upgrade Terra.`);
        }
        yield entry as Entry;
      }
    }
  } finally {
    closeSync(descriptor);
  }
}

/** Newest first. */
function logsIn(stores: string): { id: string; file: string; modified: Date }[] {
  const folder = join(stores, "sessions");
  return (stat(folder) ? readdirSync(folder) : []).flatMap((name) => {
    const info = name.endsWith(".jsonl") ? stat(join(folder, name)) : undefined;
    return info?.isFile() ? [{ id: name.slice(0, -6), file: join(folder, name), modified: info.mtime }] : [];
  }).sort((a, b) => +b.modified - +a.modified);
}

function titleOf(file: string): string | undefined {
  for (const entry of readEntries(file)) if (entry.type === "user" && !entry.agent) return entry.text;
  return undefined;
}

/** The sessions in which the user said something, newest first. */
export function listSessions(stores: string, most = Infinity): SessionSummary[] {
  const sessions: SessionSummary[] = [];
  for (const { id, file, modified } of logsIn(stores)) {
    if (sessions.length >= most) break;
    const title = titleOf(file);
    if (title !== undefined) sessions.push({ id, updated: modified.toISOString(), title: title.slice(0, 200) });
  }
  return sessions;
}

/** The log of the one session whose id starts with `start`. */
export function sessionFile(stores: string, start: string): { id: string; file: string } {
  const [match, other] = logsIn(stores).filter(({ id }) => id.startsWith(start.toLowerCase()));
  if (match && !other) return match;
  throw invalid(
    `${match ? "Several sessions start with" : "There is no session"} "${start}". List them with: terra sessions`,
  );
}
