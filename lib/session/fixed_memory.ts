import { SOULS } from "../agent/mod.ts";
import { listItems, readText, stat } from "../base/mod.ts";
import { ruleFile, type Rules } from "../config/mod.ts";
import { MODULES } from "../goal/mod.ts";
import { type Draft, type MemoryEntry, newEntry } from "../memory/mod.ts";

/** L0 and `knowledge.md`: the entries that come from files and from Terra itself. */
export function fixedEntries(
  { constitution, places, trust }: Rules,
  warn: (text: string) => void,
): MemoryEntry[] {
  const file = ruleFile(places, "knowledge.md");
  const knowledge = readText(file);
  const trusted = knowledge !== undefined && trust.covers("knowledge.md", knowledge);
  if (knowledge?.trim() && !trusted) {
    warn(".terra/knowledge.md is not trusted, so Terra ignores it. Read it, then run: terra trust");
  }
  const items = trusted ? listItems(knowledge) : [];
  if (trusted && knowledge.trim() && items.length === 0) {
    warn('.terra/knowledge.md has no list item, so it gives no entry. Start each with "- ".');
  }
  const l0 = (key: string, content: string): Draft => ({
    key,
    content,
    level: "L0",
    owner: "terra",
  });
  return [
    ...constitution.rules.principles.map((text, at) => l0(`principle:${at + 1}`, text)),
    ...Object.entries(SOULS).map(([role, { prefix, constraints }]) =>
      l0(`soul:${role}`, [prefix, ...constraints].join(" "))
    ),
    ...MODULES.map(({ name, rules }) =>
      l0(`core:${name.toLowerCase()}`, rules.map(({ text }) => text).join(" "))
    ),
    ...items.map((content, at): Draft => ({
      key: `knowledge:${at + 1}`,
      content,
      level: "L1",
      owner: "user",
      createdAt: stat(file)?.mtimeMs,
    })),
  ].map((draft) => newEntry(draft));
}
