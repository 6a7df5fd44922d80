import { checked, count, invalid, jsonLines, readText, TerraError } from "../../lib/base/mod.ts";
import {
  decide,
  fromRecord,
  type Hit,
  hitRows,
  isStale,
  type Memory,
  type MemoryEntry,
  noteKey,
  parseQuery,
  reviewCandidates,
  summaryOf,
  toRecord,
} from "../../lib/memory/mod.ts";
import { Repository } from "../../lib/repository/mod.ts";
import { withMemory } from "../../lib/session/mod.ts";
import type { Project } from "../../lib/workspace/mod.ts";
import { type CommonFlags, terraOptions } from "../cli/flags.ts";
import {
  flushed,
  print,
  printError,
  printJson,
  readStdin,
  report,
  stdinLines,
  table,
} from "../cli/io.ts";

const IMPORT_MEGABYTES = 256;

async function usingMemory<T>(
  flags: CommonFlags,
  use: (memory: Memory, project: Project) => Promise<T>,
): Promise<T> {
  const repository = new Repository(terraOptions(flags));
  return await withMemory(repository, printError, use);
}

async function existing(memory: Memory, key: string): Promise<MemoryEntry> {
  const entry = await memory.get(key);
  if (!entry) {
    throw new TerraError(`There is no entry "${key}". Search with: terra memory query WORDS`);
  }
  return entry;
}

export const add = (
  words: string[],
  flags: CommonFlags & { key?: string; level?: string; scope?: string; ifVersion?: string },
): Promise<void> =>
  usingMemory(flags, async (memory) => {
    const content = words.join(" ");
    const { key = noteKey(content), level, scope, ifVersion } = flags;
    if (ifVersion !== undefined && !/^\d+$/.test(ifVersion)) {
      throw invalid("--if-version takes a whole number; 0 means that the key is new.");
    }
    const entry = await memory.put(
      checked(fromRecord, { key, content, level, scope }, "memory add"),
      ifVersion === undefined ? undefined : Number(ifVersion),
    );
    report(flags, toRecord(entry), () =>
      `Remembered as ${entry.level} ${entry.key}, version ${entry.version}.`);
  });

export const get = (key: string, flags: CommonFlags): Promise<void> =>
  usingMemory(flags, async (memory, project) => {
    const entry = await existing(memory, key);
    const stale = isStale(project.policy, entry);
    if (stale && !flags.asJson) {
      printError(
        `This entry is stale: ${entry.evidence?.path} no longer has the text that it quotes.`,
      );
    }
    report(flags, { ...toRecord(entry), stale }, () => entry.content);
  });

export const query = (words: string[], flags: CommonFlags & { explain?: boolean }): Promise<void> =>
  usingMemory(flags, async (memory, project) => {
    const pointer = ({ entry, salience, signals }: Hit) => ({
      key: entry.key,
      level: entry.level,
      scope: entry.scope,
      summary: summaryOf(entry),
      salience: Number(salience.toFixed(4)),
      ...(flags.explain && { signals, stale: isStale(project.policy, entry) }),
    });
    if (words.join() !== "-") {
      const hits = await memory.query(parseQuery(words.join(" ")));
      return report(
        flags,
        hits.map(pointer),
        () => table(hitRows(hits, project.policy, flags.explain)),
      );
    }
    for await (const line of stdinLines(true)) {
      printJson((await memory.query(parseQuery(line))).map(pointer));
    }
  });

export const importEntries = (file: string, flags: CommonFlags): Promise<void> =>
  usingMemory(flags, async (memory) => {
    const text = file === "-"
      ? await readStdin(IMPORT_MEGABYTES, { fatal: true })
      : readText(file, IMPORT_MEGABYTES);
    if (text === undefined) {
      throw invalid(`There is no file ${file}. Give a JSON Lines file, or - for standard input.`);
    }
    const imported = await memory.import(() =>
      jsonLines(text, fromRecord, file === "-" ? "stdin" : file)
    );
    report(flags, { imported }, () => `Imported ${count(imported, "entry", "entries")}.`);
  });

export const exportEntries = (flags: CommonFlags): Promise<void> =>
  usingMemory(flags, async (memory) => {
    for await (const page of memory.export()) {
      for (const entry of page) printJson(toRecord(entry));
      await flushed();
    }
  });

export const forget = (key: string, flags: CommonFlags): Promise<void> =>
  usingMemory(flags, async (memory) => {
    if (!await memory.forget(await existing(memory, key))) {
      throw new TerraError(`"${key}" changed just now. Look at it again.`);
    }
    report(flags, { forgotten: key }, () => `Forgot ${key}.`);
  });

export const gc = (flags: CommonFlags & { keep: string }): Promise<void> =>
  usingMemory(flags, async (memory) => {
    if (!/^\d+$/.test(flags.keep)) throw invalid("--keep takes a whole number.");
    const removed = await memory.collect(Number(flags.keep));
    report(flags, { removed }, () => `Collected ${count(removed.length, "entry", "entries")}.`);
  });

export const review = (
  flags: CommonFlags & { accept?: string; reject?: string; rule?: string; edit?: string },
): Promise<void> =>
  usingMemory(flags, async (memory, project) => {
    const kind = (["accept", "reject", "rule"] as const).find((name) => flags[name]);
    if (flags.edit !== undefined && kind !== "accept") throw invalid("--edit needs --accept KEY.");
    if (kind) {
      const entry = await existing(memory, flags[kind] ?? "");
      if (entry.level !== "L6") {
        throw invalid(`"${entry.key}" is at ${entry.level}; only L6 entries are reviewed.`);
      }
      await decide(memory, project, entry, { kind, content: flags.edit });
      return report(flags, { key: entry.key, decision: kind }, () => `Done: ${kind} ${entry.key}.`);
    }
    const hits = await memory.query({ kind: "level", level: "L6" });
    if (flags.asJson || !process.stdin.isTTY) {
      return report(
        flags,
        hits.map(({ entry }) => toRecord(entry)),
        () => table(hitRows(hits, project.policy)),
      );
    }
    const terminal = (await import("node:readline/promises")).createInterface({
      input: process.stdin,
      output: process.stdout,
    });
    await reviewCandidates(memory, project, {
      say: print,
      ask: (prompt) => terminal.question(prompt).catch(() => undefined),
    })
      .finally(() => terminal.close());
  });
