import { clip, invalid } from "../base/mod.ts";
import { addRule, type CommandRule, type Rules } from "../config/mod.ts";
import type { MemoryEntry } from "./entry.ts";
import { isLesson, withoutTask } from "./lessons/lesson.ts";
import type { Memory } from "./memory.ts";

/** The command that a candidate forbids, if it forbids one. */
const forbiddenCommand = (entry: MemoryEntry): string | undefined =>
  /(?:(?:never|don't|do not) (?:run|use|call)|(?:不要|别|禁止)(?:运行|执行|使用|用))\s*(?:`([^`]+)`|([a-z][\w-]*(?: (?!in\b|here|again|on\b|for\b|or\b|and\b|to\b)[a-z-][\w-]*)?))/i
    .exec(withoutTask(entry))?.slice(1).find(Boolean);

interface RuleBook extends Pick<Rules, "places"> {
  /** For a session that has read its rules already. */
  onRule?(rule: CommandRule): void;
}
type Decision = { kind: "accept"; content?: string } | { kind: "reject" | "rule" };

/** Carries out the user's decision on a candidate. */
export async function decide(
  memory: Memory,
  { places, onRule }: RuleBook,
  entry: MemoryEntry,
  decision: Decision,
): Promise<void> {
  if (decision.kind === "accept") {
    await memory.put({
      ...entry,
      content: decision.content ?? withoutTask(entry),
      scope: isLesson(entry) ? "project" : entry.scope,
      level: "L1",
      owner: "user",
      authority: entry.evidence && !isLesson(entry) ? entry.authority : "memory",
      updatedAt: Date.now(),
    }, entry.version);
    return;
  }
  if (decision.kind === "rule") {
    const match = forbiddenCommand(entry);
    if (!match) {
      throw invalid(
        `"${entry.key}" forbids no command, so it cannot become a rule. Accept it as knowledge.`,
      );
    }
    const rule: CommandRule = { match, verdict: "block", reason: clip(withoutTask(entry), 200) };
    await addRule(places, rule);
    onRule?.(rule);
  }
  await memory.forget(entry);
}

const CHOICES = ["accept", "edit", "reject", "block", "skip"] as const;
const DONE = {
  accept: "Kept as L1.",
  reject: "Rejected.",
  rule: "Added to the constitution.",
};

interface Dialogue {
  say(text: string): void;
  /** `undefined` when the user leaves. */
  ask(prompt: string): Promise<string | undefined>;
}

async function decisionFor(
  choice: typeof CHOICES[number],
  entry: MemoryEntry,
  { ask }: Dialogue,
): Promise<Decision | undefined> {
  switch (choice) {
    case "accept":
    case "reject":
      return { kind: choice };
    case "edit": {
      const content = (await ask("new text> "))?.trim();
      return content ? { kind: "accept", content } : undefined;
    }
    case "block":
      return forbiddenCommand(entry) ? { kind: "rule" } : undefined;
    case "skip":
      return undefined;
  }
}

/** Goes through the L6 candidates with the user. */
export async function reviewCandidates(
  memory: Memory,
  rules: RuleBook,
  dialogue: Dialogue,
): Promise<void> {
  const hits = await memory.query({ kind: "level", level: "L6" });
  if (hits.length === 0) dialogue.say("Nothing to review.");
  for (const { entry } of hits) {
    const command = forbiddenCommand(entry);
    const blocking = command ? `[b]lock \`${command}\` by rule  ` : "";
    dialogue.say(`${entry.content}\n  [a]ccept  [e]dit  [r]eject  ${blocking}[s]kip`);
    const typed = (await dialogue.ask("review> "))?.trim().toLowerCase();
    const choice = CHOICES.find((word) => word === typed || word[0] === typed);
    if (choice === undefined) return dialogue.say("Left the rest for later.");
    const decision = await decisionFor(choice, entry, dialogue);
    if (decision) await decide(memory, rules, entry, decision);
    dialogue.say(decision ? DONE[decision.kind] : "Skipped.");
  }
}
