import { basename } from "node:path";
import { age, clip, count } from "../base/mod.ts";
import type { Git } from "../git/mod.ts";
import type { SessionParts } from "./parts.ts";

function describeGit(git: Git): string {
  if (!git.top) return "no git";
  const branch = git.ask(["branch", "--show-current"])?.trim() || "no branch";
  return `${branch}, ${count(git.status()?.length ?? 0, "change")}`;
}

function describePast({ log, repository }: SessionParts): string | undefined {
  if (log.state.messages.length > 0) return `resumed ${log.id}`;
  const last = repository.sessions(2).find(({ id }) => id !== log.id);
  return last && `last (${age(Date.parse(last.updated))}, /resume): ${clip(last.title, 40)}`;
}

/** Where the user stands, as a chat begins. */
export async function greeting(parts: SessionParts): Promise<string> {
  const { checkout: { git, sandbox, permissions }, rules: { places }, choice, memory } = parts;
  const waiting = await memory.optional(() => memory.memory.query({ kind: "level", level: "L6" }));
  return [
    `Terra · ${choice.provider.model} at ${choice.endpoint}`,
    `${basename(places.workspace)} · ${describeGit(git)}`,
    `sandbox ${(await sandbox.state()).kind} · approval ${permissions.approval}`,
    describePast(parts),
    waiting?.length && `${count(waiting.length, "memory", "memories")} to review: /review-memory`,
    "/help lists the commands.",
  ].filter(Boolean).join("\n");
}
