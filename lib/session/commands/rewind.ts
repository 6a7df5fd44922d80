import { count, invalid } from "../../base/mod.ts";
import { conversationBefore, forkLog, logPath } from "../../log/mod.ts";
import type { Output } from "../frontend.ts";
import type { SessionParts } from "../parts.ts";
import type { SlashCommand } from "./command.ts";

export const rewindCommand: SlashCommand = {
  name: "rewind",
  argument: "[N]",
  help: "go back to before your Nth last message, files too",
  local: true,
  async run({ log, stores, history, memory }, { args, frontend }) {
    const [, number = "1", force] = /^(\d+)?\s*(--force)?$/.exec(args) ?? [, "0"];
    const { sent } = log.state;
    if (sent.length === 0) throw invalid("There is no message to go back to.");
    const turns = Number(number) > 0 && Number(number) <= sent.length
      ? sent.slice(-Number(number))
      : [];
    if (!turns[0]) throw invalid(`Give /rewind a number from 1 to ${sent.length}.`);
    const { conversation, message } = conversationBefore(
      logPath(stores, log.id),
      turns[0],
    );
    const report = await history.undo({ turns, force: Boolean(force) });
    if (report.moved) {
      return `${report.moved}, so nothing was changed. To go on all the same: /rewind ${number} --force`;
    }
    log.append({ type: "rewound", to: conversation, hadFiles: report.files.length > 0 });
    memory.forgetShown();
    if (!report.nothing) await frontend.show({ kind: "reversal", verb: "undo", report });
    await frontend.show({
      kind: "text",
      text: `Went back ${count(turns.length, "message")}. /redo returns.`,
    });
    if (frontend.interactive) return { kind: "insert", text: message };
  },
};

/** `undefined` if the last thing to redo is no rewind. */
export async function redoRewind(
  { log, history }: SessionParts,
  { preview, force }: { preview?: boolean; force?: boolean },
): Promise<Output | string | undefined> {
  const { from, hadFiles = false } = log.state.rewound.at(-1) ?? {};
  if (!from) return undefined;
  const report = hadFiles ? await history.redo({ preview, force }) : undefined;
  if (preview) {
    return report
      ? { kind: "reversal", verb: "redo", report, preview }
      : "The conversation would be back.";
  }
  if (!report?.moved) log.append({ type: "rewound", to: from, hadFiles, redone: true });
  return report ? { kind: "reversal", verb: "redo", report } : "The conversation is back.";
}

export const forkCommand: SlashCommand = {
  name: "fork",
  help: "go on in a copy of this session",
  local: true,
  async run({ log, stores }, { frontend }) {
    if (log.state.messages.length === 0) {
      throw invalid("There is nothing to fork yet. Send a message first.");
    }
    const id = forkLog(logPath(stores, log.id), log.state.goal !== null);
    const goal = log.state.goal ? " The goal stays with it." : "";
    await frontend.show({
      kind: "text",
      text:
        `Forked. The files are shared, and /resume ${log.id} returns to the first session.${goal}`,
    });
    return { kind: "resume", id };
  },
};
