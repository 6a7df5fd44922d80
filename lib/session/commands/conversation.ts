import { age, clip, invalid } from "../../base/mod.ts";
import type { SessionSummary } from "../../log/mod.ts";
import type { Frontend } from "../frontend.ts";
import type { SlashCommand } from "./command.ts";

export function sessionRows(sessions: SessionSummary[]): string[][] {
  if (sessions.length === 0) return [["No sessions yet."]];
  return sessions.map(({ id, updated, title }) => [id, age(Date.parse(updated)), clip(title, 50)]);
}

export const sessionsCommand: SlashCommand = {
  name: "sessions",
  help: "list sessions",
  run: ({ repository }) => ({ kind: "table", rows: sessionRows(repository.sessions(20)) }),
};

const MOST_OFFERED = 15;

async function picked(sessions: SessionSummary[], frontend: Frontend): Promise<string | undefined> {
  const rows = sessions.map((
    { title, updated },
    at,
  ) => [`${at + 1}`, `${clip(title, 50)} (${age(Date.parse(updated))})`]);
  await frontend.show({ kind: "table", rows });
  const chosen = (line = "") => sessions[Number(line) - 1]?.id;
  return chosen(
    await frontend.ask(
      "Number, or Enter to stay: ",
      (line) => !line.trim() || Boolean(chosen(line)),
    ),
  );
}

export const resumeCommand: SlashCommand = {
  name: "resume",
  argument: "[ID]",
  help: "switch to another session",
  local: true,
  async run({ repository, log }, { args, frontend }) {
    const others = args
      ? []
      : repository.sessions(MOST_OFFERED + 1).filter((other) => other.id !== log.id).slice(
        0,
        MOST_OFFERED,
      );
    if (!args && others.length === 0) throw invalid("There is no other session.");
    const id = args || (frontend.interactive ? await picked(others, frontend) : others[0]?.id);
    if (!id) return "Staying in this session.";
    return log.id.startsWith(id) ? "That is this session." : { kind: "resume", id };
  },
};

export const compactCommand: SlashCommand = {
  name: "compact",
  help: "summarise the history now",
  async run({ agent }, { signal }) {
    if (!await agent.model.compact(signal, { always: true })) {
      return "The history is short already.";
    }
  },
};

export const clearCommand: SlashCommand = {
  name: "clear",
  help: "empty the history",
  run({ log, memory }) {
    if (log.state.goal) log.append({ type: "goal", goal: null });
    log.append({ type: "rewritten", messages: [], reason: "/clear" });
    memory.forgetShown();
    return "Cleared the history, and any goal. Files, memory and undo are as they were.";
  },
};

export const quitCommand: SlashCommand = {
  name: "quit",
  aliases: ["q", "exit"],
  help: "leave; the session is saved",
  local: true,
  run: () => ({ kind: "quit" }),
};
