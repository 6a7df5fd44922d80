import { parseJson, textOf } from "../lib/base/mod.ts";
import { findPlaces, storeFolder } from "../lib/config/mod.ts";
import { listSessions, readEntries, sessionFile } from "../lib/log/mod.ts";
import { sessionRows } from "../lib/session/mod.ts";
import type { CommonFlags } from "./flags.ts";
import { printJson, report, table } from "./io.ts";

const stores = () => storeFolder(findPlaces("."));

export const list = (flags: CommonFlags): void =>
  report(flags, listSessions(stores()), (sessions) => table(sessionRows(sessions)));

/** Prints a session's replies as a DryRun script. */
export function script(id: string): void {
  for (const entry of readEntries(sessionFile(stores(), id).file)) {
    if (entry.type !== "assistant") continue;
    const { calls } = entry.message;
    printJson({
      agent: entry.agent?.replace(/-\d+$/, ""),
      text: textOf(entry.message),
      tool_calls: calls.length > 0
        ? calls.map((call) => ({ name: call.name, arguments: parseJson(call.arguments) ?? call.arguments }))
        : undefined,
    });
  }
}
