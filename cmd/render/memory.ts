import { age, decide, forbiddenCommand, type Hit, isStale, type Memory, summaryOf } from "../../lib/memory/mod.ts";
import type { Project } from "../../lib/session/mod.ts";
import { table } from "../io.ts";

export function hitLines(hits: Hit[], project: Project, explain = false): string {
  const signalsOf = ({ signals }: Hit) =>
    Object.entries(signals).map(([name, value]) => `${name} ${value?.toFixed(2) ?? "-"}`).join(", ");
  return table(hits.map((hit) => {
    const { entry, salience } = hit;
    return [
      salience.toFixed(2),
      entry.level,
      entry.key,
      age(entry.updatedAt),
      ...explain ? [signalsOf(hit)] : [],
      `${isStale(project, entry) ? "(stale) " : ""}${summaryOf(entry)}`,
    ];
  })) || "Nothing found.";
}

/** Goes through the L6 candidates with the user. `ask` gives `undefined` when they leave. */
export async function reviewCandidates(
  memory: Memory,
  project: Project,
  say: (text: string) => void,
  ask: (prompt: string) => Promise<string | undefined>,
): Promise<void> {
  const hits = await memory.query({ kind: "level", level: "L6" });
  if (hits.length === 0) say("Nothing to review.");
  for (const { entry } of hits) {
    const command = forbiddenCommand(entry);
    say(`${entry.content}\n  [a]ccept  [e]dit  [r]eject  ${command ? `[b]lock \`${command}\` by rule  ` : ""}[s]kip`);
    const typed = (await ask("review> "))?.trim().toLowerCase();
    const choice = ["accept", "edit", "reject", "block", "skip"].find((word) => word === typed || word[0] === typed);
    if (choice === undefined) return say("Left the rest for later.");
    const content = choice[0] === "e" ? (await ask("new text> "))?.trim() : undefined;
    const kind = choice[0] === "a" || content
      ? "accept"
      : choice[0] === "r"
      ? "reject"
      : choice[0] === "b" && command
      ? "rule"
      : undefined;
    if (kind) await decide(memory, project, entry, { kind, content });
    say(
      {
        accept: "Kept as L1.",
        reject: "Rejected.",
        rule: "Added to the constitution.",
        skip: "Skipped.",
      }[kind ?? "skip"],
    );
  }
}
