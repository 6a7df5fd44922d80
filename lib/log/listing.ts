import { readdirSync } from "node:fs";
import { join } from "node:path";
import { invalid, stat } from "../base/mod.ts";
import { readEntries } from "./reading.ts";

export interface SessionSummary {
  id: string;
  updated: string;
  /** The user's first message. */
  title: string;
}

/** Newest first. */
export function logsIn(stores: string): { id: string; file: string; modified: Date }[] {
  const folder = join(stores, "sessions");
  return (stat(folder) ? readdirSync(folder) : []).flatMap((name) => {
    const info = name.endsWith(".jsonl") ? stat(join(folder, name)) : undefined;
    return info?.isFile()
      ? [{ id: name.slice(0, -6), file: join(folder, name), modified: info.mtime }]
      : [];
  }).sort((a, b) => +b.modified - +a.modified);
}

function titleOf(file: string): string | undefined {
  for (const entry of readEntries(file)) {
    if (entry.type === "user" && !entry.agent) return entry.text;
  }
  return undefined;
}

/** The sessions in which the user said something, newest first. */
export function listSessions(stores: string, most = Infinity): SessionSummary[] {
  const sessions: SessionSummary[] = [];
  for (const { id, file, modified } of logsIn(stores)) {
    if (sessions.length >= most) break;
    const title = titleOf(file);
    if (title !== undefined) {
      sessions.push({ id, updated: modified.toISOString(), title: title.slice(0, 200) });
    }
  }
  return sessions;
}

/** The newest of them that began in a folder which `isWanted`. */
export function latestSession(
  stores: string,
  isWanted: (folder: string) => boolean,
): string | undefined {
  return logsIn(stores).find(({ file }) => {
    const [first] = readEntries(file).take(1);
    return first?.type === "session" && isWanted(first.cwd) && titleOf(file) !== undefined;
  })?.id;
}

/** Reads every log, and throws for the first that is damaged. */
export function checkLogs(stores: string): void {
  for (const { file } of logsIn(stores)) readEntries(file, true).forEach(() => {});
}

/** The log of the one session whose id starts with `start`. */
export function sessionFile(stores: string, start: string): { id: string; file: string } {
  const [match, other] = logsIn(stores).filter(({ id }) => id.startsWith(start.toLowerCase()));
  if (match && !other) return match;
  throw invalid(
    `${
      match ? "Several sessions start with" : "There is no session"
    } "${start}". List them with: terra sessions`,
  );
}
