import { checked } from "../../base/mod.ts";
import { logPath, readEntries } from "../../log/mod.ts";
import { fromRecord, noteKey, reviewCandidates, sleep } from "../../memory/mod.ts";
import type { SessionParts } from "../parts.ts";
import { type SlashCommand, unquoted } from "./command.ts";

/** Never throws: tidying memory must not fail the user's task. */
export async function sleepOn(
  { stores, memory, log }: Pick<SessionParts, "stores" | "memory" | "log">,
): Promise<string> {
  const report = await memory.optional(() => sleep(readEntries(logPath(stores, log.id)), memory));
  return report ?? "Memory is not available, so nothing was kept.";
}

export const rememberCommand: SlashCommand = {
  name: "remember",
  argument: "TEXT",
  help: "keep project knowledge",
  async run({ memory: { memory }, log }, { args }) {
    const content = unquoted(args);
    const { key } = await memory.put(
      checked(fromRecord, { key: noteKey(content), content }, "/remember"),
    );
    log.note(`The user wants this remembered: ${content}`);
    return `Remembered as ${key}.`;
  },
};

export const sleepCommand: SlashCommand = {
  name: "sleep",
  help: "turn the session into memories",
  run: sleepOn,
};

export const reviewMemoryCommand: SlashCommand = {
  name: "review-memory",
  help: "accept or reject candidates",
  local: true,
  run: ({ memory: { memory }, checkout: { places, permissions } }, { frontend }) =>
    reviewCandidates(memory, { places, onRule: (rule) => permissions.block(rule) }, {
      say: (text) => frontend.show({ kind: "text", text }),
      ask: (prompt) => frontend.ask(prompt, (line) => line[0] !== "/"),
    }),
};
