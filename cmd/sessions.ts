import { clip, parseJson } from "../lib/base/mod.ts";
import { findPlaces, storeFolder } from "../lib/config/mod.ts";
import { listSessions, readEntries, sessionFile, type SessionSummary } from "../lib/log/mod.ts";
import { age } from "../lib/memory/mod.ts";
import type { CommonFlags } from "./flags.ts";
import { printJson, report, table } from "./io.ts";

const stores = () => storeFolder(findPlaces("."));

export const sessionLines = (sessions: SessionSummary[]): string =>
  table(sessions.map(({ id, updated, title }) => [id, age(Date.parse(updated)), clip(title, 50)])) ||
  "No sessions yet.";

export const list = (flags: CommonFlags): void => report(flags, listSessions(stores()), sessionLines);

/** Prints a session's replies as a DryRun script. */
export function script(id: string): void {
  for (const entry of readEntries(sessionFile(stores(), id).file)) {
    if (entry.type !== "assistant") continue;
    const { text, calls } = entry.message;
    printJson({
      agent: entry.agent?.replace(/-\d+$/, ""),
      text,
      tool_calls: calls.length > 0
        ? calls.map((call) => ({ name: call.name, arguments: parseJson(call.arguments) ?? call.arguments }))
        : undefined,
    });
  }
}
