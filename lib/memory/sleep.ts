import { clip } from "../base/mod.ts";
import type { Entry } from "../log/mod.ts";
import { type AgentMemory, recordKey } from "./agent_memory.ts";
import { commandRuns } from "./command_runs.ts";
import type { Memory } from "./memory.ts";

const MOST_CANDIDATES = 5;
const BUILDS =
  /^(\w+=\S* )*(npm|pnpm|yarn|bun|deno|cargo|go|make|mvn|pytest|python3? -m|uv|tox|\.\/\S+)\b[^\n|;]{0,150}$/;

/** For each command, how often it failed, and whether its last run passed. */
function talliedRuns(entries: Iterable<Entry>) {
  const runs = new Map<string, { failures: number; passed: boolean }>();
  for (const { command, passed } of commandRuns(entries)) {
    runs.set(command, { failures: (runs.get(command)?.failures ?? 0) + (passed ? 0 : 1), passed });
  }
  return [...runs].map(([command, run]) => ({ command, ...run }));
}

async function mergeDuplicates(memory: Memory): Promise<number> {
  const seen = new Set<string>();
  let merged = 0;
  for (const level of ["L1", "L3", "L4", "L2", "L5", "L6"] as const) {
    for (const { entry } of await memory.query({ kind: "level", level })) {
      const text = entry.content.toLowerCase().replace(/[\s.,!。，！]+/g, " ").trim();
      if (seen.has(text) && entry.owner !== "user" && await memory.forget(entry)) merged++;
      seen.add(text);
    }
  }
  return merged;
}

/**
 * Turns a session into records and a few candidates for review, then tidies the store. No model is
 * called.
 */
export async function sleep(entries: Iterable<Entry>, agentMemory: AgentMemory): Promise<string> {
  const { memory } = agentMemory;
  const runs = talliedRuns(entries);
  const stuck = runs.filter(({ failures, passed }) => failures >= 2 && !passed).slice(
    0,
    MOST_CANDIDATES,
  );
  const worked = runs.filter(({ command, passed }) => passed && BUILDS.test(command)).slice(-2);
  for (const { command, failures } of stuck) {
    await agentMemory.record("failed", command, {
      level: "L4",
      content: `\`${clip(command, 200)}\` failed ${failures} times.`,
    });
  }
  for (const { command } of worked.filter(({ failures }) => failures > 0)) {
    await agentMemory.record("mended", command, {
      level: "L3",
      content: `\`${command}\` failed, and passed after this session's changes.`,
    });
  }
  const candidates = [
    ...stuck.map(({ command }) => `\`${clip(command, 200)}\` keeps failing in this project.`),
    ...worked.map(({ command }) => `\`${command}\` works in this project.`),
  ].slice(0, MOST_CANDIDATES);
  for (const content of candidates) {
    // Once accepted, the key is the user's, and the candidate is not proposed again.
    if (!await memory.get(recordKey("candidate", content))) {
      await agentMemory.record("candidate", content, { level: "L6", content });
    }
  }
  const merged = await mergeDuplicates(memory);
  const collected = await memory.collect();
  const waiting = (await memory.query({ kind: "level", level: "L6" })).length;
  return `Slept: ${waiting} to review (/review-memory), ${merged} merged, ${collected.length} collected.`;
}
