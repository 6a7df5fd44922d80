import { basename } from "node:path";
import { invalid, Masker, parseJson, stat } from "../../lib/base/mod.ts";
import { findPlaces, storeFolder } from "../../lib/config/mod.ts";
import { listSessions, readEntries, readTranscript, sessionFile } from "../../lib/log/mod.ts";
import { textOf } from "../../lib/model/mod.ts";
import { inCode } from "../../lib/proof/mod.ts";
import { sessionRows } from "../../lib/session/mod.ts";
import type { CommonFlags } from "../cli/flags.ts";
import { printJson, report, table } from "../cli/io.ts";

const stores = () => storeFolder(findPlaces("."));

/** An evaluation's sessions are named by their files. */
const logOf = (typed: string) =>
  typed.endsWith(".jsonl") && stat(typed)
    ? { id: basename(typed, ".jsonl"), file: typed }
    : sessionFile(stores(), typed);

export const list = (flags: CommonFlags): void =>
  report(flags, listSessions(stores()), (sessions) => table(sessionRows(sessions)));

/** Prints a session's replies as a DryRun script. */
export function script(id: string): void {
  for (const entry of readEntries(logOf(id).file)) {
    if (entry.type !== "assistant") continue;
    const { calls } = entry.message;
    printJson({
      agent: entry.agent?.replace(/-\d+$/, ""),
      text: textOf(entry.message),
      tool_calls: calls.length > 0
        ? calls.map((call) => ({
          name: call.name,
          arguments: parseJson(call.arguments) ?? call.arguments,
        }))
        : undefined,
    });
  }
}

const AS_TEXT = {
  user: (text: string) => `\n${text.replace(/^/gm, "> ")}\n`,
  agent: String,
  tool: (text: string) => `  · ${text}`,
};
const AS_MARKDOWN = {
  user: (text: string) => `\n## You\n\n${text.replace(/^/gm, "> ")}\n\n## Terra`,
  agent: (text: string) => `\n${text}`,
  tool: (text: string) => `\n- ${inCode(text)}`,
};

export function show(start: string, flags: CommonFlags & { markdown?: boolean }): void {
  if (flags.asJson && flags.markdown) throw invalid("Choose --as-json or --markdown.");
  const { id, file } = logOf(start);
  // The log has the calls as the model wrote them.
  const masker = new Masker(process.env);
  const messages = [...readTranscript(file)].map(({ role, text }) => ({
    role,
    text: masker.mask(text.trim()),
  }));
  const format = flags.markdown ? AS_MARKDOWN : AS_TEXT;
  report(
    flags,
    { id, messages },
    () =>
      [
        `${flags.markdown ? "# " : ""}Session ${id}`,
        ...messages.map(({ role, text }) => format[role](text)),
      ].join(
        "\n",
      ),
  );
}
